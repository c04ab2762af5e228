"""Download many blocks at once, and deliver them in order."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from multiprocessing.pool import AsyncResult, ThreadPool

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import SourceError
from gtx.etl.node.client import Node
from gtx.etl.node.flow import MOST_IN_FLIGHT
from gtx.etl.node.whole import BLOCK, BLOCK_RECEIPTS, RECEIPT, Batch, Wanted, get_batch

_MOST_FAILURES_IN_A_ROW = 200
_RECEIPTS_IN_A_SMALL_BLOCK = 16


def download(node: Node, blocks: BlockSet, wanted: Wanted | None = None) -> Iterator[Batch]:
    """Yield a batch at least every second, if need be an empty one, so that the caller can keep time.

    Threads are enough: reading sockets and writing Parquet, about half of the work, need no interpreter.
    This pool's threads are daemons, so Ctrl-C does not wait for a stalled request.
    """
    numbers, failures_in_a_row = iter(blocks), 0
    under_way: deque[AsyncResult[Batch]] = deque()
    with ThreadPool(MOST_IN_FLIGHT) as pool:
        while True:
            while len(under_way) < node.flow.in_flight and (some := [*islice(numbers, _batch_blocks(node))]):
                under_way.append(pool.apply_async(get_batch, (node, some, wanted)))
            if not under_way:
                return
            under_way[0].wait(1)
            batch = under_way.popleft().get() if under_way[0].ready() else Batch()
            yield batch
            failures_in_a_row = 0 if batch.done else failures_in_a_row + len(batch.failures)
            if failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
                raise SourceError(
                    f"{node.host} failed {failures_in_a_row} blocks in a row, so it has probably pruned them "
                    "or is still syncing. Ask for other blocks, or give another --rpc."
                )


def _batch_blocks(node: Node) -> int:
    if BLOCK_RECEIPTS in node.lacks:
        return max(1, node.flow.batch_size(RECEIPT) // _RECEIPTS_IN_A_SMALL_BLOCK)
    return min(node.flow.batch_size(BLOCK), node.flow.batch_size(BLOCK_RECEIPTS))
