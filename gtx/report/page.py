"""Gather the parts that a store has data for, and render them as one page."""

import base64
import hashlib
from datetime import UTC, datetime
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from gtx.cascade.model import load_model
from gtx.cascade.registry import load_evaluation, model_in_use
from gtx.etl.chains import CHAINS, chain_name
from gtx.etl.errors import StoreError
from gtx.etl.store import Store
from gtx.etl.wording import count
from gtx.featurestore.snapshots.records import list_snapshots
from gtx.report.attacks import describe_attacks
from gtx.report.charts import GRID
from gtx.report.classes import describe_classes
from gtx.report.coverage import describe_coverage
from gtx.report.network import describe_network
from gtx.report.quality import describe_held_out, describe_repeats
from gtx.report.suspects import MOST_PER_VERDICT, describe_suspects


def render_page(store: Store) -> tuple[str, list[str]]:
    """The HTML, and the names of the parts that it has."""
    model = load_model(path) if (path := model_in_use(store.root)) else None
    evaluation = load_evaluation(store.root)
    with store.read() as reader:
        manifest = reader.manifest
        coverage = describe_coverage(reader, next(iter(list_snapshots(store)), None))
        attacks = describe_attacks(reader)
    parts = {
        "attacks": attacks,
        "suspects": describe_suspects(store, model, attacks.attackers if attacks else None),
        "network": describe_network(model) if model else None,
        "quality": describe_held_out(model) if model else None,
        "repeats": describe_repeats(model, evaluation),
        "classes": describe_classes(model) if model else None,
        "coverage": coverage,
    }
    if not any(parts.values()):
        raise StoreError(
            f"{store.root} holds nothing to report. Run `gtx fetch`, `gtx import` or `gtx demo`."
        )

    known_chain = CHAINS.get(manifest.chain_id or 0)
    script = _asset("tables.js")
    context = {
        "model": model,
        "simulated": manifest.simulated,
        "chain": chain_name(manifest.chain_id) if manifest.chain_id else "",
        "explorer": known_chain.explorer if known_chain and not manifest.simulated else None,
        "written": datetime.now(UTC),
        "style": _asset("style.css"),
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


def _asset(name: str) -> str:
    return (files("gtx.report") / "templates" / name).read_text(encoding="utf-8")


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("gtx.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(GRID=GRID, MOST_PER_VERDICT=MOST_PER_VERDICT)
    environment.filters.update(
        count=count, grouped="{:,}".format, percent="{:.0%}".format, number=spell_number, css="{:.1%}".format
    )
    return environment
