"""`gtx cascade score`."""

import logging
import secrets
from functools import partial
from itertools import pairwise

import polars as pl

from gtx.api.cascade.labelled import TableLike, read_own_features
from gtx.api.cascade.models import ModelLike, find_model, open_model, provenance_of
from gtx.api.cascade.online_features import OnlineFeatures, online_features
from gtx.api.cascade.provenance import describe_snapshot
from gtx.api.saving import unless_read_only
from gtx.api.sources import Sources
from gtx.cascade.calibration import check_precision
from gtx.cascade.model import Model, load_model
from gtx.cascade.registry import model_in_use
from gtx.etl.disk import checksum_of
from gtx.etl.errors import InputError
from gtx.etl.runtime.progress import progress
from gtx.etl.runtime.tasks import open_runner
from gtx.etl.sources.files.tables.addresses import AddressesLike, read_addresses
from gtx.etl.store import Store, StoreLike
from gtx.etl.wording import count
from gtx.featurestore.checks.accounts import known_labels
from gtx.featurestore.checks.evidence import standings
from gtx.featurestore.forks import fork_sides
from gtx.featurestore.lineage import Lineage, labels_digest
from gtx.featurestore.scores import INPUTS_HASH, earlier_scores, save_scores
from gtx.featurestore.snapshots.records import Snapshot, find_snapshot

log = logging.getLogger(__name__)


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
    check_precision(precision)
    checksum = "" if isinstance(model, Model) else checksum_of(find_model(store, model))
    model = open_model(store, model, precision)
    if addresses is not None:
        source = Sources(rpc, etherscan_url, rate=rate)
        listed = read_addresses(addresses)
        return score_through(
            store, model, listed, online_features(store, provenance_of(model), listed, source)
        )
    labels = labels_digest(store.manifest())
    if features is None:
        found = find_snapshot(store, snapshot)
        snapshot, scores = found.name, _score_snapshot(store, model, checksum, found, scheduler)
    else:
        scores = model.score(read_own_features(features, snapshot)[0])
        scores = scores.with_columns(pl.lit(None, pl.UInt64).alias(INPUTS_HASH))
        if provenance := model.provenance:
            log.warning(
                "A table does not say how it was built. These scores hold only for features built with "
                f"`{provenance.definition.as_options()}` over about {count(provenance.span, 'block')}."
            )
    scores = _with_verdicts(store, model, scores, None).hstack(scores.select(INPUTS_HASH))
    scores = scores.sort("probability", "address", descending=[True, False], nulls_last=True)
    with unless_read_only(store, "these scores"):
        save_scores(store, scores, Lineage(checksum, labels, snapshot))
    return scores.drop(INPUTS_HASH)


def probabilities(store: Store, addresses: list[str]) -> pl.DataFrame | None:
    """The rows of `score(addresses=...)`, from stored histories only and with no warning.

    None if the store has no model in use that can score addresses.
    """
    model = load_model(in_use) if (in_use := model_in_use(store.root)) else None
    if model is None or model.provenance is None:
        return None
    return score_through(store, model, addresses, online_features(store, model.provenance, addresses, None))


def score_through(store: Store, model: Model, addresses: list[str], online: OnlineFeatures) -> pl.DataFrame:
    """Each address gets the mean over its senders, weighted by their calls. So one bot taints no router."""
    scores = model.score(online.features).hstack(online.features.select("first_block", "last_block"))
    by_sender = online.senders.join(scores, left_on="sender", right_on="address", maintain_order="left")
    answers = by_sender.group_by("address").agg(
        pl.min("first_block"),
        pl.max("last_block"),
        probability=(pl.col("probability") * pl.col("calls") / pl.col("calls").sum()).sum(),
        via=pl.first("sender"),
    )
    rows = pl.DataFrame({"address": addresses}).join(answers, on="address", how="left", maintain_order="left")
    rows = rows.with_columns(
        is_attacker=pl.col("probability") >= model.classifier.threshold,
        via=pl.when(pl.col("via") != pl.col("address")).then("via"),
    )
    return _with_verdicts(store, model, rows, addresses).hstack(
        rows.select("first_block", "last_block", "via")
    )


