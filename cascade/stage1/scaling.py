"""Scaling: by ranks, which suits heavy tails, or by standard deviations, as in the paper."""

from typing import ClassVar

import msgspec
import numpy as np

_QUANTILES = 64
_RIDGE = 0.002


class StandardScaling(msgspec.Struct, frozen=True, tag=True):
    deviation: ClassVar[float] = 1  # of a scaled column
    means: np.ndarray
    deviations: np.ndarray

    def transform(self, features: np.ndarray) -> np.ndarray:
        return np.asarray((features - self.means) / self.deviations)


class RankScaling(msgspec.Struct, frozen=True, tag=True):
    """Adds two contrasts a feature, then ranks every column among the training accounts.

    The contrasts are linear in the features' logarithms: what the others leave unexplained of each
    feature, and ratios of the most correlated pairs, such as the largest value over the mean value.
    """

    deviation: ClassVar[float] = 1 / 3  # of a scaled column, roughly
    units: np.ndarray  # (features,) below this size a feature counts linearly
    contrasts: np.ndarray  # (features, contrasts)
    steps: np.ndarray  # (features + contrasts, steps) the values at which a rank rises

    def transform(self, features: np.ndarray) -> np.ndarray:
        """(accounts, features) -> (accounts, features + contrasts), from -0.5 to 0.5."""
        columns = _columns(features, self.units, self.contrasts)
        ranks = np.empty_like(columns)
        for index, steps in enumerate(self.steps):
            ranks[index] = steps.searchsorted(columns[index], side="right")
        return np.asarray(ranks.T / self.steps.shape[1] - 0.5)


def fit_scaling(features: np.ndarray, labels: np.ndarray) -> RankScaling:
    small = [np.quantile(sizes[sizes > 0], 0.05) if sizes.any() else 1 for sizes in abs(features.T)]
    units = np.array(small, float) / 4
    logs = np.arcsinh(features / units)
    contrasts = np.hstack([_residuals(logs), _ratios(logs)])
    # Each class places half of the quantiles, or rare attackers would all share the top rank.
    weights = np.where(labels, 1 / labels.sum(), 1 / (~labels).sum())
    levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    columns = _columns(features, units, contrasts)
    quantiles = np.quantile(columns, levels, axis=1, weights=weights, method="inverted_cdf").T
    # A value's rank is the number of steps at or below it. A quantile gives two: itself and the next float.
    # So a value that many accounts share, such as 0, passes half of its steps and ranks in their middle.
    steps = np.hstack([quantiles, np.nextafter(quantiles, np.float32(np.inf))])
    return RankScaling(units, contrasts, np.sort(steps))


def _columns(features: np.ndarray, units: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    logs = np.arcsinh(features.T / units[:, None])
    return np.vstack([features.T, contrasts.T @ logs], dtype=np.float32)


def _standardise(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns' correlations, and the factors that give each a deviation of 1, or 0 if it is constant."""
    varies = np.ptp(columns, axis=0) > 0
    factors = np.divide(1, columns.std(axis=0), out=np.zeros(len(varies)), where=varies)
    standard = (columns - columns.mean(axis=0)) * factors
    return standard.T @ standard / len(columns), factors


def _residuals(logs: np.ndarray) -> np.ndarray:
    correlations, factors = _standardise(logs)
    return np.asarray(factors[:, None] * np.linalg.inv(correlations + _RIDGE * np.eye(len(factors))))


def _ratios(logs: np.ndarray) -> np.ndarray:
    ranks = np.column_stack([np.sort(column).searchsorted(column) for column in logs.T])
    correlations, _ = _standardise(ranks)
    first, second = np.triu_indices_from(correlations, k=1)
    closest = np.argsort(-abs(correlations[first, second]), kind="stable")[: len(correlations)]
    first, second = first[closest], second[closest]
    identity = np.eye(len(correlations))
    return np.asarray(identity[:, first] - np.sign(correlations[first, second]) * identity[:, second])
