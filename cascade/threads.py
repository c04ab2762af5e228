"""Use several cores, with results that do not depend on how many there are."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from gtx.etl.ctrl_c import ctrl_c_deferred

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADS = min(os.cpu_count() or 1, 8)  # each holds a kernel matrix
_BATCH_ROWS = 2048


def map_on_threads(task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    pool = ThreadPoolExecutor(_THREADS)
    finished: SimpleQueue[Future[Result]] = SimpleQueue()  # written in C, so Ctrl-C cannot break it
    with threadpool_limits(1):
        try:
            with ctrl_c_deferred():
                futures = [pool.submit(task, item) for item in items]
                for future in futures:
                    future.add_done_callback(finished.put)
                pool.shutdown(wait=False)
            for _ in futures:
                finished.get()
        except KeyboardInterrupt:
            pool.shutdown(wait=False, cancel_futures=True)
            raise
    return [future.result() for future in futures]


def in_batches(compute: Callable[[slice], np.ndarray], rows: int) -> np.ndarray:
    """Compute a result for each row, a bounded number of rows at a time."""
    if rows <= _BATCH_ROWS:
        return compute(slice(rows))
    batches = (slice(start, start + _BATCH_ROWS) for start in range(0, rows, _BATCH_ROWS))
    return np.concatenate(map_on_threads(compute, batches))