def _score_snapshot(
    store: Store, model: Model, checksum: str, snapshot: Snapshot, scheduler: str | None
) -> pl.DataFrame:
    provenance_of(model).require_fit(describe_snapshot(store, snapshot))
    provenance_of(model).warn_of_forks(fork_sides(store, snapshot.blocks))
    log.info(f"Scoring the snapshot {snapshot.name}, which sees blocks {snapshot.blocks}.")
    tasks = snapshot.accounts // _ACCOUNTS_PER_TASK + 1
    bounds = [*(f"0x{task * 16**8 // tasks:08x}" for task in range(tasks)), "0y"]
    earlier = earlier_scores(store)
    tasks_of = pl.Series(bounds[1:]).search_sorted(earlier.drop_in_place("address"), side="right")
    shares = earlier.with_columns(task=tasks_of).partition_by("task", include_key=False, as_dict=True)
    ranges = [(each, shares.get((task,), earlier.clear())) for task, each in enumerate(pairwise(bounds))]
    # A model that has no file has no checksum, and so shares scores with no other.
    seed = int(checksum, 16) if checksum else secrets.randbits(64)
    parts = []
    with (
        open_runner(store.root, scheduler) as runner,
        progress("Scoring", snapshot.accounts, "accounts") as advance,
    ):
        for part in runner.map(partial(_score_range, model, seed, snapshot), ranges):
            parts.append(part)
            advance(part.height)
    return pl.concat(parts)


def _score_range(
    model: Model, seed: int, snapshot: Snapshot, task: tuple[tuple[str, str], pl.DataFrame]
) -> pl.DataFrame:
    """A score depends only on the model and the account's features, so one with the same inputs is kept."""
    (low, high), earlier = task
    rows = snapshot.read((pl.col("address") >= low) & (pl.col("address") < high))
    keys = rows.select("address", rows[sorted(rows.columns)].hash_rows(seed).alias(INPUTS_HASH))
    scores = keys.join(earlier, on=INPUTS_HASH, how="left", maintain_order="left")
    lacking = scores["probability"].is_null().arg_true()
    probabilities = scores["probability"].scatter(lacking, model.score(rows[lacking])["probability"])
    return keys.with_columns(probabilities, is_attacker=probabilities >= model.classifier.threshold)


def _with_verdicts(
    store: Store, model: Model, scores: pl.DataFrame, addresses: list[str] | None
) -> pl.DataFrame:
    """Add what the store and the model know of each account. `addresses` only narrows what is read."""
    found = [(address, each.verdict) for address, each in standings(store, addresses).items()]
    standing = pl.DataFrame(found, {"address": pl.String, "standing": pl.String}, orient="row")
    for known in (model.accounts, known_labels(store, addresses), standing):
        scores = scores.join(known, on="address", how="left", maintain_order="left")

    # The user's label comes first, and one that the sandwich rule derived comes last.
    of_user, of_model = pl.when(pl.col("source") == "user").then("label"), pl.col("known_label")
    label = pl.coalesce(
        (of_user, "label", of_model) if model.labels_are_derived else (of_user, of_model, "label")
    )
    in_order = {
        "proven": pl.col("standing") == "proven",
        "labelled": label == 1,
        "linked": pl.col("standing") == "linked",
        "suspected": pl.col("is_attacker"),
        "unknown": pl.col("probability").is_null(),
        "normal": pl.lit(True),
    }
    return scores.select(
        "address",
        "probability",
        "is_attacker",
        known_label=label,
        used_in_training=pl.col("used_in_training").fill_null(False),
        verdict=pl.coalesce(pl.when(applies).then(pl.lit(verdict)) for verdict, applies in in_order.items()),
    )
