"""Build a snapshot, unless the store already has it."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from gtx.etl.blockset import BlockSet
from gtx.etl.disk import checksum_of, replacing, unique_suffix
from gtx.etl.store import StoreReader
from gtx.etl.store.manifest import blocks_of
from gtx.etl.wording import count

from ..db import scans
from ..db.workspace import Database, workspace, write_parquet
from ..features import engine
from ..features.definitions import FeatureDefinition, digest_of
from ..features.increments import plan_increment
from ..features.scope import Scope
from .records import (
    Snapshot,
    data_version,
    folder_of,
    list_snapshots,
    make_newest,
    save_snapshot,
)

_ABANDONED_AFTER_SECONDS = 86_400


@dataclass(frozen=True)
class Job:
    reader: StoreReader
    definition: FeatureDefinition
    scope: Scope
    memory_limit: int | None = None
    scheduler: str | None = None

    def data_digest(self, blocks: BlockSet) -> str:
        """Changes whenever the rows of finalized blocks may have: a source replaced or completed them."""
        manifest = self.reader.manifest
        # A user's SQL also sees other accounts' histories, and logs.
        parts = manifest.parts if self.definition.own else []
        visible = sorted(part.name for part in parts if part.overlaps(blocks))
        whole = manifest.covered() & blocks
        history_rows = self._count_history_rows(blocks - whole)
        return digest_of(manifest.blocks_dropped_at, whole.ranges, history_rows, visible)

    def _count_history_rows(self, blocks: BlockSet) -> int:
        parts = self.reader.manifest.parts_with("histories", blocks)
        if not blocks_of(parts) - blocks:
            return sum(part.files["histories"].rows for part in parts)
        with workspace() as database:
            query = f"SELECT count(*) FROM ({scans.stored_transactions(self.reader, blocks)})"
            return int(database.execute(query).fetchall()[0][0])


class _Written(NamedTuple):
    accounts: int
    idle_accounts: int


def build_snapshot(job: Job) -> tuple[Snapshot, bool]:
    """The snapshot, now the store's newest, and whether it is new."""
    scope = job.scope
    alike = [
        snapshot
        for snapshot in list_snapshots(job.reader.store)
        if (snapshot.definition.digest, snapshot.population_digest)
        == (job.definition.digest, scope.population_digest)
        and snapshot.path.exists()
    ]
    twins = [each for each in alike if (each.blocks, each.as_of_block) == (scope.blocks, scope.as_of_block)]
    snapshot = next((twin for twin in twins if twin.data_digest == job.data_digest(scope.blocks)), None)
    snapshot, version = snapshot or _compute(job, alike, twins), data_version(job.reader.manifest)
    if snapshot.data_version != version:
        save_snapshot(snapshot := msgspec.structs.replace(snapshot, data_version=version))
    make_newest(snapshot)
    return snapshot, all(snapshot.name != twin.name for twin in twins)


def idle_notice(snapshot: Snapshot) -> str | None:
    """A warning where accounts have no transaction in the blocks, as after a mistaken `--as-of`."""
    idle = snapshot.idle_accounts
    if idle == snapshot.accounts:
        return (
            f"No account has a transaction in blocks {snapshot.blocks}. Check --as-of and --lookback: "
            "a bare number is a block, and a date is written 2023-07-13."
        )
    if idle:
        return f"{count(idle, 'account has', 'accounts have')} no transaction in these blocks, so only zeros."
    return None


def _compute(job: Job, alike: list[Snapshot], twins: list[Snapshot]) -> Snapshot:
    snapshot = _record(job, differs_by_data=bool(twins))
    _delete_abandoned(snapshot.path.parent)
    unchanged = [each for each in alike if each.data_digest == job.data_digest(each.blocks)]
    with _scratch_file(snapshot.path) as rows, _scratch_file(snapshot.path) as totals:
        written = _write_rows(job, unchanged, rows, totals)
        if twin := next((twin for twin in twins if _equal_rows(job, twin.path, rows)), None):
            snapshot = msgspec.structs.replace(twin, data_digest=snapshot.data_digest)
        else:
            snapshot = msgspec.structs.replace(snapshot, checksum=checksum_of(rows), **written._asdict())
            with replacing(snapshot.path) as temporary:
                rows.replace(temporary)
        if totals.exists():
            for superseded in alike:
                superseded.totals_path.unlink(missing_ok=True)
            with replacing(snapshot.totals_path) as temporary:
                totals.replace(temporary)
    save_snapshot(snapshot)
    return snapshot


