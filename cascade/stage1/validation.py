"""What each learner of the first stage is fitted to, and how it is validated."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..accounts import Accounts
from .scaling import RankScaling

FOLDS = 4


@dataclass(frozen=True)
class ScaledSample:
    """Accounts with their scaled features. The first `nodes` are learned from, and the rest validate."""

    accounts: Accounts
    weights: np.ndarray  # (accounts,) how many accounts each row stands for
    nodes: int
    folds: np.ndarray  # (accounts,)
    scaling: RankScaling
    ranks: np.ndarray  # (accounts, columns)
    seed: int

    def cross_validate[Learner](
        self,
        fit: Callable[[np.ndarray, np.ndarray], Learner],
        predict: Callable[[Learner, np.ndarray], np.ndarray],
    ) -> tuple[list[Learner], np.ndarray]:
        """A learner for each fold left out, and each account's score from the one that never saw its bot."""
        learners, scores = [], np.empty(len(self.accounts))
        for fold in np.unique(self.folds):
            rows = np.flatnonzero(self.folds[: self.nodes] != fold)
            learners.append(fit(self.ranks[rows], self.accounts.labels[rows]))
            scores[self.folds == fold] = predict(learners[-1], self.ranks[self.folds == fold])
        return learners, scores


def class_weights(labels: np.ndarray) -> np.ndarray:
    """A weight for each account, which goes half the way to giving both classes an equal say."""
    return np.asarray(np.where(labels, np.sqrt(max((~labels).sum(), 1) / max(labels.sum(), 1)), 1))
