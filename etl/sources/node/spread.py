"""Spread a download over local processes or a cluster."""

import math
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice, takewhile

from ...blockset import BlockSet
from ...disk import unique_suffix
from ...errors import SourceError
from ...runtime.progress import Advance
from ...runtime.runner import Runner
from ...store import Store
from .client import Node
from .download import download
from .flow import MOST_IN_FLIGHT
from .outcome import Staged
from .workers import processes_pay_off

_FIRST_TASK_BLOCKS = 512
_TASK_SECONDS = 3.0


def stage_blocks(
    store: Store, node: Node, blocks: BlockSet, advance: Advance, runner: Runner | None = None
) -> Generator[Staged, None, None]:
    """Download and stage blocks wherever that is quickest."""
    dealer = _Dealer(blocks)
    if runner and (runner.is_remote or processes_pay_off(blocks, node.rate)):
        yield from dealer.deal(runner, _task(store, node, runner), advance)
    if dealer.count:
        from .staging import stage

        yield from stage(store, download(node, dealer.left(), advance))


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
        from .staging import stage

        node, total, deadline = _node_of(self), Staged(), time.monotonic() + _TASK_SECONDS

        def gives_up() -> bool:
            return self.gives_up_if_throttled and node.flow.was_throttled

        batches = download(node, takewhile(lambda _: time.monotonic() < deadline, blocks))
        try:
            for staged in stage(self.store, takewhile(lambda _: not gives_up(), batches)):
                total.parts += staged.parts
                total.failures |= staged.failures
        except SourceError as error:
            total.stopped_by = error
        if gives_up():
            node.close()  # so that the requests under way stop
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
    if task.gives_up_if_throttled:
        node.flow.start_boldly()
    node.flow.pace(1)  # the process that deals the tasks has just had an answer
    node.flow.answered_at = time.monotonic()
    return node


class _Dealer:
    """Deals out ranges of about the size that a task has lately managed, and again what one left undone."""

    def __init__(self, blocks: BlockSet) -> None:
        self._undealt, self._returned, self.count = iter(blocks), BlockSet(), len(blocks)
        self._size, self._is_over = _FIRST_TASK_BLOCKS, False

    def left(self) -> Iterator[int]:
        return chain(self._returned, self._undealt)

    def deal(self, runner: Runner, task: _Task, advance: Advance) -> Iterator[Staged]:
        while self.count and not self._is_over:
            for dealt, staged, gave_up in runner.map(task, self._ranges(runner)):
                advance(len(tried := staged.tried))
                undone = dealt - tried
                self._returned, self.count = self._returned | undone, self.count + len(undone)
                self._size = max(1, len(tried)) if undone else max(self._size, 2 * len(dealt))
                self._is_over |= gave_up
                yield staged
                if staged.stopped_by:
                    raise staged.stopped_by

    def _ranges(self, runner: Runner) -> Iterator[BlockSet]:
        # Requests run dry between tasks, so local workers, which are equally fast, get as few as can be.
        workers = runner.workers
        evenly = math.ceil(self.count / workers / (2 if runner.is_remote else 1))
        while self.count and not self._is_over:
            to_end_together = max(_FIRST_TASK_BLOCKS, self.count // workers)
            piece = BlockSet.of(islice(self.left(), min(self._size, evenly, to_end_together)))
            self._returned, self.count = self._returned - piece, self.count - len(piece)
            yield piece
