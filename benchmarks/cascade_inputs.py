"""Inputs of the cascade's benchmarks, made once, and the baseline that they are measured against."""

import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.harness import CACHE, GTX, SHARED, Timing, serve, timed
from gtx.etl.store import Store
from gtx.simulation import Scenario, simulate

REAL_LABELS = SHARED / "data/accounts/labels.csv"

_MILLION = Scenario(accounts=1_500_000, bots=400, hidden_bots=0, logs=False)
_MILLION_BLOCKS = 18_400


def real_accounts() -> Path:
    store = CACHE / "cascade" / "real"
    with serve("replay_etherscan.py", "accounts/txlist.csv.gz") as url:
        options = ("--addresses", REAL_LABELS, "--etherscan-url", url, "--rate", 1000)
        timed(GTX, "--store", store, "fetch", *options, env={"ETHERSCAN_API_KEY": "any"})
    return store


def million_senders() -> tuple[Path, pl.DataFrame]:
    """A simulated store, and the truth about its senders."""
    store = Store(CACHE / "cascade" / "million")
    return store.root, simulate(store, _MILLION_BLOCKS - len(store.manifest().covered()), _MILLION)


def plain_cascade(table: pl.DataFrame, seed: int = 0) -> Timing:
    """Run `plain_cascade.py --log` on rows of an address, a label and features."""
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        table.write_csv(file.name)
        return timed(sys.executable, SHARED / "tools/plain_cascade.py", file.name, "--log", "--seed", seed)
