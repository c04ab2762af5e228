"""Turn downloaded blocks into staged parts, here or on a cluster's workers."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import SourceError
from gtx.etl.manifest import BLOCKS, Part
from gtx.etl.node.client import Node
from gtx.etl.node.download import download
from gtx.etl.node.rows import Tables
from gtx.etl.node.whole import Batch
from gtx.etl.progress import Advance
from gtx.etl.store import Store
from gtx.etl.tasks import Runner

UNLINKED = "it does not link to its neighbour"

_TAG = "node"
_PART_BYTES = 48 << 20  # in memory
_PART_SECONDS = 3.0
_MOST_BLOCKS_IN_A_TASK = 1000
_TASK_SECONDS = 20  # under --rate


@dataclass
class Staged:
    parts: list[Part] = field(default_factory=list)
    failures: dict[int, str] = field(default_factory=dict)
    stopped_by: SourceError | None = None


def stage_here(store: Store, node: Node, blocks: BlockSet, advance: Advance) -> Iterator[Staged]:
    """Yield a part whenever enough has arrived or a few seconds have passed, and before stopping."""
    held, size, since = Batch(), 0, time.monotonic()
    try:
        for batch in download(node, blocks):
            advance(len(batch.done) + len(batch.failures))
            held.extend(batch)
            size += sum(rows.get_total_buffer_size() for tables in batch.tables for rows in tables.values())
            if size >= _PART_BYTES or time.monotonic() - since >= _PART_SECONDS:
                full, held, size, since = held, Batch(), 0, time.monotonic()
                yield _stage(store, full)
    except (SourceError, KeyboardInterrupt):
        yield _stage(store, held)
        raise
    yield _stage(store, held)


def stage_on_cluster(
    store: Store, node: Node, blocks: BlockSet, advance: Advance, runner: Runner
) -> Iterator[Staged]:
    """Run `stage_here` on ranges of blocks. Each running task gets an equal share of the rate."""
    task = _Task(store, node.url, node.rate and node.rate / runner.workers)
    size = min(_MOST_BLOCKS_IN_A_TASK, len(blocks) / runner.workers / 4)
    if task.rate:
        size = min(size, task.rate * _TASK_SECONDS / 2)
    for staged in runner.map(task, blocks.chunks(max(1, round(size)))):
        advance(sum(len(part.blocks) for part in staged.parts) + len(staged.failures))
        yield staged
        if staged.stopped_by:
            raise staged.stopped_by


@dataclass
class _Task:
    store: Store
    url: str = field(repr=False)  # Dask logs a failed task
    rate: float | None

    def __call__(self, blocks: BlockSet) -> Staged:
        total = Staged()
        try:
            with Node(self.url, self.rate) as node:
                node.flow.answered_at = node.flow.take_turn(1)  # the task before this one has just called
                for staged in stage_here(self.store, node, blocks, lambda _: None):
                    total.parts += staged.parts
                    total.failures |= staged.failures
        except SourceError as error:
            total.stopped_by = error
        return total


def _stage(store: Store, batch: Batch) -> Staged:
    if not batch.done:
        return Staged(failures=batch.failures)
    tables = batch.joined()
    if unlinked := _unlinked(tables["blocks"]):
        tables = _without(tables, unlinked)
    kept = BlockSet.of(batch.done) - unlinked
    parts = [store.stage(BLOCKS, _TAG, kept, tables)] if kept else []
    return Staged(parts, batch.failures | dict.fromkeys(unlinked, UNLINKED))


def _unlinked(headers: pa.Table) -> BlockSet:
    """Both sides of each broken link, since either may be the wrong one."""
    numbers, hashes, parents = (
        headers[name].to_pylist() for name in ("block_number", "block_hash", "parent_hash")
    )
    hash_of = dict(zip(numbers, hashes, strict=True))
    return BlockSet(
        (number - 1, number)
        for number, parent in zip(numbers, parents, strict=True)
        if hash_of.get(number - 1, parent) != parent
    )


def _without(tables: Tables, blocks: BlockSet) -> Tables:
    unwanted = pc.field("block_number").isin(list(blocks))
    return {name: rows.filter(~unwanted) for name, rows in tables.items()}
