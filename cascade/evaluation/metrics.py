"""Figures of merit. Like the paper's, precision, recall and F1 are averages over the two classes."""

from typing import TypeVar

import msgspec
import numpy as np

Counts = TypeVar("Counts", float, np.ndarray)


class Metrics(msgspec.Struct, frozen=True):
    precision: float
    recall: float
    f1: float
    accuracy: float
    attacker_precision: float
    attacker_recall: float
    average_precision: float
    attackers: int
    found: int
    false_alarms: int


def measure(labels: np.ndarray, probabilities: np.ndarray, verdicts: np.ndarray) -> Metrics:
    cleared, alarms, missed, found = (int(n) for n in np.bincount(2 * labels + verdicts, minlength=4))
    attacker_precision, attacker_recall = _share(found, alarms), _share(found, missed)
    return Metrics(
        precision=(attacker_precision + _share(cleared, missed)) / 2,
        recall=(attacker_recall + _share(cleared, alarms)) / 2,
        f1=float(macro_f1(found, alarms, missed, cleared)),
        accuracy=(found + cleared) / len(labels),
        attacker_precision=attacker_precision,
        attacker_recall=attacker_recall,
        average_precision=average_precision(labels, probabilities),
        attackers=found + missed,
        found=found,
        false_alarms=alarms,
    )


def macro_f1(found: Counts, alarms: Counts, missed: Counts, cleared: Counts) -> Counts:
    f1: Counts = (_share(2 * found, alarms + missed) + _share(2 * cleared, alarms + missed)) / 2
    return f1


def average_precision(labels: np.ndarray, scores: np.ndarray) -> float:
    """The mean, over attackers, of the precision among the accounts that score at least as high."""
    of_attackers = np.sort(-scores[labels])
    found = of_attackers.searchsorted(of_attackers, side="right")
    flagged = np.sort(-scores).searchsorted(of_attackers, side="right")
    return float((found / flagged).sum() / max(len(found), 1))


def wilson_interval(share: Counts, trials: Counts, z: float = 1.96) -> tuple[Counts, Counts]:
    """Bounds on a share seen in so many independent trials; 95% two-sided by default."""
    centre = trials * share + z**2 / 2
    spread = z * (trials * share * (1 - share) + z**2 / 4) ** 0.5
    return (centre - spread) / (trials + z**2), (centre + spread) / (trials + z**2)


def _share(part: Counts, rest: Counts) -> Counts:
    share: Counts = part / (part + rest + (part + rest == 0))  # 0 of 0 counts as 0
    return share
