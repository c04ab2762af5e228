"""Fit the first stage's tree learners with scikit-learn. Each comes with its scores on unseen bots."""

from collections.abc import Sequence
from contextlib import ContextDecorator
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from .trees import LEAF, Ensembles, Trees, is_cleared, vote_logits
from .validation import ScaledSample, class_weights

FOREST_TREES = 150
BOOSTING_ROUNDS = 60
_SCREEN_TREES = 12  # of each forest
_LEARNING_RATE = 0.12

# Checking a small tree's settings takes scikit-learn about as long as growing it.
_unchecked: ContextDecorator = config_context(skip_parameter_validation=True)


class FittedTrees(NamedTuple):
    trees: list[DecisionTreeRegressor]
    leaf_factor: float  # turns the sum of their leaves into the ensemble's result
    is_forest: bool
    validation_logits: np.ndarray  # (accounts,)


def fit_random_forest(sample: ScaledSample) -> FittedTrees:
    """It sees the features without their contrasts, which would drown the few that matter in a wide table."""
    return _fit_forest(sample, DecisionTreeRegressor, sample.ranks[:, : sample.accounts.features.shape[1]])


def fit_extra_trees(sample: ScaledSample) -> FittedTrees:
    return _fit_forest(sample, ExtraTreeRegressor, sample.ranks)


@_unchecked
def _fit_forest(sample: ScaledSample, tree_type: Any, ranks: np.ndarray) -> FittedTrees:
    """Each tree draws whole bots, where scikit-learn's forests draw rows, so the others can validate it."""
    random, ranks = np.random.RandomState(sample.seed), np.ascontiguousarray(ranks, np.float32)
    nodes, (_, bots) = slice(sample.nodes), np.unique(sample.accounts.bots, return_inverse=True)
    labels, weights = (
        sample.accounts.labels[nodes].astype(float),
        class_weights(sample.accounts.labels[nodes]),
    )
    trees: list[DecisionTreeRegressor] = []
    votes, voters = np.zeros(len(bots)), np.zeros(len(bots))
    while len(trees) < FOREST_TREES:
        draws = random.poisson(1, bots.max() + 1)[bots]
        if draws[nodes].any():
            tree = tree_type(max_features=0.25, min_samples_leaf=2, random_state=random)
            trees.append(tree.fit(ranks[nodes], labels, draws[nodes] * weights, check_input=False))
            unseen = np.flatnonzero(draws == 0)
            votes[unseen] += tree.predict(ranks, check_input=False)[unseen]
            voters[unseen] += 1
    return FittedTrees(trees, 1 / len(trees), True, vote_logits(votes / np.maximum(voters, 1)))


@_unchecked
def fit_boosted_trees(sample: ScaledSample) -> FittedTrees:
    """The mean of the boosters that cross-validation fits anyway."""
    random = np.random.RandomState(sample.seed)

    def fit(ranks: np.ndarray, labels: np.ndarray) -> GradientBoostingClassifier:
        booster = GradientBoostingClassifier(
            n_estimators=BOOSTING_ROUNDS,
            learning_rate=_LEARNING_RATE,
            max_depth=5,
            min_samples_leaf=5,
            subsample=0.7,
            max_features=0.15,
            init="zero",
            random_state=random,
        )
        return booster.fit(ranks, labels, class_weights(labels))

    boosters, logits = sample.cross_validate(fit, GradientBoostingClassifier.decision_function)
    trees = [tree for booster in boosters for tree in booster.estimators_[:, 0]]
    return FittedTrees(trees, _LEARNING_RATE / len(boosters), False, logits)


def gather_ensembles(learners: Sequence[FittedTrees], ranks: np.ndarray) -> Ensembles:
    """`ranks` are those of the validated accounts, among which the screen's stand-in logits are found."""
    screening = [tree for each in learners if each.is_forest for tree in each.trees[:_SCREEN_TREES]]
    screen = export_trees(screening, 1 / len(screening), is_forest=True)
    cleared = is_cleared(screen, ranks)
    logits = np.column_stack([each.validation_logits for each in learners])
    members = [export_trees(each.trees, each.leaf_factor, each.is_forest) for each in learners]
    return Ensembles(
        members, screen, np.median(logits[cleared], axis=0) if cleared.any() else logits.min(axis=0)
    )


def export_trees(trees: Sequence[DecisionTreeRegressor], leaf_factor: float, is_forest: bool) -> Trees:
    tables = [tree.tree_ for tree in trees]
    sizes = np.array([table.node_count for table in tables])
    roots = sizes.cumsum() - sizes
    children = np.vstack([np.column_stack([table.children_left, table.children_right]) for table in tables])
    columns = np.concatenate([table.feature for table in tables])
    return Trees(
        roots,
        np.where(children[:, 0] < 0, LEAF, columns).astype(np.int16),
        np.concatenate([table.threshold for table in tables], dtype=np.float32),
        (children + roots.repeat(sizes)[:, None]).astype(np.int32),
        np.concatenate([table.value.ravel() * leaf_factor for table in tables], dtype=np.float32),
        is_forest,
    )
