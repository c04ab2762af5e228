"""The accounts that the rule has caught, the user has labelled or the model suspects."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from gtx.cascade.model import Model
from gtx.etl.errors import StoreError
from gtx.etl.store import Store
from gtx.featurestore.scores import scores_path

MOST_PER_VERDICT = 100
VERDICTS = ("proven", "labelled", "suspected")

_SCORES = {
    "address": pl.String,
    "probability": pl.Float64,
    "used_in_training": pl.Boolean,
    "verdict": pl.String,
}
_ATTACKERS = {"address": pl.String, "bot_id": pl.String, "attacks": pl.Int64}


@dataclass(frozen=True)
class Suspects:
    rows: list[dict[str, Any]]  # address, verdict, probability, used_in_training, attacks, bot_id
    totals: dict[str, int]  # by verdict, also of those that are not listed
    scored: int  # 0 before `gtx cascade score`


def describe_suspects(store: Store, model: Model | None, attackers: pl.DataFrame | None) -> Suspects | None:
    scores, scored = _stored_scores(store) if scores_path(store).exists() else (_held_out_scores(model), 0)
    proven = pl.DataFrame(schema=_ATTACKERS) if attackers is None else attackers
    is_listed = pl.col("verdict").is_in(VERDICTS) | pl.col("address").is_in(proven["address"].implode())
    rows = (
        scores.filter(is_listed)
        .collect()
        .join(proven, "address", "full", coalesce=True)
        .with_columns(verdict=pl.when(pl.col("attacks") > 0).then(pl.lit("proven")).otherwise("verdict"))
        .sort("probability", "attacks", "address", descending=[True, True, False], nulls_last=True)
    )
    if not rows.height:
        return None
    # The busiest attackers are listed even where the model ranks them low.
    weight = pl.coalesce("attacks", "probability", 0)
    leading = rows.filter(weight.rank("ordinal", descending=True).over("verdict") <= MOST_PER_VERDICT)
    totals = dict(rows["verdict"].value_counts().rows())
    return Suspects(leading.to_dicts(), {name: totals[name] for name in VERDICTS if name in totals}, scored)


def _stored_scores(store: Store) -> tuple[pl.LazyFrame, int]:
    try:
        scores = pl.read_parquet(scores_path(store), columns=list(_SCORES), glob=False)
    except pl.exceptions.PolarsError:
        raise StoreError(f"{scores_path(store)} is damaged. Run `gtx cascade score` again.") from None
    return scores.lazy(), scores.height


def _held_out_scores(model: Model | None) -> pl.LazyFrame:
    """Before `gtx cascade score`, the answers that training kept of its test stand in."""
    if model is None:
        return pl.LazyFrame(schema=_SCORES)
    verdict = (
        pl.when(pl.col("label") == 1).then(pl.lit("labelled")).when("is_attacker").then(pl.lit("suspected"))
    )
    return model.held_out.lazy().select("address", "probability", used_in_training=False, verdict=verdict)
