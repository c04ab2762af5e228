"""`gtx features`: build snapshots, and read from them."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gtx.etl.errors import InputError
from gtx.etl.store import Store, StoreLike, StoreReader
from gtx.etl.wording import count
from gtx.featurestore.features.definitions import DEFAULT_SET, DEFAULT_WINDOW, FeatureDefinition, define
from gtx.featurestore.features.moments import Moment, MomentLike, digits_as_time, parse_lookback, parse_moment
from gtx.featurestore.snapshots.records import Snapshot, find_snapshot, list_snapshots, remove_snapshots

if TYPE_CHECKING:
    import polars as pl

    from gtx.etl.blockset import BlockSet
    from gtx.etl.durations import LengthLike
    from gtx.etl.sources.files.tables.addresses import AddressesLike
    from gtx.etl.sources.files.tables.table import FileLike
    from gtx.featurestore.features.correlation import Correlations
    from gtx.featurestore.snapshots.lookup import FeatureLookup

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BuiltFeatures:
    snapshot: Snapshot
    is_new: bool  # false where the store already had it
    gaps: BlockSet  # blocks within the time asked for that the store does not cover
    cut_off: Sequence[str]  # addresses that have no row, because their fetch did not finish
    too_short: Sequence[str]  # addresses that have no row, because they lack many of the blocks


@dataclass(frozen=True)
class FeatureList:
    snapshots: pl.DataFrame  # newest first
    features: pl.DataFrame


def build_features(
    *,
    set: str = DEFAULT_SET,
    as_of: MomentLike | None = None,
    lookback: LengthLike | None = None,
    window: LengthLike = DEFAULT_WINDOW,
    addresses: AddressesLike | None = None,
    sql: FileLike | Iterable[FileLike] = (),
    memory_limit: str | None = None,
    scheduler: str | None = None,
    store: StoreLike = None,
) -> BuiltFeatures:
    """Write a snapshot of features, or find that the store has it. Either way it becomes the newest."""
    from gtx.featurestore.features.cohort import notices, snapshot_cohort
    from gtx.featurestore.features.engine import Resources
    from gtx.featurestore.snapshots.build import Job, build_snapshot

    length = None if lookback is None else parse_lookback(lookback)
    resources = Resources(_bytes(memory_limit), scheduler)
    with Store(store).read() as reader:
        definition = _define(reader, set, window, sql)
        cohort = snapshot_cohort(reader, _listed(addresses), _as_of(reader, as_of), length)
        for notice in notices(reader, cohort):
            log.warning(notice)
        snapshot, is_new = build_snapshot(Job(reader, definition, cohort, resources))
    if snapshot.idle_accounts == snapshot.accounts:
        log.warning(
            f"No account has a transaction in blocks {snapshot.blocks}. Check --as-of and --lookback: "
            "a bare number is a block, and a date is written 2023-07-13."
        )
    elif snapshot.idle_accounts:
        idle = count(snapshot.idle_accounts, "account has", "accounts have")
        log.warning(f"{idle} no transaction in these blocks, so only zeros.")
    return BuiltFeatures(snapshot, is_new, cohort.gaps, cohort.cut_off, cohort.too_short)


def list_features(*, snapshot: str | None = None, store: StoreLike = None) -> FeatureList:
    """The snapshots, and the features of one: by default the newest, or else those of the default set."""
    import polars as pl

    from gtx.etl.durations import spell_seconds

    snapshots = list_snapshots(store)
    definition = find_snapshot(store, snapshot).definition if snapshots or snapshot else define()
    rows = [
        (
            *(each.name, each.definition.set, spell_seconds(each.definition.window_seconds), each.population),
            *(each.accounts, len(each.definition.columns), each.blocks.first, each.as_of_block, each.span),
            *(each.bytes_on_disk, each.built_at.replace(microsecond=0, tzinfo=None)),
        )
        for each in snapshots
    ]
    texts = dict.fromkeys(("snapshot", "set", "window", "population"), pl.String())
    numbers = dict.fromkeys(
        ("accounts", "features", "first_block", "as_of_block", "blocks", "bytes"), pl.Int64()
    )
    columns = [(column.name, column.unit, column.description) for column in definition.columns]
    return FeatureList(
        pl.DataFrame(rows, pl.Schema({**texts, **numbers, "built_at": pl.Datetime("us")}), orient="row"),
        pl.DataFrame(columns, ["feature", "unit", "description"], orient="row"),
    )


def show_features(address: str, *, snapshot: str | None = None, store: StoreLike = None) -> pl.DataFrame:
    """One account: a row for each feature, with its value, unit and meaning."""
    from gtx.featurestore.snapshots.lookup import describe_account

    return describe_account(find_snapshot(store, snapshot), address)


def open_features(*, snapshot: str | None = None, store: StoreLike = None) -> FeatureLookup:
    """Hold a snapshot in memory. Its `row(address)` then gives an account's features at once."""
    from gtx.featurestore.snapshots.lookup import FeatureLookup

    return FeatureLookup(find_snapshot(store, snapshot))


