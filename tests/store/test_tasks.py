import gc
import signal
import sys
import threading
import time
from contextlib import contextmanager
from itertools import count

import pytest

from gtx.etl.tasks import open_runner
from tests.support.processes import PATIENCE_SECONDS


@contextmanager
def ctrl_c_at_line(number):
    """Send Ctrl-C just before this thread's nth line of Python, be it in gtx or in a library."""
    lines = count()

    def trace(frame, event, argument):
        if event == "line" and next(lines) == number:
            signal.raise_signal(signal.SIGINT)
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(before)


@pytest.fixture
def no_garbage_collection():
    """Or the nth line could be in the finalizer of another test's garbage, which drops the interrupt."""
    gc.disable()
    yield
    gc.enable()


def test_ctrl_c_at_any_line_leaves_no_thread_stuck(store, no_garbage_collection):
    """Python waits for a pool's threads at exit, so one that is stuck on a lock hangs the program."""
    others = set(threading.enumerate())
    for line in count():
        try:
            with open_runner(store, threads=2) as runner, ctrl_c_at_line(line):
                results = list(runner.map(time.sleep, [0.001] * 3))
            break
        except KeyboardInterrupt:
            pass
        for thread in set(threading.enumerate()) - others:
            if thread.name.startswith("ThreadPoolExecutor"):
                thread.join(PATIENCE_SECONDS)
                assert not thread.is_alive(), f"stuck after Ctrl-C at line {line}"
    assert len(results) == 3
    assert line > 100
