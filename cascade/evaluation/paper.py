"""GasTrace as its paper describes it (arXiv 2405.19971, sections II and III-A), for comparison only.

Its stages split the accounts differently, so the first has trained on most of the second's test set.
"""

from __future__ import annotations

import time
from collections.abc import Iterator

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import make_scorer, precision_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ..accounts import Accounts
from ..calibration import sigmoid
from ..stage2.graph import NO_EDGES, fit_graph
from ..stage2.network import Neighbourhood
from ..stage2.network_search import TrainingGraph, search_network
from .protocols import Outcome, timed, try_trees
from .results import CASCADE, FIRST_STAGE, SECOND_STAGE, TREES, WITHOUT_EDGES, Metrics, measure

MOST_ACCOUNTS = 3000

_GRID = {"C": [0.1, 1, 10, 100], "gamma": [0.01, 0.1, 1], "class_weight": [None, "balanced"]}


def paper_sized(accounts: Accounts, seed: int) -> Accounts:
    """A random draw that an SVM's plain grid search can take. The rarer class is kept whole if it fits."""
    shuffled = np.random.default_rng(seed).permutation(len(accounts))
    rarer, commoner = sorted((shuffled[accounts.labels[shuffled] == label] for label in (0, 1)), key=len)
    rarer = rarer[: MOST_ACCOUNTS // 2]
    return accounts[np.sort(np.concatenate([rarer, commoner[: MOST_ACCOUNTS - len(rarer)]]))]


def split_twice(accounts: Accounts, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Whether the first stage trains on an account (70%), and its fifth: 0 tests and 1 validates."""
    return accounts.assign_folds(10, 2 * seed) >= 3, accounts.assign_folds(5, 2 * seed + 1)


def follow_paper(accounts: Accounts, seed: int) -> Iterator[Outcome]:
    trains_first, fifths = split_twice(accounts, seed)
    features = accounts.features.astype(float)
    scaled = StandardScaler().fit(features[trains_first]).transform(features)

    def test(probabilities: np.ndarray, rows: np.ndarray) -> Metrics:
        return measure(accounts.labels[rows], probabilities[rows], probabilities[rows] >= 0.5)

    def test_network(seen: Neighbourhood) -> Metrics:
        graph = TrainingGraph(seen, seen.inputs, accounts.labels, fifths[:, None] > 1, fifths[:, None] == 1)
        return test(sigmoid(search_network(graph, seed).logits(seen)[:, 0]), fifths == 0)

    started = time.perf_counter()
    probabilities = _first_stage(Accounts(scaled, accounts.labels, accounts.bots), trains_first, seed)
    first_seconds = time.perf_counter() - started
    enriched, each = np.column_stack([scaled, 1 - probabilities, probabilities]), np.arange(len(accounts))
    edges = fit_graph(scaled, probabilities, each, suspicion=0.5).link(scaled, probabilities, (each, each))

    yield Outcome(FIRST_STAGE, test(probabilities, ~trains_first), first_seconds)
    yield timed(SECOND_STAGE, lambda: test_network(Neighbourhood(scaled, NO_EDGES)))
    yield timed(CASCADE, lambda: test_network(Neighbourhood(enriched, edges)), first_seconds)
    yield timed(WITHOUT_EDGES, lambda: test_network(Neighbourhood(enriched, NO_EDGES)), first_seconds)
    yield timed(TREES, lambda: try_trees(accounts[fifths > 0], accounts[fifths == 0], seed))


def _first_stage(accounts: Accounts, trains: np.ndarray, seed: int) -> np.ndarray:
    """Every account's probability, cross-validated for those that the SVM trains on."""
    trained = accounts[trains]
    folds = trained.assign_folds(5, seed)
    precision = make_scorer(precision_score, average="macro", zero_division=0)
    search = GridSearchCV(SVC(), _GRID, scoring=precision, cv=PredefinedSplit(folds), refit=False)
    svm = SVC(**search.fit(trained.features, trained.labels).best_params_)

    def predict(known: Accounts, features: np.ndarray) -> np.ndarray:
        calibrated = CalibratedClassifierCV(
            svm, cv=PredefinedSplit(known.assign_folds(4, seed)), ensemble=False
        )
        return np.asarray(calibrated.fit(known.features, known.labels).predict_proba(features)[:, 1])

    probabilities = predict(trained, accounts.features)
    for fold in range(5):
        rows = np.flatnonzero(trains)[folds == fold]
        probabilities[rows] = predict(trained[folds != fold], accounts.features[rows])
    return probabilities
