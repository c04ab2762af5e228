"""Fit the first stage: learn what distance should mean, then search C, gamma and class weight."""

from itertools import product
from typing import NamedTuple

import numpy as np
import scipy.linalg
from sklearn.metrics import average_precision_score
from sklearn.svm import SVC

from ..threads import map_on_threads
from .svm import MEAN_SQUARED_DISTANCE, Svm, place, rbf, squared_distances

_MOST_DIMENSIONS = 48


class SvmSettings(NamedTuple):
    gamma: float
    c: float
    class_weight: str | None


GRID = [SvmSettings(*values) for values in product((1.0, 2.2), (6.0, 2.0), (None, "balanced"))]


def search_svm(
    ranks: np.ndarray, labels: np.ndarray, folds: np.ndarray, grid: list[SvmSettings]
) -> tuple[Svm, list[Svm]]:
    """The SVM with the best cross-validated average precision, and its twins that each left out a fold."""

    def try_grid(fold: int) -> list[Svm]:
        return fit_svms(ranks[folds != fold], labels[folds != fold], grid)

    def precision(candidates: list[Svm]) -> float:
        return float(average_precision_score(labels, out_of_fold_margins(candidates, ranks, folds)))

    by_fold = map_on_threads(try_grid, range(folds.max() + 1))
    by_settings = [list(candidates) for candidates in zip(*by_fold, strict=True)]
    best = int(np.argmax([precision(candidates) for candidates in by_settings]))
    return fit_svms(ranks, labels, [grid[best]])[0], by_settings[best]


def out_of_fold_margins(svms: list[Svm], ranks: np.ndarray, folds: np.ndarray) -> np.ndarray:
    margins = np.empty(len(ranks))
    for fold, svm in enumerate(svms):
        margins[folds == fold] = svm.margins(place(ranks[folds == fold], svm.projection))
    return margins


def fit_svms(ranks: np.ndarray, labels: np.ndarray, grid: list[SvmSettings]) -> list[Svm]:
    """One SVM for each of the settings. They share a projection, and a kernel where they can."""
    projection = _learn_projection(ranks, labels)
    points = place(ranks, projection)
    squared = squared_distances(points, points)
    kernels = {gamma: rbf(squared, gamma).astype(float) for gamma in {settings.gamma for settings in grid}}
    svms = []
    for gamma, c, class_weight in grid:
        fitted = SVC(C=c, kernel="precomputed", class_weight=class_weight).fit(kernels[gamma], labels)
        weights = fitted.dual_coef_[0].astype(np.float32)
        svms.append(Svm(projection, points[fitted.support_], weights, float(fitted.intercept_[0]), gamma))
    return svms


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
