"""Trace stored blocks, or only some of their transactions."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile

from ...blockset import BlockSet
from ...datasets.inner_transfers import Call
from ...errors import SourceError
from ...runtime.progress import progress
from ...runtime.runner import open_threads
from ...store import Store, StoreReader
from ...store.manifest import Manifest
from ..trace_store import Place, add_traces, traced_places, untraced_blocks
from .client import Node
from .tracers import Calls, Hashes, trace

_THREADS = 8
# Blocks are traced in order, so this many failures in a row mean that the node lacks those beyond them too.
_MOST_FAILURES_IN_A_ROW = 16
_SAVE_EVERY_SECONDS = 3.0


def trace_blocks(store: Store, node: Node, blocks: BlockSet) -> SourceError | None:
    """Trace those of `blocks` that are stored and lack traces. Returns the last failure, if there is one."""
    with store.read() as reader:
        due = untraced_blocks(reader.manifest, blocks)
        return _trace(
            store, node, reader.manifest, _stored_hashes(reader, due), len(due), is_whole_block=True
        )


def untraced_transactions(store: Store, hashes: Mapping[Place, str]) -> dict[Place, str]:
    with store.read() as reader:
        known = traced_places(store, reader.manifest, BlockSet.of(block for block, _ in hashes))
    return {place: each for place, each in hashes.items() if place not in known}


def trace_transactions(store: Store, node: Node, hashes: Mapping[Place, str]) -> SourceError | None:
    """A node can lack its oldest traces or its newest, so after a failure the other end is tried too."""
    for newest_first in (True, False):
        by_block: dict[int, dict[int, str]] = defaultdict(dict)
        for (block, index), each in sorted(
            untraced_transactions(store, hashes).items(), reverse=newest_first
        ):
            by_block[block][index] = each
        failure = _trace(store, node, store.manifest(), by_block.items(), len(by_block), is_whole_block=False)
        if not failure or len(by_block) <= _MOST_FAILURES_IN_A_ROW:
            break
    return failure


def _stored_hashes(reader: StoreReader, blocks: BlockSet) -> Iterator[tuple[int, Hashes]]:
    columns = ["block_number", "transaction_index", "transaction_hash", "from_address"]
    for part in reversed(reader.manifest.parts_with("transactions", blocks)):
        by_block: dict[int, dict[int, str]] = {block: {} for block in part.blocks & blocks}
        rows = reader.store.load(part, "transactions", columns).to_pydict().values()
        for block, index, each, sender in zip(*rows, strict=True):
            if block in by_block and any(
                sender
            ):  # nodes do not trace Polygon's state syncs, which nobody sends
                by_block[block][index] = f"0x{each.hex()}"
        yield from reversed(by_block.items())


def _trace(
    store: Store,
    node: Node,
    seen: Manifest,
    jobs: Iterable[tuple[int, Hashes]],
    total: int,
    is_whole_block: bool,
) -> SourceError | None:
    def attempt(job: tuple[int, Hashes]) -> tuple[int, Calls | SourceError]:
        block, hashes = job
        try:
            return block, trace(node, block, hashes, is_whole_block) if hashes else {}
        except SourceError as error:
            return block, error

    def save() -> None:
        traces: dict[Place, list[Call]] = {
            (block, index): each for block, calls in unsaved.items() for index, each in calls.items()
        }
        add_traces(store, traces, seen, BlockSet.of(unsaved) if is_whole_block else None)
        unsaved.clear()

    unsaved: dict[int, Calls] = {}
    failure, failures_in_a_row, saved_at = None, 0, time.monotonic()
    with open_threads(_THREADS) as runner, progress("Tracing", total, "blocks") as advance:
        try:
            due = takewhile(lambda _: failures_in_a_row < _MOST_FAILURES_IN_A_ROW, jobs)
            for block, calls in runner.map(attempt, due):
                advance(1)
                if isinstance(calls, SourceError):
                    failure, failures_in_a_row = calls, failures_in_a_row + 1
                    continue
                unsaved[block], failures_in_a_row = calls, 0 if calls else failures_in_a_row
                if time.monotonic() - saved_at >= _SAVE_EVERY_SECONDS:
                    save()
                    saved_at = time.monotonic()
        finally:
            save()
    return failure
