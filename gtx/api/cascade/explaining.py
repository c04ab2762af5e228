"""`gtx cascade explain`."""

from dataclasses import dataclass

import polars as pl

from gtx.api.cascade.models import ModelLike, open_model, provenance_of
from gtx.api.cascade.online_features import online_features
from gtx.api.cascade.scoring import score_through
from gtx.api.sources import Sources
from gtx.cascade.explanation import attended_neighbours, feature_effects, reasons
from gtx.etl.sources.files.tables.addresses import read_address
from gtx.etl.store import Store, StoreLike
from gtx.featurestore.checks.accounts import sandwiches_of


@dataclass(frozen=True)
class Explanation:
    """It begins with the account's row of `gtx.score`. With no history, only `sandwiches` can have rows."""

    address: str
    probability: float | None
    is_attacker: bool | None
    known_label: int | None
    used_in_training: bool
    verdict: str
    first_block: int | None
    last_block: int | None
    via: str | None  # a contract's main caller, whom `features` and `neighbours` then describe
    threshold: float
    uses_second_stage: bool
    reasons: list[str]  # for the model's opinion, the strongest first
    features: pl.DataFrame  # feature, value, typical_normal, typical_attacker, effect
    neighbours: pl.DataFrame  # address, label, first_stage_probability, distance, attention
    sandwiches: pl.DataFrame  # block_number, pool, front_hash, victims, profit_ether


def explain(
    address: str,
    *,
    model: ModelLike = None,
    rpc: str | None = None,
    etherscan_url: str | None = None,
    rate: float | None = None,
    store: StoreLike = None,
) -> Explanation:
    """Why an account scores as it does. Its history is fetched if the store lacks it and a source is set."""
    store, listed = Store(store), [read_address(address)]
    model = open_model(store, model)
    online = online_features(store, provenance_of(model), listed, Sources(rpc, etherscan_url, rate=rate))
    row = score_through(store, model, listed, online).row(0, named=True)
    account = online.features.filter(address=row["via"] or row["address"])
    return Explanation(
        **row,
        threshold=model.classifier.threshold,
        uses_second_stage=model.classifier.network is not None,
        reasons=reasons(model, account)["reasons"].item().to_list() if account.height else [],
        features=feature_effects(model, account) if account.height else pl.DataFrame(),
        neighbours=attended_neighbours(model, account) if account.height else pl.DataFrame(),
        sandwiches=sandwiches_of(store, row["address"]),
    )
