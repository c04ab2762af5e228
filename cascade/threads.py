"""Use several cores, with results that do not depend on how many there are."""

import os
from collections.abc import Callable, Iterable

import numpy as np
from threadpoolctl import threadpool_limits

from gtx.etl.runtime.runner import open_threads

_THREADS = min(os.process_cpu_count() or 1, 8)  # each holds a kernel matrix
_BATCH_ROWS = 2048


def map_on_threads[Item, Result](task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with threadpool_limits(1), open_threads(_THREADS) as runner:
        results = dict(runner.map(lambda numbered: (numbered[0], task(numbered[1])), enumerate(items)))
    return [results[number] for number in range(len(results))]


def in_batches(compute: Callable[[slice], np.ndarray], rows: int) -> np.ndarray:
    """Compute a result for each row, a bounded number of rows at a time."""
    if rows <= _BATCH_ROWS:
        return compute(slice(rows))
    batches = (slice(start, start + _BATCH_ROWS) for start in range(0, rows, _BATCH_ROWS))
    return np.concatenate(map_on_threads(compute, batches))
