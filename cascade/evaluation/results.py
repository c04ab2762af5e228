"""Held-out results, as training and evaluation report them."""

from dataclasses import dataclass

import msgspec
import numpy as np
import polars as pl

from ..calibration import wilson_interval

FIRST_STAGE = "first stage"
SECOND_STAGE = "second stage alone"
CASCADE = "cascade"
WITHOUT_EDGES = "cascade without edges"
SVM = "SVM"
FOREST = "random forest"
TREES = "boosted trees"

# The columns of a model's `held_out` frame that hold each stage's answers.
_ANSWERS = {
    FIRST_STAGE: ("first_stage_probability", "first_stage_is_attacker"),
    CASCADE: ("probability", "is_attacker"),
}


class Metrics(msgspec.Struct, frozen=True):
    """As in the paper, precision, recall and F1 are means over the two classes."""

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
    other_bots: int  # the normal accounts that are known to be bots, such as arbitrageurs
    false_alarms_among_bots: int


@dataclass(frozen=True)
class StageResult:
    metrics: Metrics
    # 95% intervals for the attacker class, in which all the senders of one bot count as one trial
    precision_interval: tuple[float, float]
    recall_interval: tuple[float, float]


class Evaluation(msgspec.Struct, frozen=True):
    protocol: str
    labels_are_derived: bool
    simulated: bool
    notes: list[str]
    repeats: pl.DataFrame  # repeat, model, the fields of `Metrics`, seconds

    def summary(self) -> pl.DataFrame:
        """A row for each model: every figure's mean over the repeats, and its standard deviation."""
        figures = pl.exclude("repeat", "model")
        by_model = self.repeats.group_by("model", maintain_order=True)
        return by_model.agg(figures.mean(), figures.std().fill_null(0).name.suffix("_sd"))


def measure(
    labels: np.ndarray, probabilities: np.ndarray, flagged: np.ndarray, is_other_bot: np.ndarray
) -> Metrics:
    """scikit-learn's figures, from counts. Its import and its checks would double a report's time."""
    counts = np.bincount(2 * labels + flagged, minlength=4).reshape(2, 2)  # (label, answer)
    right, answered, labelled = counts.diagonal(), counts.sum(axis=0), counts.sum(axis=1)
    precision, recall = right / np.maximum(answered, 1), right / np.maximum(labelled, 1)
    f1 = 2 * right / np.maximum(answered + labelled, 1)
    return Metrics(
        precision=float(precision.mean()),
        recall=float(recall.mean()),
        f1=float(f1.mean()),
        accuracy=float(right.sum() / len(labels)),
        attacker_precision=float(precision[1]),
        attacker_recall=float(recall[1]),
        average_precision=_average_precision(labels, probabilities),
        attackers=int(labels.sum()),
        found=int((labels & flagged).sum()),
        false_alarms=int((~labels & flagged).sum()),
        other_bots=int(is_other_bot.sum()),
        false_alarms_among_bots=int((is_other_bot & flagged).sum()),
    )


def count_flagged(labels: np.ndarray, scores: np.ndarray, thresholds: np.ndarray) -> list[np.ndarray]:
    """How many accounts reach each threshold, and how many attackers."""
    return [len(each) - np.sort(each).searchsorted(thresholds) for each in (scores, scores[labels])]


def _average_precision(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean over the attackers of the precision at a threshold that just flags each."""
    flagged, found = count_flagged(labels, probabilities, np.sort(probabilities[labels]))
    return float((found / flagged).mean()) if labels.any() else 0.0


def stage_result(held_out: pl.DataFrame, stage: str) -> StageResult:
    metrics = measure_answers(held_out, stage)
    bots = held_out.filter(pl.col("label") == 1)["bot"].n_unique()
    flagged = held_out.filter(_ANSWERS[stage][1])["bot"].n_unique()
    return StageResult(
        metrics,
        wilson_interval(metrics.attacker_precision, float(flagged)),
        wilson_interval(metrics.attacker_recall, float(bots)),
    )


def metrics_by_fold(held_out: pl.DataFrame) -> pl.DataFrame:
    """The columns of `Evaluation.repeats` but `seconds`, with each held-out fold as a repeat."""
    return pl.DataFrame(
        {"repeat": fold, "model": stage, **msgspec.structs.asdict(measure_answers(rows, stage))}
        for (fold,), rows in held_out.sort("fold").group_by("fold", maintain_order=True)
        for stage in _ANSWERS
    )


def measure_answers(held_out: pl.DataFrame, stage: str) -> Metrics:
    probabilities, flagged = (held_out[column].to_numpy() for column in _ANSWERS[stage])
    is_other_bot = held_out.get_column(
        "is_other_bot", default=pl.Series([False])
    ).to_numpy()  # not in format 1
    return measure(held_out["label"].to_numpy() == 1, probabilities, flagged, is_other_bot)