def _record(job: Job, *, differs_by_data: bool) -> Snapshot:
    definition, scope, data = job.definition, job.scope, job.data_digest(job.scope.blocks)
    variant = data if differs_by_data else ""
    digest = digest_of(definition.digest, scope.population_digest, scope.blocks.ranges, variant)
    name = f"{definition.set}_{scope.blocks.first}_to_{scope.as_of_block}_{digest[:8]}"
    return Snapshot(
        name=name,
        path=folder_of(job.reader.store) / f"{name}.parquet",
        definition=definition,
        blocks=scope.blocks,
        as_of_block=scope.as_of_block,
        accounts=0,
        idle_accounts=0,
        population=scope.population,
        population_digest=scope.population_digest,
        data_digest=data,
        data_version=data_version(job.reader.manifest),
        checksum="",
        built_at=datetime.now(UTC),
    )


def _write_rows(job: Job, unchanged: list[Snapshot], rows: Path, totals: Path) -> _Written:
    if not job.definition.own:
        return _write_set(job, unchanged, rows, totals)
    from ..features.custom import write_with_own_features

    with _scratch_file(rows) as built_in:
        written = _write_set(job, unchanged, built_in, totals)
        write_with_own_features(
            job.reader, job.definition, job.scope.blocks, built_in, rows, job.memory_limit
        )
    return written


def _write_set(job: Job, unchanged: list[Snapshot], rows: Path, totals: Path) -> _Written:
    """Write the built-in columns, and where a later build can continue from them, their totals."""
    reader, scope = job.reader, job.scope
    plan = engine.plan_for(reader, scope.blocks, scope.addresses)
    if job.scheduler:
        from ..features.shards import write_on_cluster

        write_on_cluster(reader, job.definition, plan, rows, job.scheduler, job.memory_limit)
        with workspace(job.memory_limit) as database:
            return _count_accounts(database, rows)
    # Distinct counts do not add up, so only the 13 can be continued.
    can_continue = job.definition.set == "paper"
    increment = plan_increment(reader, scope, unchanged) if can_continue else None
    saves_totals = can_continue and not increment
    if saves_totals:
        plan = replace(plan, tables=(*plan.tables, "account_totals"))
    with workspace(job.memory_limit) as database:
        computed = engine.compute(database, reader, job.definition, increment or plan)
        if saves_totals:
            kept = f"SELECT * EXCLUDE (account, first_gas) FROM ({computed.gather('account_totals')})"
            write_parquet(database, kept, totals)
        write_parquet(database, computed.rows, rows)
        return _count_accounts(database, rows)


def _count_accounts(database: Database, rows: Path) -> _Written:
    query = f"SELECT count(*), count(*) FILTER (tx_count = 0) FROM ({scans.scan_files([rows])})"
    return _Written(*database.execute(query).fetchall()[0])


def _equal_rows(job: Job, one: Path, other: Path) -> bool:
    with workspace(job.memory_limit) as database:
        pairs = f"({scans.scan_files([one])}) AS one POSITIONAL JOIN ({scans.scan_files([other])}) AS other"
        return not database.sql(f"SELECT 1 FROM {pairs} WHERE one IS DISTINCT FROM other LIMIT 1").fetchall()


def _delete_abandoned(folder: Path) -> None:
    """Clear away what a killed build left."""
    for path in folder.glob(".*.tmp"):
        with suppress(FileNotFoundError):  # a live build finished with it meanwhile
            if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                path.unlink()


@contextmanager
def _scratch_file(beside: Path) -> Iterator[Path]:
    beside.parent.mkdir(parents=True, exist_ok=True)
    path = beside.with_name(f".{unique_suffix()}.tmp")
    path.touch()  # so that a folder that cannot be written is reported before the work, with its remedy
    path.unlink()
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)
