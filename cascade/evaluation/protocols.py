"""The paper's Table I over repeated splits, with boosted trees and an ablation of the edges beside it."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier

from gtx.etl.runtime.progress import progress

from ..accounts import Accounts
from ..classifier import Classifier, network_inputs
from ..stage2.graph import NO_EDGES
from ..stage2.network import Neighbourhood
from ..threads import in_batches
from ..training.fitting import FirstStage, add_second_stage, fit_first_stage, fit_network
from ..training.holdout import TEST_FOLDS
from .results import CASCADE, FIRST_STAGE, SECOND_STAGE, TREES, WITHOUT_EDGES, Metrics, measure


class Outcome(NamedTuple):
    model: str
    metrics: Metrics
    seconds: float  # to train and to answer


def tabulate(repeat: Callable[[int], Iterable[Outcome]], repeats: int) -> pl.DataFrame:
    rows = []
    with progress("Evaluating", repeats, "repeats") as advance:
        for number in range(repeats):
            rows += [
                {"repeat": number, "model": model, **msgspec.structs.asdict(metrics), "seconds": seconds}
                for model, metrics, seconds in repeat(number)
            ]
            advance(1)
    return pl.DataFrame(rows)


def rotate(accounts: Accounts, repeat: int, seed: int) -> tuple[Accounts, Accounts]:
    """A repeat's training and test accounts. Each run of five repeats tests every bot once."""
    round_of_five, fold = divmod(repeat, TEST_FOLDS)
    tested = accounts.assign_folds(TEST_FOLDS, seed + round_of_five) == fold
    return accounts[~tested], accounts[tested]


def compare_models(trained: Accounts, tested: Accounts, seed: int) -> Iterator[Outcome]:
    def test(classifier: Classifier) -> Metrics:
        probabilities = classifier.probabilities(tested.features)
        return measure(tested.labels, probabilities, probabilities >= classifier.threshold)

    started = time.perf_counter()
    first = fit_first_stage(trained, seed)
    first_seconds = time.perf_counter() - started
    yield timed(FIRST_STAGE, lambda: test(first.classifier), first_seconds)
    yield timed(SECOND_STAGE, lambda: _test_network_alone(first, tested))
    yield timed(CASCADE, lambda: test(add_second_stage(first)), first_seconds)
    yield timed(WITHOUT_EDGES, lambda: test(add_second_stage(_without_edges(first))), first_seconds)
    yield timed(TREES, lambda: try_trees(trained, tested, seed))


def timed(model: str, run: Callable[[], Metrics], earlier_seconds: float = 0) -> Outcome:
    started = time.perf_counter()
    metrics = run()
    return Outcome(model, metrics, earlier_seconds + time.perf_counter() - started)


def try_trees(trained: Accounts, tested: Accounts, seed: int) -> Metrics:
    trees = HistGradientBoostingClassifier(random_state=seed).fit(trained.features, trained.labels)
    probabilities = trees.predict_proba(tested.features)[:, 1]
    return measure(tested.labels, probabilities, probabilities >= 0.5)


def _without_edges(first: FirstStage) -> FirstStage:
    graph = msgspec.structs.replace(first.classifier.graph, suspicion=np.inf)
    classifier = msgspec.structs.replace(first.classifier, graph=graph)
    return dataclasses.replace(first, classifier=classifier, edges=NO_EDGES)


def _test_network_alone(first: FirstStage, tested: Accounts) -> Metrics:
    """With no first stage there are no probabilities, and so no edges either."""

    def unaided(ranks: np.ndarray) -> Neighbourhood:
        return Neighbourhood(network_inputs(ranks, np.full(len(ranks), 0.5)), NO_EDGES)

    def logits(rows: slice) -> np.ndarray:
        ranks = first.classifier.scaling.rank(tested.features[rows])
        return np.asarray(network.logits(unaided(ranks)).mean(axis=1, keepdims=True))

    network, validation_logits = fit_network(first, unaided(first.ranks))
    calibration = first.calibrate(validation_logits[:, None])
    probabilities = calibration.probabilities(in_batches(logits, len(tested)))
    return measure(tested.labels, probabilities, probabilities >= calibration.threshold)
