"""The processes that parse a node's replies: one interpreter parses less than a local node can send."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...blockset import LAST_POSSIBLE_BLOCK, BlockSet
from ...errors import InputError
from ...ranges import BlocksLike, parse_blocks
from ...runtime.processes import ProcessPool, usable_cores
from ...runtime.runner import Runner
from ...runtime.tasks import open_runner
from ...store import Store

_MOST_PROCESSES = 3  # together they stay under 1 GB
_FEWEST_BLOCKS, _SLOWEST_RATE = 200, 200
_PRELOAD = ["gtx.etl.sources.node.spread", "gtx.etl.sources.node.staging", "pyarrow.parquet", "xxhash"]


def processes_pay_off(blocks: BlockSet, rate: float | None) -> bool:
    return len(blocks) >= _FEWEST_BLOCKS and (rate is None or rate >= _SLOWEST_RATE)


@contextmanager
def open_workers(
    store: Store, ranges: BlocksLike, rate: float | None, scheduler: str | None
) -> Iterator[Runner | None]:
    """Open this before the node: local workers then do their imports while the caller does its own."""
    if scheduler:
        with open_runner(store, scheduler) as cluster:
            yield cluster
    elif processes_pay_off(_at_most(ranges), rate):
        workers = min(usable_cores(), _MOST_PROCESSES)
        with ProcessPool(workers, _PRELOAD) as pool:
            yield Runner(pool, workers)
    else:
        yield None


def _at_most(ranges: BlocksLike) -> BlockSet:
    try:
        return parse_blocks(ranges, head=lambda: LAST_POSSIBLE_BLOCK)
    except InputError:  # it is raised again if it holds for the real head
        return BlockSet.between()
