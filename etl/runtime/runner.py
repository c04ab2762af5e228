"""Map a task over items on an executor, in a way that Ctrl-C cannot hang."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from queue import SimpleQueue
from threading import Thread

from .interrupts import ctrl_c_deferred


@dataclass
class Runner:
    """Tasks stage files and return small records; only the caller commits, so one may safely run twice."""

    executor: Executor | None
    workers: int  # the most tasks that run at once
    is_remote: bool = False

    def map[Item, Result](self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield results as they finish. An item is drawn only when a worker is free for it."""
        if self.executor is None:
            yield from map(task, items)
            return
        waiting, running = iter(items), 0
        finished: SimpleQueue[Future[Result]] = SimpleQueue()  # written in C, so Ctrl-C cannot break it
        while True:
            for item in islice(waiting, self.workers - running):
                with ctrl_c_deferred():
                    self.executor.submit(task, item).add_done_callback(finished.put)
                running += 1
            if not running:
                return
            done = [finished.get() for _ in range(max(1, finished.qsize()))]
            running -= len(done)
            with ctrl_c_deferred():  # results come before failures, so that finished work is kept
                done.sort(key=lambda future: future.cancelled() or bool(future.exception()))
            for future in done:
                with ctrl_c_deferred():
                    result = future.result()
                yield result


@contextmanager
def open_threads(threads: int) -> Iterator[Runner]:
    """Leaving it does not wait for the tasks that are still running."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield Runner(pool, threads)
    finally:
        with ctrl_c_deferred():
            pool.shutdown(wait=False, cancel_futures=True)


@ctrl_c_deferred()
def in_background[Result](work: Callable[[], Result]) -> Future[Result]:
    """On a daemon thread, so that a stalled request does not keep the program from ending."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future
