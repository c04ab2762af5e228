"""One Ctrl-C ends a command, wherever it falls."""

import sys

import pytest

from tests.support import REPOSITORY
from tests.support.processes import running

PROGRAM = """
import signal, sys, threading, time
from contextlib import suppress
from gtx.cli.interrupts import stopping_on_ctrl_c
from gtx.etl.runtime.interrupts import ctrl_c_deferred

def press():
    signal.raise_signal(signal.SIGINT)

class Finalized:
    def __del__(self):
        press()

def swallowed():
    with suppress(KeyboardInterrupt):
        press()

def translated():
    try:
        press()
    except KeyboardInterrupt:
        raise ImportError from None

def in_another_thread():
    threading.Timer(0.2, press).start()

def held_back():
    with ctrl_c_deferred():
        press()
        try:
            time.sleep(0.5)
        except KeyboardInterrupt:
            print("too soon")

def in_an_extension():
    def watch(frame, event, _):
        if event == "call" and "enum" in frame.f_code.co_filename and "_duckdb" in sys.modules:
            sys.setprofile(None)
            press()

    sys.setprofile(watch)
    import duckdb

try:
    with stopping_on_ctrl_c():
        try:
            {}()
            threading.Event().wait()
        finally:
            time.sleep(0.5)
            print("tidied up")
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "how",
    ["press", "Finalized", "swallowed", "translated", "in_another_thread", "held_back", "in_an_extension"],
)
def test_ctrl_c_is_neither_lost_nor_repeated(how):
    with running(sys.executable, "-c", PROGRAM.format(how)) as program:
        assert (program.finish(), program.messages()) == (0, "")
        assert program.output() == "tidied up\nstopped\n"


@pytest.mark.slow
@pytest.mark.parametrize("work", ["tasks", "cascade"])
def test_ctrl_c_at_any_line_leaves_no_thread_stuck(work):
    with running(sys.executable, "-m", "tests.support.every_line", work, cwd=REPOSITORY) as program:
        assert program.finish() == 0
        assert int(program.output()) > 100
