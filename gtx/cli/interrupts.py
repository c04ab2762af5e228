"""Let Ctrl-C stop a query. DuckDB looks for signals only between tasks, and one task can run for minutes."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def interruptible_queries() -> Iterator[None]:
    """Python writes each signal to a pipe the moment it arrives, so another thread can act on it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    signals, sink = os.pipe()
    os.set_blocking(sink, False)
    before = signal.set_wakeup_fd(sink, warn_on_full_buffer=False)
    interrupted = threading.Event()
    threading.Thread(target=_interrupt_on_signal, args=(signals, interrupted), daemon=True).start()
    try:
        yield
    except Exception:
        if interrupted.is_set():  # the query's own error for it
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.set_wakeup_fd(before)
        os.close(sink)


def _interrupt_on_signal(signals: int, interrupted: threading.Event) -> None:
    while received := os.read(signals, 1):
        if received[0] == signal.SIGINT:
            interrupted.set()
            if connections := sys.modules.get("gtx.featurestore.connection"):
                connections.interrupt_queries()
    os.close(signals)
