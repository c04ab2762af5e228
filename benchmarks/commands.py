"""Every command as a whole process, and its Python function with the libraries already imported."""

import io
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, redirect_stderr
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple
from unittest.mock import patch

import gtx
from benchmarks.harness import GTX, SHARED, Row, in_turn, serve, timed
from benchmarks.stores import BLOCKS_OF_TEN_MILLION, simulated_copy
from gtx.api.cascade.models import open_model
from gtx.api.watching.watch import Watcher
from gtx.etl.store import Store
from gtx.simulation import simulate

LABELS = SHARED / "data/accounts/labels.csv"
BUSIEST = "SELECT from_address, count(*) AS sent FROM transactions GROUP BY 1 ORDER BY 2 DESC LIMIT 10"
SYNC = "Sync(uint112 reserve0, uint112 reserve1)"


class Step(NamedTuple):
    name: str
    function: Callable[..., object]
    arguments: tuple[object, ...] = ()
    options: dict[str, object] = {}  # noqa: RUF012 (never changed)
    output: tuple[str, ...] = ()  # for the command alone, where the function returns its rows


def run(large: bool) -> Iterator[Row]:
    for source in ("ETH_RPC_URL", "ETHERSCAN_API_KEY", "GTX_ETHERSCAN_URL"):  # so that no step asks a service
        os.environ.pop(source, None)
    with tempfile.TemporaryDirectory() as name, redirect_stderr(io.StringIO()):
        scratch = Path(name)
        yield Row("`gtx demo`", f"{timed(GTX, '--store', scratch / 'demo', 'demo').seconds:.1f} s")
        yield from _starting(scratch / "demo")
        gtx.demo(store=scratch / "warm")
        yield from _on_real_data(scratch)
        yield from _on_a_simulated_chain("10 million", BLOCKS_OF_TEN_MILLION, scratch)
        if large:
            yield from _on_a_simulated_chain("100 million", 10 * BLOCKS_OF_TEN_MILLION, scratch)
        yield _watching()


def _starting(store: Path) -> Iterator[Row]:
    commands = {
        f"gtx {' '.join(words)}": partial(timed, GTX, "--store", store, *words)
        for words in (["--help"], ["status"], ["sql", "select 1"])
    }
    times = in_turn(commands | {"duckdb": partial(timed, sys.executable, "-c", "import duckdb")}, rounds=21)
    for command in commands:
        ratio = times[command].seconds / times["duckdb"].seconds
        at_most = 2 if "sql" in command else 1.5
        measured = f"{ratio:.2f}× ({times[command].seconds:.3f} s against {times['duckdb'].seconds:.3f} s)"
        yield Row(f"`{command}` over `import duckdb`", measured, f"at most {at_most}×", ratio <= at_most)


def _on_real_data(scratch: Path) -> Iterator[Row]:
    """The recorded blocks have too few bots to train on, so the cascade gets the accounts' histories."""
    numbers = [path.name.partition(".")[0] for path in (SHARED / "data/blocks/ethereum").glob("[0-9]*")]
    with (
        serve("replay_node.py", "blocks/ethereum") as node,
        serve("replay_etherscan.py", "accounts/txlist.csv.gz") as explorer,
        patch.dict(os.environ, ETHERSCAN_API_KEY="any", GTX_ETHERSCAN_URL=explorer),
    ):
        stores = scratch / "blocks", scratch / "blocks in Python"
        fetch = Step("fetch", gtx.fetch, options={"blocks": ",".join(sorted(set(numbers))), "rpc": node})
        yield from _time("real blocks", [fetch], *stores)
        yield from _time("real blocks", _finding_attacks(stores[0]), *stores)
        yield from _time("real blocks", _reading(scratch), *stores)

        stores = scratch / "histories", scratch / "histories in Python"
        source = {"addresses": LABELS, "rate": 5000}
        yield from _time("real histories", [Step("fetch", gtx.fetch, options=source)], *stores)
    yield from _time("real histories", _learning(stores[0], scratch, labels=LABELS), *stores)
    rows = Step("import", gtx.import_files, (SHARED / "data/accounts/txlist.csv.gz",), {"addresses": LABELS})
    yield from _time("real histories", [rows], scratch / "imported", scratch / "imported in Python")


