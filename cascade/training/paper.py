"""GasTrace as its paper describes it (arXiv 2405.19971, section II): a tuned SVM, then a tuned network."""

from typing import NamedTuple

import msgspec
import numpy as np
import optuna
from sklearn.metrics import make_scorer, precision_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ..accounts import Accounts
from ..calibration import calibrate, with_thresholds
from ..classifier import Classifier
from ..stage1.scaling import StandardScaling
from ..stage1.svm import MEAN_SQUARED_DISTANCE, Svm
from ..stage2.graph import fit_graph
from ..stage2.network import Neighbourhood, Network
from ..stage2.network_fitting import Settings, TrainingGraph, fit_network
from .fitting import Fitted
from .sampling import draw_plain_sample

THRESHOLD = 0.5  # the paper takes the likelier class
TRIALS = 4

_GRID = {"C": [0.1, 1, 10, 100], "gamma": [0.01, 0.1, 1], "class_weight": [None, "balanced"]}
_UNIT = 2.0**16  # points have whole coordinates, so a standard deviation is made this long


class PaperFirstStage(NamedTuple):
    classifier: Classifier
    scaled: np.ndarray
    probabilities: np.ndarray  # cross-validated for the accounts that the SVM trained on
    seen: Neighbourhood


def fit_paper_cascade(accounts: Accounts, seed: int) -> Fitted:
    rows = draw_plain_sample(accounts, seed)
    accounts = accounts[rows]
    first = fit_paper_first_stage(accounts, np.ones(len(accounts), bool), seed)
    validates = accounts.assign_folds(4, seed) == 0
    network = search_network(first.seen, accounts.labels, ~validates, validates, seed)
    # The answer is the network's alone, so the SVM's margin gets no weight.
    scores = np.column_stack([np.zeros(len(accounts)), network.logits(first.seen)])[validates]
    calibration = with_thresholds(np.array([0.0, 1.0]), 0, scores, accounts[validates], np.ones(len(scores)))
    calibration = msgspec.structs.replace(calibration, threshold=THRESHOLD)
    classifier = msgspec.structs.replace(first.classifier, network=network, calibration=calibration)
    return Fitted(classifier, rows, first.seen.edges)


def fit_paper_first_stage(accounts: Accounts, trains: np.ndarray, seed: int) -> PaperFirstStage:
    """The SVM learns from the accounts marked in `trains`. All of the accounts become the graph's nodes."""
    trained = accounts[trains]
    scaler = StandardScaler().fit(trained.features.astype(float))
    scaling = StandardScaling(scaler.mean_, scaler.scale_)
    scaled, folds = scaling.transform(accounts.features), PredefinedSplit(trained.assign_folds(5, seed))
    precision = make_scorer(precision_score, average="macro", zero_division=0)
    best = (
        GridSearchCV(SVC(), _GRID, scoring=precision, cv=folds)
        .fit(scaled[trains], trained.labels)
        .best_estimator_
    )
    svm = Svm(
        projection=_UNIT * np.eye(scaled.shape[1]),
        support=np.rint(_UNIT * best.support_vectors_),
        weights=best.dual_coef_[0],
        intercept=float(best.intercept_[0]),
        gamma=best.gamma * MEAN_SQUARED_DISTANCE / _UNIT**2,
    )
    points = svm.place(scaled)
    margins = svm.margins(points)[:, None]
    margins[trains, 0] = cross_val_predict(
        best, scaled[trains], trained.labels, cv=folds, method="decision_function"
    )
    calibration = calibrate(margins[trains], np.ones(1), trained, np.ones(len(trained)))
    calibration = msgspec.structs.replace(calibration, threshold=THRESHOLD)

    probabilities = calibration.probabilities(margins)
    graph = fit_graph(points, probabilities, accounts.bots, suspicion=THRESHOLD)
    classifier = Classifier(scaling, svm, calibration, graph, None, calibration)
    edges = graph.link(points, probabilities, (accounts.bots, accounts.bots))
    seen = Neighbourhood(classifier.network_inputs(scaled, probabilities), edges)
    return PaperFirstStage(classifier, scaled, probabilities, seen)


def search_network(
    seen: Neighbourhood, labels: np.ndarray, trains: np.ndarray, validates: np.ndarray, seed: int
) -> Network:
    """A Bayesian search for the network with the lowest validation loss. Nodes send their own inputs."""
    graph = TrainingGraph(
        seen, seen.inputs, np.zeros(len(labels)), labels, trains[:, None], validates[:, None]
    )
    verbosity, networks = optuna.logging.get_verbosity(), []
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=2, seed=seed))
    optuna.logging.set_verbosity(verbosity)
    study.enqueue_trial(Settings()._asdict())
    for _ in range(TRIALS):
        trial = study.ask()
        settings = Settings(
            hidden=trial.suggest_int("hidden", 8, 24, step=4),
            dropout=trial.suggest_float("dropout", 0, 0.5),
            learning_rate=trial.suggest_float("learning_rate", 0.02, 0.1, log=True),
            weight_decay=trial.suggest_float("weight_decay", 1e-4, 3e-3, log=True),
        )
        loss, network = fit_network(graph, seed, settings)
        networks.append(network)
        study.tell(trial, loss)
    return networks[study.best_trial.number]
