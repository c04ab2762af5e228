"""Share a download among local processes or a cluster: one interpreter parses less than a node can send.

Modules that are slow to import are imported where they are used, so that only the workers pay for them.
"""

import math
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING

from ...blockset import BlockSet
from ...disk import unique_suffix
from ...errors import SourceError
from ...runtime.processes import ProcessPool, usable_cores
from ...runtime.progress import Advance
from ...runtime.runner import Runner
from ...runtime.tasks import open_runner
from ...store import Store
from ...store.manifest import blocks_of
from ..block_fetch import Staged
from .limits import MOST_IN_FLIGHT

if TYPE_CHECKING:
    from .client import Node

_TAG = "node"
_MOST_PROCESSES = 3  # together they stay under 1 GB
_FEWEST_BLOCKS, _SLOWEST_RATE = 200, 200  # that repay starting processes
_SHORT_TASK_BLOCKS, _LONG_TASK_BLOCKS, _TASK_SECONDS = 512, 10_000, 3.0


@contextmanager
def open_workers(
    store: Store, blocks: int, rate: float | None, scheduler: str | None
) -> Iterator[Runner | None]:
    """Open this before the node: local workers then do their imports while the caller does its own."""
    if scheduler:
        with open_runner(store.root, scheduler) as cluster:
            yield cluster
    elif blocks >= _FEWEST_BLOCKS and (rate is None or rate >= _SLOWEST_RATE):
        workers = min(usable_cores(), _MOST_PROCESSES)
        with ProcessPool(workers, [f"{__package__}.download", __name__, "pyarrow.parquet", "xxhash"]) as pool:
            yield Runner(pool, workers)
    else:
        yield None


def stage_blocks(
    store: Store, node: Node, blocks: BlockSet, advance: Advance, runner: Runner | None
) -> Generator[Staged]:
    """Download and stage blocks on the workers, and here if they are not worth it."""
    if runner and (runner.is_remote or len(blocks) >= _FEWEST_BLOCKS):
        blocks = yield from _stage_on_workers(store, node, blocks, advance, runner)
    if blocks:
        from .download import download

        yield from (rows.stage(store, _TAG) for rows in download(node, blocks, advance))


def _stage_on_workers(
    store: Store, node: Node, left: BlockSet, advance: Advance, runner: Runner
) -> Generator[Staged, None, BlockSet]:
    """Returns the blocks left once the node limits the rate: a single process keeps to a limit best."""
    from .client import RateLimited

    rate = node.rate and node.rate / runner.workers
    task = _Task(store, node.url, node.chain_id, rate, runner.workers, runner.is_remote, unique_suffix())
    is_limited = False

    def ranges() -> Iterator[BlockSet]:
        """No request is in flight between tasks, so there are few. They shorten so as to end together."""
        nonlocal left
        shortest = min(_SHORT_TASK_BLOCKS, math.ceil(len(left) / runner.workers / (1 + runner.is_remote)))
        while left and not is_limited:
            piece = next(left.chunks(min(max(shortest, len(left) // runner.workers), _LONG_TASK_BLOCKS)))
            left -= piece
            yield piece

    while left and not is_limited:
        for piece, staged, error in runner.map(task, ranges()):
            tried = blocks_of(staged.parts) | BlockSet.of(staged.failures)
            left |= piece - tried
            advance(len(tried))
            yield staged
            if isinstance(error, RateLimited) and not runner.is_remote:
                is_limited = True
                node.throttle.pause(error.retry_after)
            elif error:
                raise error
    return left


@dataclass(frozen=True)
class _Task:
    """Stages as much of a range as it can start within a few seconds, so that a kill loses little."""

    store: Store = field(compare=False)
    url: str = field(repr=False)  # Dask logs a failed task
    chain_id: int
    rate: float | None
    workers: int
    is_remote: bool
    fetch_id: str

    def __call__(self, blocks: BlockSet) -> tuple[BlockSet, Staged, SourceError | None]:
        from .download import download

        node, total, deadline = _node_of(self), Staged(), time.monotonic() + _TASK_SECONDS
        try:
            for rows in download(node, takewhile(lambda _: time.monotonic() < deadline, blocks)):
                staged = rows.stage(self.store, _TAG)
                total.parts += staged.parts
                total.failures |= staged.failures
        except SourceError as error:
            return blocks, total, error
        return blocks, total, None


@lru_cache(maxsize=2)
def _node_of(task: _Task) -> Node:
    """A worker keeps its connections, and what it has learnt of the node, from one task to the next."""
    from .client import Node

    node = Node(task.url, task.rate, MOST_IN_FLIGHT // (1 if task.is_remote else max(2, task.workers)))
    node.chain_id = task.chain_id
    node.answered_at = time.monotonic()  # the process that started the fetch has just had an answer
    if not task.is_remote:
        node.patience_seconds = 0
    return node