def _on_a_simulated_chain(size: str, blocks: int, scratch: Path) -> Iterator[Row]:
    """A function saves only its command's imports, so the largest store is not worked through twice."""
    second = simulated_copy(blocks) if blocks <= BLOCKS_OF_TEN_MILLION else nullcontext()
    with simulated_copy(blocks) as store, second as in_python:
        for steps in (_finding_attacks(store), _learning(store, scratch), _reading(scratch)):
            yield from _time(size, steps, store, in_python)


def _finding_attacks(store: Path) -> Iterator[Step]:
    yield Step("verify", gtx.verify)  # first, so that no other step has to check the copied files
    yield Step("label", gtx.label)
    yield Step("label (again)", gtx.label)
    victim = gtx.query("SELECT max(transaction_hash) FROM victims", store=store).item()
    yield Step("check (a hash)", gtx.check, (victim,))
    yield Step("decode", gtx.decode, (SYNC,))


def _learning(store: Path, scratch: Path, **labels: Path) -> Iterator[Step]:
    yield Step("features build", gtx.build_features)
    yield Step("status (with no model)", gtx.status)
    account = gtx.query("SELECT address FROM features ORDER BY md5(address) LIMIT 1", store=store).item()
    yield Step("features list", gtx.list_features)
    yield Step("features show", gtx.show_features, (account,))
    yield Step("features export", gtx.export_features, output=("--output", f"{scratch}/features.parquet"))
    yield Step("features correlate", gtx.correlate_features, options={**labels})
    yield Step("cascade train", gtx.train, options={**labels})
    yield Step("cascade score", gtx.score)
    yield Step("cascade score (an address)", gtx.score, options={"addresses": account})
    yield Step("cascade explain", gtx.explain, (account,))
    yield Step("cascade evaluate (twice over)", gtx.evaluate, options={**labels, "repeats": 2})
    yield Step("cascade list", gtx.list_models)
    yield Step("cascade use", gtx.use_model, ("default",))
    yield Step("check (an address)", gtx.check, (account,))


def _reading(scratch: Path) -> Iterator[Step]:
    yield Step("report", gtx.write_report, options={"output": scratch / "report.html"})
    yield Step("sql", gtx.query, (BUSIEST,))
    yield Step("status", gtx.status)


def _time(size: str, steps: Iterable[Step], store: Path, in_python: Path | None) -> Iterator[Row]:
    for step in steps:
        words = [*step.name.partition(" (")[0].split(), *step.arguments, *step.output]
        words += [f"--{name.replace('_', '-')}={value}" for name, value in step.options.items()]
        process = timed(GTX, "--store", store, *words)
        measured = f"{process.seconds:.2f} s ({process.cpu_seconds:.1f} core-s, {process.peak_mb:,.0f} MB)"
        if in_python:
            started = time.perf_counter()
            step.function(*step.arguments, **step.options, store=in_python)
            measured += f"; in Python {time.perf_counter() - started:.2f} s"
        yield Row(f"{size}: {step.name}", measured)


def _watching() -> Row:
    with simulated_copy(7200) as root:
        gtx.run(output=root / "report.html", store=root)
        watcher, seconds = Watcher(store := Store(root), open_model(store)), []
        for _ in range(5):
            simulate(store, 1)
            started = time.perf_counter()
            list(watcher.catch_up())
            seconds.append(time.perf_counter() - started)
    taken = median(seconds)
    return Row("Watching: one new block, over a simulated day", f"{taken:.2f} s", "under 4 s", taken < 4)
