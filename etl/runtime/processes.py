"""Worker processes that are safe to start from a notebook, or from a script with no `__main__` guard.

`multiprocessing` either forks the user's process, which is unsafe beside its threads, or runs the user's
script again. Here one fresh interpreter imports what the tasks need, and then forks itself. A worker ends
when its connection does.
"""

import gc
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from typing import Any

from ..errors import GtxError

# Workers pass large buffers between threads. These settings reuse them, in place of new pages for each.
_ENVIRONMENT = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "OPENBLAS_NUM_THREADS": "1",
}


def usable_cores() -> int:
    return os.process_cpu_count() or 1


class ProcessPool(ThreadPoolExecutor):
    """Each thread hands its task to an idle process, and waits. Workers start by importing `preload`."""

    def __init__(self, workers: int, preload: list[str]) -> None:
        super().__init__(workers)
        self._connections, far_ends = zip(*(Pipe() for _ in range(workers)), strict=True)
        handles = [end.fileno() for end in far_ends]
        self._first = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({handles}, {preload})"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=handles,
            env=_ENVIRONMENT | os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is for this process, which then ends the whole group
        )
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        for connection, far_end in zip(self._connections, far_ends, strict=True):
            far_end.close()
            self._idle.put(connection)

    def submit[Result](self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        return super().submit(self._run, (fn, args, kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Running tasks are abandoned."""
        if self._first.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._first.pid, signal.SIGTERM)
            self._first.wait()
        super().shutdown(cancel_futures=True)
        for connection in self._connections:
            connection.close()

    def _run(self, task: object) -> Any:
        connection = self._idle.get()
        try:
            connection.send(task)
            result, error = connection.recv()
        except EOFError, OSError:
            raise GtxError(
                "A worker process died, most likely out of memory. Rerun: finished work is kept."
            ) from None
        finally:
            self._idle.put(connection)
        if error:
            raise error
        return result


def serve(handles: list[int], preload: list[str]) -> None:
    gc.set_threshold(100_000)  # imports and tasks make many objects, and hardly any cycles
    for module in preload:
        import_module(module)
    connections = [Connection(handle) for handle in handles]
    own = next((connection for connection in connections[1:] if os.fork() == 0), connections[0])
    del connections  # closes the others, so that a worker's death is seen
    signal.signal(signal.SIGTERM, _end)
    with suppress(EOFError, OSError):
        while True:
            task, args, kwargs = own.recv()
            try:
                outcome: tuple[object, Exception | None] = (task(*args, **kwargs), None)
            except Exception as error:
                outcome = (None, error)
            own.send(outcome)
    _end()


def _end(*_: object) -> None:
    """The first worker collects the others' exits. In a container they could otherwise stay as zombies."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)
