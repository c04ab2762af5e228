"""`gtx cascade score`."""

from __future__ import annotations

import logging
import os
from functools import partial
from itertools import pairwise

import msgspec
import polars as pl

from gtx.api.labelled import TableLike, describe_snapshot, read_own_features
from gtx.api.online_features import OnlineFeatures, Source, online_features
from gtx.api.saving import unless_read_only
from gtx.cascade.calibration import check_precision
from gtx.cascade.model import Model, load_model
from gtx.cascade.provenance import Provenance
from gtx.cascade.registry import model_in_use
from gtx.etl.chains import chain_name
from gtx.etl.errors import InputError, StoreError
from gtx.etl.runtime.progress import progress
from gtx.etl.runtime.tasks import open_runner
from gtx.etl.sources.files.tables.addresses import AddressesLike, read_addresses
from gtx.etl.store import Store, StoreLike
from gtx.etl.wording import count
from gtx.featurestore.labels.evidence import known_labels
from gtx.featurestore.scores import save_scores
from gtx.featurestore.snapshots.records import Snapshot, find_snapshot

log = logging.getLogger(__name__)

ModelLike = Model | str | os.PathLike[str] | None

_ACCOUNTS_PER_TASK = 100_000


def score(
    *,
    addresses: AddressesLike | None = None,
    snapshot: str | None = None,
    features: TableLike | None = None,
    model: ModelLike = None,
    precision: float | None = None,
    rpc: str | None = None,
    etherscan_url: str | None = None,
    rate: float | None = None,
    scheduler: str | None = None,
    store: StoreLike = None,
) -> pl.DataFrame:
    """`address, probability, is_attacker, known_label, used_in_training, verdict`.

    All accounts of a snapshot or of a table of `features` come likeliest first, and become the `scores`
    view. `addresses` come in the order given, with `first_block`, `last_block` and, for a contract, `via`.
    """
    if addresses is not None and (snapshot is not None or features is not None):
        raise InputError("--addresses builds its own features. Leave out --snapshot and --features.")
    if scheduler and (addresses is not None or features is not None):
        raise InputError("--scheduler scores a snapshot. Leave it out, or --addresses and --features.")
    store = Store(store)
    model = open_model(store, model, precision)
    if addresses is not None:
        source = Source(rpc, etherscan_url, rate)
        listed = read_addresses(addresses)
        return score_through(
            store, model, listed, online_features(store, provenance_of(model), listed, source)
        )
    if features is None:
        scores = _score_snapshot(store, model, find_snapshot(store, snapshot), scheduler)
    else:
        scores = model.score(read_own_features(features, snapshot)[0])
        if provenance := model.provenance:
            log.warning(
                "A table does not say how it was built. These scores hold only for features built with "
                f"`{provenance.definition.as_options()}` over about {count(provenance.span, 'block')}."
            )
    scores = _with_verdicts(_with_labels(scores, model, known_labels(store)))
    scores = scores.sort("probability", "address", descending=[True, False], nulls_last=True)
    with unless_read_only(store, "these scores"):
        save_scores(store, scores)
    return scores


def score_through(store: Store, model: Model, addresses: list[str], online: OnlineFeatures) -> pl.DataFrame:
    """Each address gets the mean over its senders, weighted by their calls. So one bot taints no router."""
    labels = known_labels(store, list({*addresses, *online.senders["sender"]}))
    scores = model.score(online.features).hstack(online.features.select("first_block", "last_block"))
    by_sender = online.senders.join(
        _with_labels(scores, model, labels), left_on="sender", right_on="address", maintain_order="left"
    )

    def mean(column: str) -> pl.Expr:
        return (pl.col(column) * pl.col("calls") / pl.col("calls").sum()).sum()

    answers = by_sender.group_by("address").agg(
        pl.min("first_block"),
        pl.max("last_block"),
        probability=mean("probability"),
        has_proven_callers=(mean("is_proven") > 0.5),
        via=pl.first("sender"),
    )
    rows = pl.DataFrame({"address": addresses}).join(answers, on="address", how="left", maintain_order="left")
    rows = _with_labels(rows, model, labels).with_columns(
        pl.col("is_proven") | (pl.col("has_proven_callers") & pl.col("known_label").ne_missing(0)),
        is_attacker=pl.col("probability") >= model.classifier.threshold,
        via=pl.when(pl.col("via") != pl.col("address")).then("via"),
    )
    return _with_verdicts(rows).hstack(rows.select("first_block", "last_block", "via"))


