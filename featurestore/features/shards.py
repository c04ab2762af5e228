"""Share a build among a cluster's workers, by account."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from pathlib import Path

from gtx.etl.disk import replacing, unique_suffix
from gtx.etl.runtime.progress import progress
from gtx.etl.runtime.tasks import open_runner
from gtx.etl.store import StoreReader

from ..db import scans
from ..db.workspace import workspace, write_parquet
from . import engine
from .definitions import FeatureDefinition

# Every shard reads all of the blocks, so there are no more shards than keep the workers busy and in memory.
_TRANSACTIONS_PER_SHARD = 50_000_000
_PREFIXES = 1 << 16


@dataclass(frozen=True)
class Shard:
    reader: StoreReader
    definition: FeatureDefinition
    plan: engine.Plan
    path: Path
    memory_limit: int | None


def write_shard(shard: Shard) -> None:
    with workspace(shard.memory_limit) as database, replacing(shard.path) as temporary:
        query = engine.compute(database, shard.reader, shard.definition, shard.plan).rows
        write_parquet(database, query, temporary)


def write_on_cluster(
    reader: StoreReader,
    definition: FeatureDefinition,
    plan: engine.Plan,
    path: Path,
    scheduler: str,
    memory_limit: int | None,
) -> None:
    prefix = f".{unique_suffix()}"
    try:
        with open_runner(reader.store, scheduler) as runner:
            shares = max(runner.workers, ceil(plan.transactions / _TRANSACTIONS_PER_SHARD))
            unleased = replace(reader, lease=None)  # this process holds the files, for the workers too
            shards = [
                Shard(unleased, definition, share, path.with_name(f"{prefix}.{number}.tmp"), memory_limit)
                for number, share in enumerate(_split(plan, shares))
            ]
            with progress("Computing features", len(shards), "shards") as advance:
                for _ in runner.map(write_shard, shards):
                    advance(1)
        with workspace(memory_limit) as database:
            write_parquet(database, scans.scan_files([shard.path for shard in shards]), path)
    finally:
        for written in path.parent.glob(f"*{prefix}.*"):
            written.unlink(missing_ok=True)


def _split(plan: engine.Plan, shares: int) -> Iterator[engine.Plan]:
    """By the addresses' first two bytes, so that the shards' rows are in order one after another."""
    for low, high in pairwise(number * _PREFIXES // shares for number in range(shares + 1)):
        inside = f"address BETWEEN unhex('{low:04x}') AND unhex('{high - 1:04x}{'ff' * 18}')"
        sql = {**plan.sql, "stored_addresses": f"FROM ({plan.sql['stored_addresses']}) WHERE {inside}"}
        yield replace(plan, sql=sql, transactions=plan.transactions // shares)
