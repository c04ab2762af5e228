"""Download many blocks at once, and deliver them in order."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from multiprocessing.pool import AsyncResult, ThreadPool

from ...errors import SourceError
from ...runtime.interrupts import ctrl_c_deferred
from ...runtime.progress import Advance
from .client import Node
from .whole import BLOCK, BLOCK_RECEIPTS, RECEIPT, Batch, Wanted, get_batch

_MOST_FAILURES_IN_A_ROW = 200
_RECEIPTS_IN_A_SMALL_BLOCK = 16
_TICK_SECONDS = 0.25


def download(
    node: Node, blocks: Iterable[int], advance: Advance = lambda _: None, wanted: Wanted | None = None
) -> Iterator[Batch]:
    """Yield batches, and empty ones while waiting, so that the caller can keep time.

    This pool's threads are daemons, so Ctrl-C does not wait for a stalled request.
    """
    numbers = iter(blocks)
    under_way: deque[AsyncResult[Batch]] = deque()

    def start_more() -> None:
        while len(under_way) < node.flow.in_flight and (some := [*islice(numbers, _batch_blocks(node))]):
            under_way.append(pool.apply_async(get_batch, (node, some, advance, wanted)))

    with ThreadPool(node.flow.most_in_flight) as pool:
        start_more()
        while under_way:
            with ctrl_c_deferred():
                under_way[0].wait(_TICK_SECONDS)
                batch = under_way.popleft().get() if under_way[0].ready() else Batch()
            start_more()
            yield batch
            node.failures_in_a_row = 0 if batch.whole else node.failures_in_a_row + len(batch.failures)
            if node.failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
                raise SourceError(
                    f"{node.host} failed {node.failures_in_a_row} blocks in a row, so it has probably pruned "
                    "them or is still syncing. Ask for other blocks, or give another --rpc."
                )


def _batch_blocks(node: Node) -> int:
    if BLOCK_RECEIPTS in node.lacks:
        return max(1, node.flow.batch_size(RECEIPT) // _RECEIPTS_IN_A_SMALL_BLOCK)
    return min(node.flow.batch_size(BLOCK), node.flow.batch_size(BLOCK_RECEIPTS))
