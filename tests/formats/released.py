"""Keep a small simulated store, with snapshots and a model, as this release writes it.

Run `python -m tests.formats.released` once for each new format version. Never remake an older archive.
"""

import hashlib
import json
import shutil
import tempfile
from pathlib import Path

import polars as pl
import pyarrow.compute as pc

import gtx
from gtx.etl.store import Store
from gtx.etl.store.coverage import HistoryRange
from gtx.etl.store.histories import add_histories
from gtx.etl.store.manifest import FORMAT
from gtx.simulation import Scenario, simulate

FOLDER = Path(__file__).parent
VIEWS = ("blocks", "transactions", "logs", "sandwiches", "labels", "features", "scores")


def fingerprint(store, view, columns=None):
    """Given its columns, it holds when later releases add more."""
    chosen = ", ".join(columns or "*")
    rows = gtx.query(f"SELECT {chosen} FROM {view} ORDER BY ALL", store=store)
    digest = hashlib.sha256(repr(rows.rows()).encode()).hexdigest()
    return {"columns": rows.columns, "rows": rows.height, "sha256": digest}


def _fill(store):
    simulate(store, 40, Scenario(accounts=400, transactions_per_block=14, attacks_per_block=2))
    address = gtx.query("SELECT min(from_address) FROM transactions", store=store).item()
    rows, own = (
        store.load(store.manifest().parts_with("transactions")[0], "transactions"),
        bytes.fromhex(address[2:]),
    )
    history = rows.filter((pc.field("from_address") == own) | (pc.field("to_address") == own))
    with store.edit() as edit:
        add_histories(edit, history, [HistoryRange(address, edit.manifest.covered(), complete=True)])
    gtx.label(add=pl.DataFrame({"address": [address], "label": [0]}), store=store)
    gtx.build_features(set="paper", store=store)
    for step in (gtx.build_features, gtx.train, gtx.score):
        step(store=store)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        _fill(store := Store(Path(scratch, "store")))
        seen = {view: fingerprint(store, view) for view in VIEWS}
        Path(scratch, "views.json").write_text(json.dumps(seen))
        shutil.make_archive(FOLDER / f"format_{FORMAT}", "zip", scratch)
