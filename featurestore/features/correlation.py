"""The paper's selection step: which features repeat others, and which carry the label.

Correlations are Spearman's, of ranks, because a few extreme accounts would decide Pearson's.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gtx.etl.errors import InputError


@dataclass(frozen=True)
class Correlations:
    """`features` has a row for each, the most telling first. `matrix` has every pair's correlation."""

    features: pl.DataFrame
    matrix: pl.DataFrame
    accounts: int
    labelled: int
    attackers: int


def correlate(rows: pl.DataFrame, labels: pl.DataFrame | None, threshold: float) -> Correlations:
    """A feature is redundant if it correlates by `threshold` with a more telling one that is kept."""
    if not 0 < threshold <= 1:
        raise InputError(f"--threshold {threshold} is not a correlation. Give one above 0 and at most 1.")
    if rows.height < 3:
        raise InputError(f"{rows.height} accounts are too few for correlations. Build a snapshot with more.")
    names = rows.drop("address").columns
    between = _correlations(rows.select(pl.col(names).rank()))
    scores = pl.DataFrame({"feature": names})
    labelled = attackers = 0
    order = list(range(len(names)))
    if labels is not None:
        known = rows.join(labels.select("address", "label"), on="address", maintain_order="left")
        labelled, attackers = known.height, int(known["label"].sum())
        if not 0 < attackers < labelled:
            raise InputError(
                f"The labels mark {attackers:,} attackers and {labelled - attackers:,} normal accounts in "
                "the snapshot. Give --labels with some of each."
            )
        ranks = known.select(pl.col(names).rank(), "label")
        areas = _areas_under_roc(ranks, attackers)
        with_label = _correlations(ranks)[-1, :-1]  # ranking two values would only scale them
        scores = scores.with_columns(label_correlation=with_label, auc=areas)
        order = np.argsort(-abs(areas - 0.5), kind="stable").tolist()
    return Correlations(
        scores[order].hstack(_verdicts(names, between, order, threshold)).fill_nan(None),
        pl.DataFrame({"feature": names}).hstack(pl.DataFrame(between, names, orient="row")).fill_nan(None),
        rows.height,
        labelled,
        attackers,
    )


def _correlations(columns: pl.DataFrame) -> NDArray[np.float64]:
    """NaN for a column that is constant."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.corrcoef(columns.to_numpy(), rowvar=False))


def _areas_under_roc(ranks: pl.DataFrame, attackers: int) -> NDArray[np.float64]:
    """The chance that an attacker has a higher value than a normal account, with ties as a half."""
    mean_ranks = ranks.filter(label=1).drop("label").mean().row(0)
    return np.asarray((np.array(mean_ranks, float) - (attackers + 1) / 2) / (ranks.height - attackers))


def _verdicts(
    names: list[str], between: NDArray[np.float64], order: list[int], threshold: float
) -> pl.DataFrame:
    kept: list[int] = []
    verdicts: list[tuple[str, str | None, float | None]] = []
    for feature in order:
        if np.isnan(between[feature, feature]):
            verdicts.append(("constant", None, None))
            continue
        closest = max(kept, key=lambda other: abs(between[feature, other]), default=None)
        # Identical ranks can correlate a rounding error short of 1.
        if closest is not None and abs(between[feature, closest]) >= threshold - 1e-12:
            verdicts.append(("redundant", names[closest], float(between[feature, closest])))
        else:
            kept.append(feature)
            verdicts.append(("keep", None, None))
    schema = {"verdict": pl.String, "repeats": pl.String, "repeats_correlation": pl.Float64}
    return pl.DataFrame(verdicts, schema, orient="row")
