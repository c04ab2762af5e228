"""Fit the cascade. Its settings are fixed: validation by bot only weighs the learners and sets thresholds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from ..accounts import Accounts
from ..calibration import Calibration, calibrate, weigh_learners
from ..classifier import Classifier
from ..stage1.scaling import fit_scaling
from ..stage1.svm_fitting import fit_validated_svm
from ..stage1.tree_fitting import fit_boosted_trees, fit_extra_trees, fit_random_forest, gather_ensembles
from ..stage1.validation import FOLDS, ScaledSample
from ..stage2.graph import Edges, fit_graph
from ..stage2.network import Neighbourhood, Network
from ..stage2.network_fitting import TrainingGraph, fit_network
from ..threads import map_on_threads
from .sampling import Sample, draw_sample

# Suspicion starts well below the first stage's threshold, so that neighbours can convict as well as clear.
_SUSPICION_OVER_THRESHOLD = 0.3
_LEAST_GAIN = 2.0  # in validation log-likelihood, and in its standard errors


class Fitted(NamedTuple):
    classifier: Classifier
    nodes: np.ndarray  # the rows of the given accounts that are the graph's nodes
    edges: Edges  # among those nodes


@dataclass(frozen=True)
class FirstStage:
    """A fitted first stage, and what it hands to the second about the sampled accounts."""

    classifier: Classifier
    nodes: np.ndarray
    sample: ScaledSample
    scores: np.ndarray  # (accounts, learners), each from a learner that never saw the account's bot
    edges: Edges


def fit_cascade(accounts: Accounts, seed: int) -> Fitted:
    first = fit_first_stage(accounts, seed)
    return Fitted(add_second_stage(first), first.nodes, first.edges.into_first(len(first.nodes)))


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def fit_first_stage(accounts: Accounts, seed: int) -> FirstStage:
    drawn = draw_sample(accounts, seed)
    sample = _scale(accounts, drawn, seed)
    if accounts.labels_are_derived:
        drawn = drawn.only_validating(_doubtful_labels(sample))
        sample = _scale(accounts, drawn, seed)

    learners: list[Callable[[ScaledSample], Any]]
    learners = [fit_boosted_trees, fit_random_forest, fit_extra_trees, fit_validated_svm]
    *trees, (svm, margins) = map_on_threads(lambda fit: fit(sample), learners)
    scores = np.column_stack([margins, *(each.validation_logits for each in trees)])
    shares = weigh_learners(scores, sample.accounts.labels, sample.weights)
    calibration = calibrate(scores, shares, sample.accounts, sample.weights)

    nodes, bots = slice(sample.nodes), sample.accounts.bots
    points, probabilities = svm.place(sample.ranks), calibration.probabilities(scores)
    graph = fit_graph(points[nodes], probabilities[nodes], bots[nodes], _suspicion(calibration))
    edges = graph.link(points, probabilities, (bots, bots[nodes]))
    ensembles = gather_ensembles(trees, sample.ranks)
    classifier = Classifier(sample.scaling, svm, calibration, graph, None, calibration, trees=ensembles)
    return FirstStage(classifier, drawn.rows[nodes], sample, scores, edges)


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def add_second_stage(first: FirstStage) -> Classifier:
    """The network corrects the first stage's logit. It is kept only if that clearly helps on unseen bots."""
    sample, before = first.sample, first.classifier.calibration
    inputs = first.classifier.network_inputs(sample.ranks, before.probabilities(first.scores))
    logits = before.logits(first.scores)
    network, corrections = fit_validated_network(sample, Neighbourhood(inputs, first.edges), logits)

    signs = np.where(sample.accounts.labels, -1, 1)
    gains = np.logaddexp(0, signs * logits) - np.logaddexp(0, signs * (logits + corrections))
    by_bot = np.bincount(sample.accounts.bots, sample.weights * gains)
    if by_bot.sum() < _LEAST_GAIN * max(1, float(np.linalg.norm(by_bot))):
        return first.classifier
    scores = np.column_stack([first.scores, corrections])
    calibration = calibrate(scores, np.append(before.slopes, 1), sample.accounts, sample.weights)
    return msgspec.structs.replace(first.classifier, network=network, calibration=calibration)


def fit_validated_network(
    sample: ScaledSample, seen: Neighbourhood, offsets: np.ndarray
) -> tuple[Network, np.ndarray]:
    """A network with a head for each fold, and each account's logit from the head that never saw its bot."""
    nodes = sample.nodes
    labels, validates = sample.accounts.labels[:nodes], sample.folds[:nodes, None] == np.arange(FOLDS)
    of_nodes = Neighbourhood(seen.inputs[:nodes], seen.edges.into_first(nodes))
    sent = np.column_stack([4.0 * labels - 2, np.ones(nodes)])  # a node tells its neighbours its label
    graph = TrainingGraph(of_nodes, sent, offsets[:nodes], labels, ~validates, validates)
    _, network = fit_network(graph, sample.seed)
    return network, network.logits(seen)[np.arange(len(sample.folds)), sample.folds]


def calibrate_alone(scores: np.ndarray, sample: ScaledSample) -> Calibration:
    """The calibration and threshold of one learner, from its validation scores."""
    return calibrate(scores[:, None], np.ones(1), sample.accounts, sample.weights)


def _scale(accounts: Accounts, drawn: Sample, seed: int) -> ScaledSample:
    accounts, nodes = accounts[drawn.rows], slice(drawn.nodes)
    scaling = fit_scaling(accounts.features[nodes], accounts.labels[nodes])
    folds, ranks = accounts.assign_folds(FOLDS, seed), scaling.transform(accounts.features)
    return ScaledSample(accounts, drawn.weights, drawn.nodes, folds, scaling, ranks, seed)


def _doubtful_labels(sample: ScaledSample) -> np.ndarray:
    """Attackers that the sandwich rule cannot see are labelled normal, and would be learned by heart.

    They are taken to be the normal accounts that a trial forest suspects, except those known as other bots.
    """
    logits = fit_extra_trees(sample).validation_logits
    calibration = calibrate_alone(logits, sample)
    suspected = calibration.probabilities(logits[:, None]) >= _suspicion(calibration)
    return np.asarray(suspected & ~sample.accounts.labels & ~sample.accounts.is_other_bot)


def _suspicion(calibration: Calibration) -> float:
    return _SUSPICION_OVER_THRESHOLD * calibration.threshold
