"""How well the model does on held-out accounts: the paper's Figure 2, precision, recall and calibration."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from gtx.cascade.calibration import wilson_interval
from gtx.cascade.evaluation.results import (
    CASCADE,
    FIRST_STAGE,
    Evaluation,
    StageResult,
    count_flagged,
    metrics_by_fold,
    stage_result,
)
from gtx.cascade.model import Model
from gtx.etl.wording import count
from gtx.report.charts import Axis, Chart, Tick, round_axis, share_axis

_STYLES = {FIRST_STAGE: "first-stage", CASCADE: "cascade"}
_FIGURES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
_CURVE_STEPS = 300
_MOST_REPEAT_TICKS = 10
# Narrow at the low end, where nearly all accounts lie.
_BIN_EDGES = [0.02, 0.1, 0.3, 0.5, 0.7, 0.9]


@dataclass(frozen=True)
class HeldOut:
    accounts: int
    bots: int
    result: StageResult
    precision_recall: Chart
    calibration: Chart


@dataclass(frozen=True)
class Repeats:
    evaluation: Evaluation | None  # without one, the repeats are the folds of the model's own test
    count: int
    attackers: int  # in a repeat, on average
    charts: list[Chart]
    summary: list[dict[str, Any]]


def describe_held_out(model: Model) -> HeldOut:
    rows = model.held_out
    result = stage_result(rows, CASCADE)
    chart = Chart("Precision against recall", share_axis("Recall"), share_axis("Precision"))
    chart.lines("first-stage", [precision_curve(rows, "first_stage_probability").rows()])
    chart.lines("cascade", [precision_curve(rows, "probability").rows()])
    chosen = (result.metrics.attacker_recall, result.metrics.attacker_precision)
    chart.dots("chosen", [chosen], f"At the threshold: recall {chosen[0]:.0%}, precision {chosen[1]:.0%}")
    bots = rows.filter(label=1)["bot"].n_unique()
    return HeldOut(rows.height, bots, result, chart, _calibration(rows))


def precision_curve(held_out: pl.DataFrame, score: str) -> pl.DataFrame:
    """`recall, precision` as the threshold falls. Accounts with one score are flagged together."""
    scores = held_out[score].to_numpy()
    flagged, found = count_flagged(held_out["label"].to_numpy() == 1, scores, np.unique(scores)[::-1])
    curve = pl.DataFrame({"recall": found / max(1, found[-1]), "precision": found / flagged})
    step = (pl.col("recall") * _CURVE_STEPS).ceil()
    return curve.filter(step.is_first_distinct() | step.is_last_distinct())


def calibration_bins(held_out: pl.DataFrame) -> pl.DataFrame:
    bin_number = pl.lit(pl.Series(_BIN_EDGES)).search_sorted(pl.col("probability").cast(pl.Float64))
    bins = held_out.group_by(bin=bin_number).agg(
        predicted=pl.mean("probability"),
        observed=pl.mean("label"),
        accounts=pl.len(),
        trials=pl.n_unique("bot"),
    )
    return bins.sort("bin").drop("bin")


def _calibration(held_out: pl.DataFrame) -> Chart:
    chart = Chart("Calibration", share_axis("Predicted probability"), share_axis("Share of attackers"))
    chart.lines("guide", [[(0, 0), (1, 1)]])
    for predicted, observed, accounts, trials in calibration_bins(held_out).rows():
        low, high = wilson_interval(observed, float(trials))
        hint = f"{count(accounts, 'account')}: {predicted:.1%} predicted, {observed:.1%} observed"
        chart.lines("cascade interval", [[(predicted, low), (predicted, high)]], hint)
        chart.dots("cascade large", [(predicted, observed)], hint)
    return chart


def describe_repeats(model: Model | None, evaluation: Evaluation | None) -> Repeats | None:
    if evaluation:
        repeats = evaluation.repeats
    elif model and model.held_out["fold"].n_unique() > 1:
        repeats = metrics_by_fold(model.held_out)
    else:
        return None
    drawn = repeats.filter(pl.col("model").is_in(list(_STYLES)))
    drawn = drawn.with_columns(pl.col("repeat").rank("dense")).sort("repeat")
    number = drawn["repeat"].n_unique()
    lowest = drawn.select(pl.min_horizontal(*_FIGURES).min()).item()
    y = round_axis(max(0, lowest - 0.02), 1, spell="{:.2f}".format)
    shown = range(1, number + 1, -(-number // _MOST_REPEAT_TICKS))
    x = Axis(1, number, [Tick(repeat, str(repeat)) for repeat in shown], "Repeat" if evaluation else "Fold")
    charts = [_figure_chart(drawn, figure, x, y) for figure in _FIGURES] if number > 1 else []
    summary = evaluation.summary().to_dicts() if evaluation else []
    return Repeats(
        evaluation, number, drawn.select(pl.mean("attackers").round().cast(int)).item(), charts, summary
    )


def _figure_chart(repeats: pl.DataFrame, figure: str, x: Axis, y: Axis) -> Chart:
    chart = Chart(_FIGURES[figure], x, y)
    chart.lines("guide", [[(tick.at, y.low), (tick.at, y.high)] for tick in x.ticks])
    for stage, style in _STYLES.items():
        points = repeats.filter(model=stage).select("repeat", figure).rows()
        chart.area(f"{style} faint", [(x.low, y.low), *points, (x.high, y.low)])
        chart.lines(style, [points])
        chart.dots(style, points)
    return chart
