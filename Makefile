PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo check test lint types benchmark browser

demo: .venv/.installed
	$(BIN)/gtx demo
	@echo "First put gtx on your path: source $(BIN)/activate"

check: lint types
	$(BIN)/pytest --numprocesses auto -m "not slow"

test: lint types .tools/node/.installed browser
	$(BIN)/python -m tests.etl.sources.files.peers
	$(BIN)/pytest --numprocesses auto

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: .venv/.installed
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.installed
	$(BIN)/python -m benchmarks $(ARGS)

.venv/.installed: pyproject.toml .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/python -m compileall -q gtx etl sql featurestore cascade
	touch $@

# anvil, and Uniswap's compiled contracts
.tools/node/.installed: tests/package.json
	mkdir -p .tools/node && cp $< .tools/node
	npm install --prefix .tools/node --no-audit --no-fund --loglevel error
	touch $@

# The report is tested in Chromium. Installing it takes root, so anyone else is told what to install.
browser:
	@command -v chromium chromium-browser google-chrome >/dev/null \
	  || { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium >/dev/null; } \
	  || echo "Install Chromium to run the report's browser tests." >&2
