"""Download many blocks at once in this process."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, wait
from functools import partial
from itertools import islice

from ...blockset import BlockSet
from ...datasets import schema, to_parquet
from ...errors import SourceError
from ...runtime.interrupts import ctrl_c_deferred
from ...runtime.progress import Advance
from ...runtime.runner import in_background
from ..block_rows import BlockRows
from .blocks import BLOCK, BLOCK_RECEIPTS, RECEIPT, Wanted, get_blocks
from .client import Node

_MOST_FAILURES_IN_A_ROW = 200
_RECEIPTS_IN_A_SMALL_BLOCK = 16
_TICK_SECONDS, _PART_SECONDS = 0.25, 3.0
_PART_BYTES = 64 << 20  # in memory
_SAMPLES = 8


def download(
    node: Node, blocks: Iterable[int], advance: Advance = lambda _: None, wanted: Wanted | None = None
) -> Iterator[BlockRows]:
    """Yield what has arrived whenever it is enough or a few seconds have passed, and before stopping."""
    held, size, since = BlockRows(), 0, time.monotonic()
    try:
        for batch in _batches(node, iter(blocks), wanted):
            held.pieces += batch.pieces
            held.failures |= batch.failures
            advance(batch.count + len(batch.failures))
            size += sum(rows.get_total_buffer_size() for piece in batch.pieces for rows in piece.values())
            if size >= _PART_BYTES or time.monotonic() - since >= _PART_SECONDS:
                yield held
                held, size, since = BlockRows(), 0, time.monotonic()
    except SourceError, KeyboardInterrupt:
        yield held
        raise
    yield held


def estimate(node: Node, blocks: BlockSet) -> tuple[int, int, int]:
    """The calls, transactions and bytes on disk that a download would take, going by a few of its blocks."""
    if not blocks:
        return 0, 0, 0
    sample = get_blocks(node, (piece.first for piece in blocks.chunks(-(-len(blocks) // _SAMPLES))))
    sampled, tables = sample.linked()
    if not sampled:
        number, reason = min(sample.failures.items())
        raise SourceError(
            f"Block {number} from {node.host}: {reason}. Check --blocks, or give another --rpc."
        )
    size = sum(
        len(to_parquet(name, rows)) - len(to_parquet(name, schema(name).empty_table()))
        for name, rows in tables.items()
    )
    scale, transactions = len(blocks) / len(sampled), tables["transactions"]
    receipts = transactions if BLOCK_RECEIPTS in node.lacks else transactions["block_number"].unique()
    return round(len(blocks) + len(receipts) * scale), round(len(transactions) * scale), round(size * scale)


def _batches(node: Node, numbers: Iterator[int], wanted: Wanted | None) -> Iterator[BlockRows]:
    """Yield batches in order, and empty ones while waiting, so that the caller can keep time."""
    under_way: deque[Future[BlockRows]] = deque()

    def start_more() -> None:
        while len(under_way) < int(node.limits.in_flight) and (some := [*islice(numbers, _batch_size(node))]):
            under_way.append(in_background(partial(get_blocks, node, some, wanted)))

    start_more()
    while under_way:
        with ctrl_c_deferred():
            is_ready = wait([under_way[0]], _TICK_SECONDS).done
            batch = under_way.popleft().result() if is_ready else BlockRows()
        start_more()
        yield batch
        node.failed_in_a_row = 0 if batch.count else node.failed_in_a_row + len(batch.failures)
        if node.failed_in_a_row >= _MOST_FAILURES_IN_A_ROW:
            raise SourceError(
                f"{node.host} failed {node.failed_in_a_row} blocks in a row, so it has probably pruned "
                "them or is still syncing. Ask for other blocks, or give another --rpc."
            )


def _batch_size(node: Node) -> int:
    if BLOCK_RECEIPTS in node.lacks:
        return max(1, node.batch_size(RECEIPT) // _RECEIPTS_IN_A_SMALL_BLOCK)
    return min(node.batch_size(BLOCK), node.batch_size(BLOCK_RECEIPTS))
