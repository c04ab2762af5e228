"""Fit the first stage's SVM, after learning from the labels what distance should mean."""

import numpy as np
import scipy.linalg
from sklearn.svm import SVC

from .svm import MEAN_SQUARED_DISTANCE, Svm, place, rbf, squared_distances
from .validation import ScaledSample, class_weights

_C, _GAMMA = 2.0, 1.0
_MOST_DIMENSIONS = 48


def fit_validated_svm(sample: ScaledSample) -> tuple[Svm, np.ndarray]:
    """An SVM of all the nodes, and each account's margin from one that never saw its bot."""
    _, margins = sample.cross_validate(fit_svm, lambda svm, ranks: svm.margins(svm.place(ranks)))
    return fit_svm(sample.ranks[: sample.nodes], sample.accounts.labels[: sample.nodes]), margins


def fit_svm(ranks: np.ndarray, labels: np.ndarray) -> Svm:
    projection = _learn_projection(ranks, labels)
    points = place(ranks, projection)
    kernel = rbf(squared_distances(points, points), _GAMMA)
    fitted = SVC(C=_C, kernel="precomputed").fit(kernel, labels, class_weights(labels))
    weights = fitted.dual_coef_[0].astype(np.float32)
    return Svm(projection, points[fitted.support_], weights, float(fitted.intercept_[0]), _GAMMA)


def _learn_projection(ranks: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Stretch what the label depends on: first column by column, then in any direction.

    These are two damped steps of a recursive feature machine (Radhakrishnan et al., Science 2024).
    """
    even = _normalise(ranks, np.eye(ranks.shape[1]))
    importance = np.diag(_gradient_products(ranks, labels, even))
    weighted = _normalise(ranks, np.diag(importance**0.35))
    strengths, directions = np.linalg.eigh(_gradient_products(ranks, labels, weighted))
    stretched = weighted @ directions * np.maximum(strengths, 0) ** 0.2
    return _normalise(ranks, stretched[:, ::-1][:, :_MOST_DIMENSIONS])


def _normalise(ranks: np.ndarray, projection: np.ndarray) -> np.ndarray:
    mean_squared_distance = 2 * (ranks @ projection).var(axis=0).sum()
    return np.asarray(projection * np.sqrt(MEAN_SQUARED_DISTANCE / (mean_squared_distance or 1)))


def _gradient_products(ranks: np.ndarray, labels: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """The summed outer products of a kernel ridge regression's gradients, (dimensions, dimensions)."""
    points = place(ranks, projection)
    kernel = rbf(squared_distances(points, points), gamma=1.5)
    ridged = kernel.copy()
    np.fill_diagonal(ridged, 1.3)
    factor = scipy.linalg.cho_factor(ridged.T, overwrite_a=True, check_finite=False)
    kernel *= scipy.linalg.cho_solve(factor, (labels - labels.mean()).astype(np.float32), check_finite=False)
    gradients = (kernel @ points - kernel.sum(axis=1, keepdims=True) * points).astype(float)
    return np.asarray(gradients.T @ gradients)
