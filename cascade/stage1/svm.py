"""The RBF support vector machine as fitted, over points that a projection places."""

import msgspec
import numpy as np
from numpy.typing import DTypeLike

MEAN_SQUARED_DISTANCE = 2.0**16  # between training points


class Svm(msgspec.Struct, frozen=True):
    projection: np.ndarray  # (ranks, dimensions)
    support: np.ndarray  # (support vectors, dimensions)
    weights: np.ndarray  # (support vectors,)
    intercept: float
    gamma: float

    def place(self, scaled: np.ndarray) -> np.ndarray:
        return place(scaled, self.projection, self.support.dtype)

    def margins(self, points: np.ndarray) -> np.ndarray:
        """(accounts, dimensions) -> (accounts,), above 0 on the attackers' side."""
        similarities = rbf(squared_distances(points, self.support), self.gamma)
        # Unlike BLAS, einsum rounds a row the same way wherever it stands in the batch.
        return np.asarray(np.einsum("as,s->a", similarities, self.weights).astype(float) + self.intercept)


def place(ranks: np.ndarray, projection: np.ndarray, dtype: DTypeLike = np.float32) -> np.ndarray:
    """(accounts, ranks) -> (accounts, dimensions).

    Coordinates are whole numbers, so distances have no rounding error: an account has the same
    neighbours whatever is scored with it.
    """
    return np.asarray(np.rint(ranks @ projection), dtype)


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(accounts, dimensions), (others, dimensions) -> (accounts, others), as one matrix product."""
    left = np.column_stack([points, (points**2).sum(axis=1), np.ones(len(points), points.dtype)])
    right = np.column_stack([-2 * others, np.ones(len(others), others.dtype), (others**2).sum(axis=1)])
    return np.asarray(left @ right.T)


def rbf(squared: np.ndarray, gamma: float) -> np.ndarray:
    exponents = squared * (-gamma / MEAN_SQUARED_DISTANCE)
    return np.asarray(np.exp(exponents, out=exponents))
