"""Build a snapshot, unless the store already has it."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from gtx.etl.blockset import BlockSet
from gtx.etl.checksums import DamagedFile
from gtx.etl.disk import checksum_of, replacing, unique_suffix
from gtx.etl.store import StoreReader
from gtx.etl.store.manifest import blocks_of

from ..db import scans
from ..db.workspace import workspace, write_parquet
from ..features.cohort import Cohort
from ..features.definitions import FeatureDefinition, digest_of
from ..features.engine import Batch, Resources, map_batches
from ..features.index import indexed_activity, update_index
from .records import Snapshot, changing_snapshots, folder_of, list_snapshots, make_newest, save_snapshot

_ROW_GROUP_ROWS = 32_768  # showing an account reads one row group
_MOST_CHANGE = 0.25  # of the blocks; beyond it, too little of another snapshot still holds


@dataclass(frozen=True)
class Job:
    reader: StoreReader
    definition: FeatureDefinition
    cohort: Cohort
    resources: Resources


def build_snapshot(job: Job) -> tuple[Snapshot, bool]:
    """The snapshot, now the store's newest, and whether it is new."""
    store, data = job.reader.store, _data_digest(job, job.cohort.blocks)
    with changing_snapshots(store):
        earlier = [each for each in list_snapshots(store) if _is_same_build(job, each)]
        found = next((each for each in earlier if each.data_digest == data), None)
        snapshot = found or _compute(job, data, earlier)
        snapshot = replace(snapshot, data_digest=data, data_version=job.reader.manifest.data_version)
        if snapshot != found:
            save_snapshot(snapshot)
        make_newest(snapshot)
    return snapshot, all(snapshot.name != each.name for each in earlier)


def _is_same_build(job: Job, snapshot: Snapshot) -> bool:
    has_same_blocks = (snapshot.blocks, snapshot.as_of_block) == (job.cohort.blocks, job.cohort.as_of_block)
    return has_same_blocks and _is_alike(job, snapshot)


def _is_alike(job: Job, snapshot: Snapshot) -> bool:
    """Whether it has the job's features and population, over whichever blocks."""
    wanted = (job.definition.digest, job.cohort.digest)
    return (snapshot.definition.digest, snapshot.population_digest) == wanted and _is_intact(snapshot)


def _is_intact(snapshot: Snapshot) -> bool:
    with suppress(DamagedFile):
        return bool(snapshot.intact_path())
    return False


def _data_digest(job: Job, blocks: BlockSet) -> str:
    """Changes whenever the rows of these blocks may have: a source replaced or completed them."""
    manifest = job.reader.manifest
    from_histories = blocks - manifest.covered()
    parts = manifest.parts_with("histories", from_histories)
    history_rows = sum(part.files["histories"].rows for part in parts)
    if blocks_of(parts) - from_histories:
        with workspace() as database:
            query = f"SELECT count(*) FROM ({scans.stored_transactions(job.reader, from_histories)})"
            [(history_rows,)] = database.execute(query).fetchall()
    # A user's SQL can also read logs and other tables.
    visible = sorted(part.name for part in manifest.parts if job.definition.own and part.overlaps(blocks))
    return digest_of(manifest.blocks_dropped_at, (manifest.covered() & blocks).ranges, history_rows, visible)


