"""Spread a download over processes, or over a cluster: one interpreter parses less than a node can send."""

import math
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile

from gtx.etl.blockset import BlockSet
from gtx.etl.disk import unique_suffix
from gtx.etl.errors import SourceError
from gtx.etl.node.client import Node
from gtx.etl.node.download import download
from gtx.etl.node.flow import MOST_IN_FLIGHT
from gtx.etl.node.outcome import Staged
from gtx.etl.processes import usable_cores
from gtx.etl.progress import Advance
from gtx.etl.store import Store
from gtx.etl.tasks import Runner, open_runner

_MOST_PROCESSES = 4  # together they stay under 1 GB
_FEWEST_BLOCKS_FOR_PROCESSES = 200
_SLOWEST_RATE_FOR_PROCESSES = 200
_FIRST_TASK_BLOCKS = 256
_TASK_SECONDS = 3.0


def stage_blocks(
    store: Store, node: Node, blocks: BlockSet, advance: Advance, cluster: Runner | None = None
) -> Generator[Staged, None, None]:
    """Download and stage blocks wherever that is quickest."""
    if cluster:
        yield from _Dealer(blocks).deal(cluster, _task(store, node, cluster), advance)
        return
    if len(blocks) >= _FEWEST_BLOCKS_FOR_PROCESSES and node.flow.rate >= _SLOWEST_RATE_FOR_PROCESSES:
        dealer = _Dealer(blocks)
        with open_runner(store, processes=min(usable_cores(), _MOST_PROCESSES)) as runner:
            yield from dealer.deal(runner, _task(store, node, runner), advance)
        blocks = dealer.left
    if blocks:
        from gtx.etl.node.staging import stage

        yield from stage(store, download(node, blocks), advance)


@dataclass(frozen=True)
class _Task:
    """Stages as much of a range as it can start within a few seconds, so that little is ever at stake."""

    store: Store = field(compare=False)
    url: str = field(repr=False)  # Dask logs a failed task
    rate: float | None
    most_in_flight: int
    gives_up_if_throttled: bool  # where the node sets the pace, one process keeps it best
    fetch_id: str

    def __call__(self, blocks: BlockSet) -> tuple[BlockSet, Staged, bool]:
        from gtx.etl.node.staging import stage

        node, total, deadline = _node_of(self), Staged(), time.monotonic() + _TASK_SECONDS

        def gives_up() -> bool:
            return self.gives_up_if_throttled and node.flow.was_throttled

        batches = download(node, takewhile(lambda _: time.monotonic() < deadline, blocks))
        try:
            for staged in stage(self.store, takewhile(lambda _: not gives_up(), batches), lambda _: None):
                total.parts += staged.parts
                total.failures |= staged.failures
        except SourceError as error:
            total.stopped_by = error
        return blocks, total, gives_up()


def _task(store: Store, node: Node, runner: Runner) -> _Task:
    """Each running task gets an equal share of the rate."""
    rate = node.rate and node.rate / runner.workers
    in_flight = MOST_IN_FLIGHT if runner.is_remote else MOST_IN_FLIGHT // max(2, runner.workers)
    return _Task(store, node.url, rate, in_flight, not runner.is_remote, unique_suffix())


@lru_cache(maxsize=2)
def _node_of(task: _Task) -> Node:
    """A worker keeps its connections, and what it has learnt of the node, from one task to the next."""
    node = Node(task.url, task.rate, task.most_in_flight)
    node.flow.answered_at = node.flow.take_turn(1)  # it has just answered the process that deals the tasks
    return node


@dataclass
class _Dealer:
    left: BlockSet
    size: int = _FIRST_TASK_BLOCKS
    is_over: bool = False

    def deal(self, runner: Runner, task: _Task, advance: Advance) -> Iterator[Staged]:
        while self.left and not self.is_over:
            for dealt, staged, gave_up in runner.map(task, self._ranges(runner.workers)):
                advance(len(tried := staged.tried))
                self.left |= dealt - tried
                self.size = max(1, len(tried)) if dealt - tried else 2 * max(len(dealt), self.size // 2)
                self.is_over |= gave_up
                yield staged
                if staged.stopped_by:
                    raise staged.stopped_by

    def _ranges(self, workers: int) -> Iterator[BlockSet]:
        evenly = math.ceil(len(self.left) / workers / 2)
        while self.left and not self.is_over:
            piece = next(self.left.chunks(min(self.size, evenly)))
            self.left -= piece
            yield piece