def open_model(store: Store, model: ModelLike = None, precision: float | None = None) -> Model:
    """The given model or the store's, with its threshold moved if a precision is asked for."""
    check_precision(precision)
    if not isinstance(model, Model):
        if not (path := model or model_in_use(store.root)):
            raise StoreError(f"{store.root} has no model. Run `gtx cascade train`, or give --model FILE.")
        model = load_model(path)
    if provenance := model.provenance:
        if provenance.simulated:
            log.warning(
                "This model was trained on a simulated chain. Its scores say nothing of real accounts."
            )
        elif provenance.chain_id and store.manifest().chain_id not in (None, provenance.chain_id):
            log.warning(
                f"This model was trained on {chain_name(provenance.chain_id)}, and is untested on this chain."
            )
    if precision is None:
        return model
    model.classifier.calibration.require(precision)
    return msgspec.structs.replace(model, classifier=model.classifier.aiming_at(precision))


def provenance_of(model: Model) -> Provenance:
    if model.provenance is None:
        raise InputError(
            "The model was trained on a table, which does not say how its features are defined or over how "
            "many blocks, so gtx cannot build them. Score a table with the same columns by `gtx cascade "
            "score --features FILE`. For a model that scores addresses and snapshots, run `gtx features "
            "build` and `gtx cascade train --labels FILE`, without --features."
        )
    return model.provenance


def _score_snapshot(store: Store, model: Model, snapshot: Snapshot, scheduler: str | None) -> pl.DataFrame:
    provenance_of(model).require_fit(describe_snapshot(store, snapshot))
    log.info(f"Scoring the snapshot {snapshot.name}, which sees blocks {snapshot.blocks}.")
    tasks = snapshot.accounts // _ACCOUNTS_PER_TASK + 1
    bounds = [*(f"0x{task * 16**8 // tasks:08x}" for task in range(tasks)), "0y"]
    parts = []
    with (
        open_runner(store, scheduler) as runner,
        progress("Scoring", snapshot.accounts, "accounts") as advance,
    ):
        for part in runner.map(partial(_score_range, model, snapshot), pairwise(bounds)):
            parts.append(part)
            advance(part.height)
    return pl.concat(parts)


def _score_range(model: Model, snapshot: Snapshot, bounds: tuple[str, str]) -> pl.DataFrame:
    rows = snapshot.read((pl.col("address") >= bounds[0]) & (pl.col("address") < bounds[1]))
    return model.score(rows)


def _with_labels(scores: pl.DataFrame, model: Model, stored: pl.DataFrame) -> pl.DataFrame:
    """Add `known_label`, `used_in_training` and `is_proven`. A user's label wins over a derived one."""
    of_user = pl.when(pl.col("source") == "user").then("label")
    of_model = pl.col("known_label")
    in_order = (of_user, "label", of_model) if model.labels_are_derived else (of_user, of_model, "label")
    rows = scores.join(model.accounts, on="address", how="left", maintain_order="left")
    rows = rows.join(stored, on="address", how="left", maintain_order="left")
    rows = rows.with_columns(pl.col("used_in_training").fill_null(False), known_label=pl.coalesce(in_order))
    is_proven = pl.col("has_sandwich").fill_null(False) & (pl.col("known_label") == 1)
    return rows.with_columns(is_proven=is_proven).drop("label", "source", "has_sandwich")


def _with_verdicts(rows: pl.DataFrame) -> pl.DataFrame:
    verdict = (
        pl.when("is_proven")
        .then(pl.lit("proven"))
        .when(pl.col("known_label") == 1)
        .then(pl.lit("labelled"))
        .when("is_attacker")
        .then(pl.lit("suspected"))
        .when(pl.col("probability").is_null())
        .then(pl.lit("unknown"))
        .otherwise(pl.lit("normal"))
    )
    return rows.select(
        "address", "probability", "is_attacker", "known_label", "used_in_training", verdict=verdict
    )