def _compute(job: Job, data: str, earlier: list[Snapshot]) -> Snapshot:
    """Write a new snapshot's file, unless an earlier build has the same rows."""
    definition, cohort, folder = job.definition, job.cohort, folder_of(job.reader.store)
    for leftover in (*folder.glob(".building-*"), folder / "totals"):  # of a killed build, and of format 1
        shutil.rmtree(leftover, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    with TemporaryDirectory(prefix=".building-", dir=folder, ignore_cleanup_errors=True) as scratch:
        rows = _write_rows(job, Path(scratch))
        if same := next((each for each in earlier if _have_equal_rows(job, each.path, rows)), None):
            return same
        digest = digest_of(definition.digest, cohort.digest, cohort.blocks.ranges, data if earlier else "")
        path = folder / f"{definition.set}_{cohort.blocks.first}_to_{cohort.as_of_block}_{digest[:8]}.parquet"
        with workspace(job.resources.memory_limit) as database:
            query = f"SELECT count(*), count(*) FILTER (tx_count = 0) FROM ({scans.scan_files([rows])})"
            [(accounts, idle_accounts)] = database.execute(query).fetchall()
        checksum = checksum_of(rows)
        with replacing(path) as temporary:
            rows.replace(temporary)
    return Snapshot(
        name=path.stem,
        path=path,
        definition=definition,
        blocks=cohort.blocks,
        as_of_block=cohort.as_of_block,
        accounts=accounts,
        idle_accounts=idle_accounts,
        population=cohort.population,
        population_digest=cohort.digest,
        data_digest=data,
        data_version=job.reader.manifest.data_version,
        checksum=checksum,
        built_at=datetime.now(UTC),
    )


def _write_rows(job: Job, scratch: Path) -> Path:
    reader, definition, memory_limit = job.reader, job.definition, job.resources.memory_limit
    update_index(reader.store, *job.resources)
    chosen = job.cohort.blocks if job.cohort.addresses is None else job.cohort.stretches()
    active, kept = _rows_to_keep(job) or (None, None)
    write = partial(_write_batch, scratch)
    batches = sorted(map_batches(write, reader, definition, chosen, job.resources, among=active))
    rows = scratch / "rows.parquet"
    if definition.own:
        from ..features.custom import write_with_own_features

        write_with_own_features(reader, definition, job.cohort.blocks, batches, rows, memory_limit)
    else:
        computed = scans.scan_files(batches)
        query = f"FROM ({computed}) UNION ALL {kept} ORDER BY address" if kept else computed
        with workspace(memory_limit) as database:
            write_parquet(database, query, rows, f"ROW_GROUP_SIZE {_ROW_GROUP_ROWS}")
    return rows


def _rows_to_keep(job: Job) -> tuple[str, str] | None:
    """A built-in feature depends only on an account's history, so most rows of a like snapshot still hold.

    Gives a SELECT of the addresses that are active in blocks which only one of the two sees, and one of that
    snapshot's rows for all others.
    """
    if job.definition.own or job.cohort.addresses is not None:
        return None
    blocks = job.cohort.blocks
    for other in list_snapshots(job.reader.store):
        changed = (blocks - other.blocks) | (other.blocks - blocks)
        is_near = 0 < len(changed) <= _MOST_CHANGE * len(blocks)
        if is_near and _is_alike(job, other) and other.data_digest == _data_digest(job, other.blocks):
            active = f"SELECT address FROM ({indexed_activity(job.reader, changed)})"
            return active, f"FROM ({scans.scan_files([other.path])}) ANTI JOIN ({active}) USING (address)"
    return None


def _write_batch(folder: Path, batch: Batch) -> Path:
    path = folder / f"{batch.number:09}_{unique_suffix()}.parquet"  # a cluster may run a task twice
    with batch.open() as database:
        write_parquet(database, batch.query, path, "COMPRESSION uncompressed")
    return path


def _have_equal_rows(job: Job, one: Path, other: Path) -> bool:
    """But for rounding, which varies with the order in which sums are taken."""
    differs = "".join(
        f' OR abs(one."{name}" - other."{name}") > 1e-9 * abs(one."{name}") + 1e-30'
        for name in job.definition.names
    )
    pairs = f"({scans.scan_files([one])}) AS one POSITIONAL JOIN ({scans.scan_files([other])}) AS other"
    with workspace(job.resources.memory_limit) as database:
        query = f"SELECT 1 FROM {pairs} WHERE one.address IS DISTINCT FROM other.address{differs} LIMIT 1"
        return not database.execute(query).fetchall()
