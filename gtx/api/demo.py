"""`gtx demo`: the real pipeline, on a simulated chain."""

import logging
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from gtx.api.features import build_features
from gtx.api.labelling import LabelSummary, label
from gtx.api.scoring import score
from gtx.api.training import Trained, train
from gtx.etl.store import Store, StoreLike
from gtx.simulation.chain import DEMO_BLOCKS, simulate

log = logging.getLogger(__name__)

DEMO_STORE = Path("gtx-demo")


@dataclass(frozen=True)
class Demo:
    """Every figure in it is simulated."""

    store: Path
    labels: LabelSummary
    trained: Trained
    hidden_attackers: int  # senders that attack only on an exchange that `gtx label` does not know
    hidden_attackers_suspected: int
    honest_accounts: int
    honest_accounts_suspected: int
    simulated: bool = True


def demo(*, store: StoreLike = None) -> Demo:
    """Simulate, label, build features, train and score. The store is `./gtx-demo` unless one is given."""
    store = Store(store or DEMO_STORE)
    log.info("1/5 Simulating a chain, in place of `gtx fetch --blocks`")
    truth = simulate(store, max(0, DEMO_BLOCKS - len(store.manifest().covered())))
    log.info("2/5 gtx label")
    labels = label(store=store)
    log.info("3/5 gtx features build")
    build_features(store=store)
    log.info("4/5 gtx cascade train")
    trained = train(store=store)
    log.info("5/5 gtx cascade score")
    judged = truth.join(score(store=store).select("address", suspected="is_attacker"), on="address")
    hidden = judged.filter("is_attacker", exchange="hidden")["suspected"]
    honest = judged.filter(~pl.col("is_attacker"))["suspected"]
    return Demo(store.root, labels, trained, len(hidden), int(hidden.sum()), len(honest), int(honest.sum()))
