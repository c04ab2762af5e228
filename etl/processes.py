"""Worker processes that are safe to start from a notebook, or from a script with no `__main__` guard.

`multiprocessing` either forks, which is unsafe beside threads, or runs the user's script again. These are
fresh interpreters that import only what a task needs, and end when their input does.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from gtx.etl.errors import GtxError

Result = TypeVar("Result")

# Workers pass large buffers between threads. These settings reuse them, in place of new pages for each.
_ENVIRONMENT = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "OPENBLAS_NUM_THREADS": "1",
}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ProcessPool(ThreadPoolExecutor):
    """Each thread hands its task to an idle process, and waits."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._workers = [_start_worker() for _ in range(workers)]
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        return super().submit(self._run, pickle.dumps((fn, args, kwargs)))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Running tasks are abandoned."""
        for worker in self._workers:
            worker.kill()
        super().shutdown(cancel_futures=True)
        for worker in self._workers:
            with suppress(BrokenPipeError):
                worker.communicate()

    def _run(self, task: bytes) -> Any:
        worker = self._idle.get()
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(task)
            worker.stdin.flush()
            result, error = pickle.load(worker.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise GtxError(
                "A worker process died, most likely out of memory. Rerun: finished work is kept."
            ) from None
        finally:
            self._idle.put(worker)
        if error:
            raise error
        return result


def _start_worker() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=_ENVIRONMENT | os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        start_new_session=True,  # Ctrl-C is for the parent, which then ends its workers
    )


def serve() -> None:
    results, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError, BrokenPipeError):
        while True:
            task, args, kwargs = pickle.load(sys.stdin.buffer)
            try:
                results.write(pickle.dumps((task(*args, **kwargs), None)))
            except Exception as error:
                results.write(pickle.dumps((None, error)))
            results.flush()
    os._exit(0)
