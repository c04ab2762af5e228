"""Fit the cascade. Every choice is made by cross-validation, grouped by bot, within the accounts given."""

from __future__ import annotations

from dataclasses import dataclass

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from ..accounts import Accounts
from ..calibration import Calibration, calibrate
from ..classifier import Classifier, network_inputs
from ..stage1.scaling import fit_scaling
from ..stage1.svm import place
from ..stage1.svm_search import GRID, SvmSettings, out_of_fold_margins, search_svm
from ..stage2.graph import Edges, fit_graph
from ..stage2.network import Neighbourhood, Network
from ..stage2.network_search import TrainingGraph, search_network
from .sampling import Sample, draw_sample

FOLDS = 4
# Suspicion starts well below the first stage's threshold, so that neighbours can convict as well as clear.
_SUSPICION_OVER_THRESHOLD = 0.3
_LEAST_GAIN = 2.0  # in validation log-likelihood: about a likelihood-ratio test at 5%


@dataclass(frozen=True)
class FirstStage:
    """A fitted first stage, and what it hands to the second about the sampled accounts."""

    classifier: Classifier
    sample: Sample
    accounts: Accounts
    folds: np.ndarray
    ranks: np.ndarray
    margins: np.ndarray  # (accounts, 1), each from an SVM that never saw the account's bot
    probabilities: np.ndarray
    edges: Edges
    seed: int

    def calibrate(self, scores: np.ndarray) -> Calibration:
        with threadpool_limits(1):
            return calibrate(scores, self.accounts.labels, self.accounts.bots, self.sample.weights)

    def log_likelihood(self, probabilities: np.ndarray) -> float:
        of_truth = np.where(self.accounts.labels, probabilities, 1 - probabilities)
        return float((self.sample.weights * np.log(of_truth + 1e-12)).sum())


def fit_first_stage(accounts: Accounts, seed: int) -> FirstStage:
    with threadpool_limits(1):
        sample = draw_sample(accounts, seed)
        if accounts.labels_are_derived:
            # Attackers that the rule cannot see are labelled normal, and an SVM would learn them by heart.
            trial = _fit_to_sample(accounts, sample, GRID[:1], seed)
            suspected = trial.probabilities >= trial.classifier.graph.suspicion
            sample = sample.only_validating(suspected & ~trial.accounts.labels)
        return _fit_to_sample(accounts, sample, GRID, seed)


def _fit_to_sample(accounts: Accounts, sample: Sample, grid: list[SvmSettings], seed: int) -> FirstStage:
    accounts, nodes = accounts[sample.rows], slice(sample.nodes)
    labels, bots, folds = accounts.labels, accounts.bots, accounts.assign_folds(FOLDS, seed)
    scaling = fit_scaling(accounts.features[nodes], labels[nodes])
    ranks = scaling.rank(accounts.features)
    svm, fold_svms = search_svm(ranks[nodes], labels[nodes], folds[nodes], grid)
    margins = out_of_fold_margins(fold_svms, ranks, folds)[:, None]
    calibration = calibrate(margins, labels, bots, sample.weights)
    points, probabilities = place(ranks, svm.projection), calibration.probabilities(margins)
    suspicion = _SUSPICION_OVER_THRESHOLD * calibration.threshold
    graph = fit_graph(points[nodes], probabilities[nodes], bots[nodes], suspicion)
    edges = graph.link(points, probabilities, (bots, bots[nodes]))
    classifier = Classifier(scaling, svm, calibration, graph, network=None, calibration=calibration)
    return FirstStage(classifier, sample, accounts, folds, ranks, margins, probabilities, edges, seed)


def add_second_stage(first: FirstStage) -> Classifier:
    """The cascade, or the first stage alone where validation shows no gain from the network."""
    seen = Neighbourhood(network_inputs(first.ranks, first.probabilities), first.edges)
    network, logits = fit_network(first, seen)
    scores = np.column_stack([first.margins, logits])
    calibration = first.calibrate(scores)
    gain = first.log_likelihood(calibration.probabilities(scores)) - first.log_likelihood(first.probabilities)
    if gain < _LEAST_GAIN or calibration.slopes[1] <= 0:
        return first.classifier
    return msgspec.structs.replace(first.classifier, network=network, calibration=calibration)


def fit_network(first: FirstStage, seen: Neighbourhood) -> tuple[Network, np.ndarray]:
    """A network, and for each sampled account the opinion of the head that did not learn from its bot."""
    nodes = first.sample.nodes
    labels, validates = first.accounts.labels[:nodes], first.folds[:nodes, None] == np.arange(FOLDS)
    of_nodes = Neighbourhood(seen.inputs[:nodes], seen.edges.into_first(nodes))
    sent = np.column_stack([4.0 * labels - 2, np.ones(nodes)])
    network = search_network(TrainingGraph(of_nodes, sent, labels, ~validates, validates), first.seed)
    with threadpool_limits(1):
        return network, network.logits(seen)[np.arange(len(first.folds)), first.folds]
