"""The paper's own test (arXiv 2405.19971, section III-A), for comparison only.

Its stages split the accounts differently, so the first has trained on most of the second's test set.
"""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import ParameterGrid

from ..accounts import Accounts
from ..calibration import sigmoid
from ..stage2.graph import NO_EDGES
from ..stage2.network import Neighbourhood
from ..training.paper import THRESHOLD, fit_paper_first_stage, search_network
from .protocols import Outcome, baselines, timed
from .results import CASCADE, FIRST_STAGE, FOREST, SECOND_STAGE, TREES, WITHOUT_EDGES, Metrics, measure

# As many settings as the network's search has trials.
_BASELINE_GRIDS = {
    FOREST: {"min_samples_leaf": [1, 3], "max_features": ["sqrt", 0.4]},
    TREES: {"min_samples_leaf": [5, 20], "learning_rate": [0.03, 0.1]},
}


def split_twice(accounts: Accounts, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Whether the first stage trains on an account (70%), and its fifth: 0 tests and 1 validates."""
    return accounts.assign_folds(10, 2 * seed) >= 3, accounts.assign_folds(5, 2 * seed + 1)


def follow_paper(accounts: Accounts, seed: int) -> Iterator[Outcome]:
    trains_first, fifths = split_twice(accounts, seed)
    labels, trains, validates, tests = accounts.labels, fifths > 1, fifths == 1, fifths == 0

    def test(probabilities: np.ndarray, rows: np.ndarray = tests) -> Metrics:
        flagged = probabilities[rows] >= THRESHOLD
        return measure(labels[rows], probabilities[rows], flagged, accounts.is_other_bot[rows])

    def test_network(seen: Neighbourhood) -> Metrics:
        return test(sigmoid(search_network(seen, labels, trains, validates, seed).logits(seen)[:, 0]))

    def test_baseline(baseline: Any, grid: dict[str, Any]) -> Metrics:
        candidates = [clone(baseline).set_params(**settings) for settings in ParameterGrid(grid)]
        tried = [
            each.fit(first.scaled[trains], labels[trains]).predict_proba(first.scaled)[:, 1]
            for each in candidates
        ]
        return test(min(tried, key=lambda each: log_loss(labels[validates], each[validates], labels=[0, 1])))

    started = time.perf_counter()
    first = fit_paper_first_stage(accounts, trains_first, seed)
    first_seconds = time.perf_counter() - started
    yield Outcome(FIRST_STAGE, test(first.probabilities, ~trains_first), first_seconds)
    yield timed(SECOND_STAGE, lambda: test_network(Neighbourhood(first.scaled, NO_EDGES)))
    yield timed(CASCADE, lambda: test_network(first.seen), first_seconds)
    yield timed(WITHOUT_EDGES, lambda: test_network(first.seen._replace(edges=NO_EDGES)), first_seconds)
    for name, grid in _BASELINE_GRIDS.items():
        yield timed(name, partial(test_baseline, baselines(seed)[name], grid))
