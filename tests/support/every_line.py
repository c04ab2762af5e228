"""Press Ctrl-C at each line of some threaded work in turn, and print how many lines there were.

It runs as a program, since an interrupt in the standard library can leave an interpreter in a mess.
"""

import gc
import signal
import sys
import threading
import time
from contextlib import nullcontext
from itertools import count

from gtx.cascade import threads
from gtx.etl.runtime.runner import open_threads

NAPS = [0.001] * 3
UNBROKEN_RUNS = 20  # threads race, so the number of lines varies a little


def press_at(number):
    """Just before this thread's nth line of Python, be it in gtx or in a library."""
    lines = count()

    def trace(frame, event, argument):
        if event == "line" and next(lines) == number:
            signal.raise_signal(signal.SIGINT)
        return trace

    sys.settrace(trace)


def tasks(line):
    with open_threads(2) as runner:
        press_at(line)
        results = list(runner.map(time.sleep, NAPS))
        sys.settrace(None)
    return results


def cascade(line):
    threads.threadpool_limits = nullcontext  # thousands of lines, and no lock
    press_at(line)
    results = threads.map_on_threads(time.sleep, NAPS)
    sys.settrace(None)
    return results


if __name__ == "__main__":
    gc.disable()
    sys.unraisablehook = lambda _: None  # Python drops an interrupt in a weak reference's callback
    work, unbroken = {"tasks": tasks, "cascade": cascade}[sys.argv[1]], 0
    for line in count():
        try:
            assert len(work(line)) == len(NAPS)
            unbroken += 1
        except KeyboardInterrupt:
            unbroken = 0
        for thread in set(threading.enumerate()) - {threading.main_thread()}:
            thread.join()  # as Python does at exit
        if unbroken == UNBROKEN_RUNS:
            print(line - UNBROKEN_RUNS)
            break