def export_features(
    rows: FileLike | pl.DataFrame | None = None,
    *,
    snapshot: str | None = None,
    set: str | None = None,
    lookback: LengthLike | None = None,
    window: LengthLike | None = None,
    sql: FileLike | Iterable[FileLike] = (),
    memory_limit: str | None = None,
    store: StoreLike = None,
) -> pl.DataFrame:
    """A snapshot's table, or for `rows` of `address, as_of`, each row's features as of its own moment.

    Those are defined as in `snapshot` where one is named, and otherwise by `set`, `window` and `sql`.
    """
    defines = set is not None or window is not None or bool(sql)
    if rows is None:
        if defines or lookback:
            raise InputError(
                "--set, --window, --sql and --lookback shape a training set, so give a file of "
                "address,as_of. For a snapshot with them, run `gtx features build` first."
            )
        return find_snapshot(store, snapshot).read()
    from gtx.featurestore.features.training_set import training_set

    if snapshot and defines:
        raise InputError(
            "--snapshot already defines the features. Leave it out, or --set, --window and --sql."
        )
    if snapshot:
        definition = find_snapshot(store, snapshot).definition
    else:
        with Store(store).read() as reader:
            definition = _define(reader, set or DEFAULT_SET, window or DEFAULT_WINDOW, sql)
    length = None if lookback is None else parse_lookback(lookback)
    return training_set(Store(store), rows, definition, length, _bytes(memory_limit))


def correlate_features(
    *,
    labels: FileLike | pl.DataFrame | None = None,
    threshold: float = 0.9,
    snapshot: str | None = None,
    store: StoreLike = None,
) -> Correlations:
    """Which features repeat others, and which carry the label. Labels default to the store's."""
    from gtx.etl.sources.files.tables.labels import read_labels
    from gtx.featurestore.features.correlation import correlate

    found = find_snapshot(store, snapshot)
    if labels is not None:
        return correlate(found.read(), read_labels(labels), threshold)
    from gtx.featurestore.labels.accounts import labels_as_of

    stored = labels_as_of(store, found.blocks)
    return correlate(found.read(), stored if stored.height else None, threshold)


def remove_features(*snapshots: str, store: StoreLike = None) -> list[str]:
    """Delete snapshots by name, or by the start of it. Models that were trained on them still score."""
    return remove_snapshots(store, list(snapshots))


def _define(
    reader: StoreReader, set: str, window: LengthLike, sql: FileLike | Iterable[FileLike]
) -> FeatureDefinition:
    if not (files := [sql] if isinstance(sql, str | os.PathLike) else list(sql)):
        return define(set, window)
    from gtx.featurestore.features.custom import load_own_features

    return define(set, window, tuple(load_own_features(reader, file) for file in files))


def _as_of(reader: StoreReader, given: MomentLike | None) -> Moment | None:
    # Only histories reach over so many years that both readings of 20180301 can be meant.
    if isinstance(given, str) and (time := digits_as_time(given)) and reader.manifest.parts_with("histories"):
        raise InputError(
            f"--as-of {given} could be a block or a date. Write {int(given):_} or {time.isoformat()}."
        )
    return None if given is None else parse_moment(given)


def _bytes(memory_limit: str | None) -> int | None:
    from gtx.featurestore.db.workspace import parse_memory_limit

    return None if memory_limit is None else parse_memory_limit(memory_limit)


def _listed(addresses: AddressesLike | None) -> list[str] | None:
    if addresses is None:
        return None
    from gtx.etl.sources.files.tables.addresses import read_addresses

    return read_addresses(addresses)
