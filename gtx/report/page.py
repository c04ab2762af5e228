"""Render what a store holds as one page."""

import base64
import gzip
import hashlib
import operator
from collections import Counter
from datetime import UTC, datetime
from importlib.resources import files

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from gtx.cascade.registry import evaluation_path, load_evaluation
from gtx.cascade.threads import map_on_threads
from gtx.etl.chains import CHAINS, chain_name
from gtx.etl.errors import StoreError
from gtx.etl.store import Store
from gtx.etl.wording import count
from gtx.featurestore.labels.views import unlabelled
from gtx.featurestore.lineage import behind
from gtx.report.charts import GRID
from gtx.report.classes import describe_classes
from gtx.report.coverage import describe_coverage
from gtx.report.findings import Findings
from gtx.report.network import describe_network
from gtx.report.quality import describe_held_out, describe_repeats
from gtx.report.timeline import describe_timeline

# Both are above what a day of mainnet has, and keep the page quick to open.
MOST_RECORDS = 12_000  # of each kind
MOST_ORDINARY_ACCOUNTS = 750_000
MOST_MATCHES = 2000  # of each kind, for one search

_SCRIPTS = ("text", "records", "table", "columns", "pictures", "views", "start")
_COINS = {56: "BNB", 100: "xDAI", 137: "POL", 43114: "AVAX"}  # other chains pay in ether


def render_page(store: Store, findings: Findings, *, served: bool = False) -> tuple[str, list[str]]:
    """The HTML, and the names of its parts. A served page holds less, and asks its server for the rest."""
    manifest, model, evaluation = findings.manifest, findings.model, load_evaluation(store.root)
    with store.read() as reader:
        coverage = describe_coverage(reader, findings.snapshot)
    by_block = findings.attacks_by_block()
    parts = {
        "attacks": findings.counts["attacks"],
        "suspects": findings.counts["suspects"] or findings.counts["scored"],
        "network": describe_network(model) if model else None,
        "quality": describe_held_out(model) if model else None,
        "repeats": describe_repeats(model, evaluation),
        "classes": describe_classes(model) if model else None,
        "coverage": coverage,
    }
    if not (served or any(parts.values())):
        raise StoreError(
            f"{store.root} holds nothing to report. Run `gtx fetch`, `gtx import` or `gtx demo`."
        )

    def pack_records() -> tuple[str, dict[str, int]]:
        records = findings.records("", MOST_MATCHES if served else MOST_RECORDS)
        content = msgspec.json.encode(records | {"totals": findings.totals, "counts": findings.counts})
        return _pack(content), {kind: len(rows) for kind, rows in records.items()}

    def pack_ordinary_accounts() -> tuple[str, dict[str, int]]:
        lines = "" if served else findings.ordinary_accounts(MOST_ORDINARY_ACCOUNTS)
        return _pack(lines.encode()), {"accounts": lines.count("\n")}

    packed = map_on_threads(operator.call, [pack_records, pack_ordinary_accounts])
    (records, held), (ordinary_accounts, also_held) = packed
    chain = CHAINS.get(manifest.chain_id or 0)
    script = "\n".join(_asset(f"scripts/{name}.js") for name in _SCRIPTS)
    context = {
        "model": model,
        "simulated": manifest.simulated,
        "chain": chain_name(manifest.chain_id) if manifest.chain_id else "",
        "counts": findings.counts,
        "timeline": describe_timeline(by_block) if by_block.height else None,
        "unlabelled": len(unlabelled(manifest)),
        "scores_behind": findings.scores_behind,
        "evaluation_behind": behind(store, evaluation_path(store.root)),
        "left_out": [] if served else _left_out(findings, Counter(held) + Counter(also_held)),
        "written": datetime.now(UTC),
        "settings": {
            "served": served,
            "simulated": manifest.simulated,
            "explorer": chain.explorer if chain and not manifest.simulated else None,
            "coin": _COINS.get(manifest.chain_id or 0, "ETH"),
            "most_matches": MOST_MATCHES,
        },
        "records": records,
        "ordinary_accounts": ordinary_accounts,
        "style": _asset("templates/style.css"),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    html = _environment().get_template("page.html").render(parts | context)
    return html, [name for name, part in parts.items() if part]


def spell_number(value: float) -> str:
    """Three digits or so, however large the value."""
    return (
        f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}".replace("e+0", "e").replace("e+", "e")
    )


def _left_out(findings: Findings, held: Counter[str]) -> list[str]:
    """Such as "300 attacks", for each kind of which the store has more than the page."""
    kinds = ("attack", "bot", "builder", "pool", "account")
    missing = {kind: findings.counts[f"{kind}s"] - held[f"{kind}s"] for kind in kinds}
    return [count(number, kind) for kind, number in missing.items() if number]


def _pack(content: bytes) -> str:
    """Compressed and in base64, which makes the file smaller and keeps strangers' text out of its markup."""
    return base64.b64encode(gzip.compress(content, compresslevel=1, mtime=0)).decode()


def _asset(path: str) -> str:
    return files("gtx.report").joinpath(path).read_text(encoding="utf-8")


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("gtx.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(GRID=GRID)
    environment.filters.update(
        count=count, grouped="{:,}".format, percent="{:.0%}".format, number=spell_number, css="{:.1%}".format
    )
    return environment
