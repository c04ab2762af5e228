"""The paper's Table I over repeated splits, with baselines and an ablation of the edges beside it."""

import dataclasses
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from gtx.etl.runtime.progress import progress

from ..accounts import Accounts
from ..classifier import Classifier
from ..stage1.trees import vote_logits
from ..stage1.validation import ScaledSample
from ..stage2.graph import NO_EDGES
from ..stage2.network import Neighbourhood
from ..threads import in_batches, map_on_threads
from ..training.fitting import (
    FirstStage,
    add_second_stage,
    calibrate_alone,
    fit_first_stage,
    fit_validated_network,
)
from ..training.holdout import TEST_FOLDS
from .results import CASCADE, FIRST_STAGE, FOREST, SECOND_STAGE, SVM, TREES, WITHOUT_EDGES, Metrics, measure


class Outcome(NamedTuple):
    model: str
    metrics: Metrics
    seconds: float  # to train and to answer


def tabulate(repeat: Callable[[int], Iterable[Outcome]], repeats: int) -> pl.DataFrame:
    rows = []
    with progress("Evaluating", repeats, "repeats") as advance, threadpool_limits(1):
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


def baselines(seed: int) -> dict[str, Any]:
    """scikit-learn's own learners. Like the cascade's, their settings are fixed."""
    return {
        SVM: SVC(class_weight="balanced"),
        FOREST: RandomForestClassifier(200, random_state=seed),
        TREES: HistGradientBoostingClassifier(random_state=seed),
    }


def compare_models(trained: Accounts, tested: Accounts, seed: int) -> Iterator[Outcome]:
    """Every model gets the same sample, scaling and folds, and its threshold by the same rule."""

    def test(classifier: Classifier) -> Metrics:
        return _measure_on(tested, classifier.probabilities(tested.features), classifier.threshold)

    started = time.perf_counter()
    first = fit_first_stage(trained, seed)
    first_seconds = time.perf_counter() - started
    yield timed(FIRST_STAGE, lambda: test(first.classifier), first_seconds)
    yield timed(SECOND_STAGE, lambda: _test_network_alone(first, tested))
    yield timed(CASCADE, lambda: test(add_second_stage(first)), first_seconds)
    yield timed(WITHOUT_EDGES, lambda: test(add_second_stage(_without_edges(first))), first_seconds)

    def try_baseline(name: str) -> Outcome:
        with threadpool_limits(1, "openmp"):  # OpenMP's limit holds for one thread only
            return timed(name, partial(_test_baseline, baselines(seed)[name], first.sample, tested))

    yield from map_on_threads(try_baseline, baselines(seed))


def timed(model: str, run: Callable[[], Metrics], earlier_seconds: float = 0) -> Outcome:
    started = time.perf_counter()
    metrics = run()
    return Outcome(model, metrics, earlier_seconds + time.perf_counter() - started)


def _test_baseline(baseline: Any, sample: ScaledSample, tested: Accounts) -> Metrics:
    def fit(ranks: np.ndarray, labels: np.ndarray) -> Any:
        return clone(baseline).fit(ranks, labels)

    def logits(fitted: Any, ranks: np.ndarray) -> np.ndarray:
        if isinstance(fitted, RandomForestClassifier):
            return vote_logits(fitted.predict_proba(ranks)[:, 1])
        return np.asarray(fitted.decision_function(ranks))

    final = fit(sample.ranks[: sample.nodes], sample.accounts.labels[: sample.nodes])
    return _test_alone(partial(logits, final), sample.cross_validate(fit, logits)[1], sample, tested)


def _without_edges(first: FirstStage) -> FirstStage:
    graph = msgspec.structs.replace(first.classifier.graph, suspicion=np.inf)
    classifier = msgspec.structs.replace(first.classifier, graph=graph)
    return dataclasses.replace(first, classifier=classifier, edges=NO_EDGES)


def _test_network_alone(first: FirstStage, tested: Accounts) -> Metrics:
    """With no first stage there are no probabilities, and so no edges either."""

    def unaided(ranks: np.ndarray) -> Neighbourhood:
        return Neighbourhood(first.classifier.network_inputs(ranks, np.full(len(ranks), 0.5)), NO_EDGES)

    sample = first.sample
    network, validated = fit_validated_network(sample, unaided(sample.ranks), np.zeros(sample.nodes))
    return _test_alone(lambda ranks: network.logits(unaided(ranks)).mean(axis=1), validated, sample, tested)


def _test_alone(
    score: Callable[[np.ndarray], np.ndarray], validated: np.ndarray, sample: ScaledSample, tested: Accounts
) -> Metrics:
    """Test one learner, with the threshold that its validation scores give."""
    calibration = calibrate_alone(validated, sample)
    scores = in_batches(lambda rows: score(sample.scaling.transform(tested.features[rows])), len(tested))
    return _measure_on(tested, calibration.probabilities(scores[:, None]), calibration.threshold)


def _measure_on(tested: Accounts, probabilities: np.ndarray, threshold: float) -> Metrics:
    return measure(tested.labels, probabilities, probabilities >= threshold, tested.is_other_bot)
