"""Run independent tasks here, or the same tasks on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from gtx.etl.store import Store

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class Runner:
    """Tasks stage files and return small records; only the caller commits, so one may safely run twice."""

    executor: Executor | None
    workers: int  # the most tasks that run at once
    is_remote: bool = False

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield results as they finish. An item is drawn only when a worker is free for it."""
        if self.executor is None:
            yield from map(task, items)
            return
        waiting = iter(items)
        running: set[Future[Result]] = set()
        while True:
            running |= {self.executor.submit(task, i) for i in islice(waiting, self.workers - len(running))}
            if not running:
                return
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for future in sorted(done, key=lambda future: future.cancelled() or bool(future.exception())):
                yield future.result()


@contextmanager
def open_runner(store: Store, scheduler: str | None = None, *, threads: int = 1) -> Iterator[Runner]:
    """A runner on the cluster at `scheduler`, or else on `threads` threads of this process."""
    if scheduler:
        from gtx.etl.cluster import connect_to_cluster

        with connect_to_cluster(store, scheduler) as (executor, workers):
            yield Runner(executor, workers, is_remote=True)
    elif threads == 1:
        yield Runner(None, 1)
    else:
        pool = ThreadPoolExecutor(threads)
        try:
            yield Runner(pool, threads)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
