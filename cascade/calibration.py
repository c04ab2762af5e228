"""Turn scores into probabilities at the real share of attackers, and choose the threshold."""

import msgspec
import numpy as np

from gtx.etl.errors import InputError

from .accounts import Accounts


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


THRESHOLDS = sigmoid(np.linspace(-9, 9, 361))
_LEAST_SLOPE = 1e-3
_PULL_TO_EQUAL_SHARES = 15  # in log-likelihood, for each squared unit of share


class Calibration(msgspec.Struct, frozen=True):
    slopes: np.ndarray  # (learners,)
    intercept: float
    threshold: float  # the one with the best macro F1 on validation data
    assured_precisions: np.ndarray  # (THRESHOLDS,) what validation supports with 95% confidence

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """(accounts, learners) -> (accounts,)"""
        return np.asarray((scores * self.slopes).sum(axis=1) + self.intercept)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(self.logits(scores))

    def threshold_for(self, precision: float | None) -> float:
        """The lowest threshold that assures a precision, or else the one that comes nearest."""
        if precision is None:
            return self.threshold
        within_reach = min(precision, self.assured_precisions.max())
        return float(THRESHOLDS[np.argmax(self.assured_precisions >= within_reach)])

    def require(self, precision: float | None) -> None:
        if precision is not None and precision > (best := self.assured_precisions.max()):
            raise InputError(
                f"The validation data cannot support a precision of {precision:g}: the most that any "
                f"threshold assures with 95% confidence is {np.floor(best * 100) / 100:.2f}. "
                "Ask for less, or train on more bots."
            )


def check_precision(precision: float | None) -> None:
    if precision is not None and not 0 < precision < 1:
        raise InputError(f"--precision takes a number between 0 and 1, such as 0.95, not {precision:g}.")


def weigh_learners(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A factor for each learner's validation scores, (accounts, learners), by logistic regression.

    Each learner starts with an equal share, and only evidence moves it from there: with a few dozen bots,
    free weights would follow chance.
    """
    from scipy.optimize import minimize

    deviations = np.maximum(scores.std(axis=0), 0.05)  # a learner that found nothing is not blown up
    standard, equal = (
        (scores - scores.mean(axis=0)) / deviations,
        np.full(len(deviations), 1 / len(deviations)),
    )
    slope, intercept = _platt(standard @ equal, labels, weights)

    def loss(shares_and_intercept: np.ndarray) -> float:
        shares, intercept = shares_and_intercept[:-1], shares_and_intercept[-1]
        logits = slope * standard @ shares + intercept
        misfit = weights @ (np.logaddexp(0, logits) - labels * logits)
        return float(misfit + _PULL_TO_EQUAL_SHARES * ((shares - equal) ** 2).sum() / 2)

    found = minimize(loss, [*equal, intercept], bounds=[*[(0, None)] * len(equal), (None, None)])
    return np.asarray(found.x[:-1] / deviations)


def calibrate(
    scores: np.ndarray, factors: np.ndarray, accounts: Accounts, weights: np.ndarray
) -> Calibration:
    """Calibrate `scores @ factors` on validation accounts. `weights` says how many each row stands for."""
    slope, intercept = _platt(scores @ factors, accounts.labels, weights)
    return with_thresholds(slope * factors, intercept, scores, accounts, weights)


def with_thresholds(
    slopes: np.ndarray, intercept: float, scores: np.ndarray, accounts: Accounts, weights: np.ndarray
) -> Calibration:
    """Complete a calibration with the best threshold, and the precision that each threshold assures."""
    labels, bots = accounts.labels, accounts.bots
    probabilities = sigmoid(scores @ slopes + intercept)
    levels = THRESHOLDS.searchsorted(probabilities, side="right")

    def flagged(amounts: np.ndarray | None, levels: np.ndarray = levels) -> np.ndarray:
        """The sum of the amounts at or above each threshold."""
        return np.bincount(levels, amounts, minlength=len(THRESHOLDS) + 1)[::-1].cumsum()[::-1][1:]

    # Mixing in the probabilities keeps the threshold from chasing single validation accounts.
    attacks = weights * (labels + probabilities) / 2
    found, alarms = flagged(attacks), flagged(weights - attacks)
    cleared, errors = (weights - attacks).sum() - alarms, attacks.sum() - found + alarms
    f1 = found / (2 * found + errors) + cleared / (2 * cleared + errors)  # macro F1 at each threshold
    best = np.flatnonzero(f1 >= f1.max() - 1e-9)

    level_of_bot = np.zeros(bots.max() + 1, int)
    np.maximum.at(level_of_bot, bots, levels)
    precisions = flagged(weights * labels) / np.maximum(flagged(weights), 1)
    assured, _ = wilson_interval(precisions, flagged(None, level_of_bot), z=1.645)
    return Calibration(slopes, intercept, float(THRESHOLDS[best[len(best) // 2]]), assured)


def wilson_interval[Share: (float, np.ndarray)](
    share: Share, trials: Share, z: float = 1.96
) -> tuple[Share, Share]:
    """Bounds on a share seen in so many independent trials; 95% two-sided by default."""
    centre = trials * share + z**2 / 2
    margin = z * (trials * share * (1 - share) + z**2 / 4) ** 0.5
    return (centre - margin) / (trials + z**2), (centre + margin) / (trials + z**2)


def _platt(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Platt's scaling. Its softened targets keep the slope finite where the classes do not overlap."""
    from sklearn.linear_model import LogisticRegression

    attackers, normal = weights[labels].sum(), weights[~labels].sum()
    targets = np.where(labels, (attackers + 1) / (attackers + 2), 1 / (normal + 2))
    fitted = LogisticRegression(alpha=0.01, solver="newton-cholesky", tol=1e-9).fit(
        np.tile(scores, 2)[:, None],
        np.repeat([True, False], len(scores)),
        sample_weight=np.concatenate([weights * targets, weights * (1 - targets)]),
    )
    if fitted.coef_[0, 0] < _LEAST_SLOPE:  # the scores tell nothing, and their order is not to be reversed
        return _LEAST_SLOPE, float(np.log(attackers / normal))
    return float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
