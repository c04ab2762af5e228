"""Run the command on a terminal."""

import os
import pty
import re
import selectors
import termios
from contextlib import contextmanager

from tests.support.processes import running_gtx


@contextmanager
def on_a_terminal(store, *arguments, env=None):
    """Yield the command, and a function that types keys and returns what is shown up to a pattern."""
    terminal, its_end = pty.openpty()
    termios.tcsetwinsize(its_end, (24, 80))
    selector = selectors.PollSelector()
    selector.register(terminal, selectors.EVENT_READ)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), its_end)

    def type_and_expect(keys, pattern):
        os.write(terminal, keys.encode())
        shown = b""
        while not re.search(pattern.encode(), shown, re.DOTALL):
            command.wait_until(lambda: selector.select(0))
            shown += os.read(terminal, 4096)
        return shown.decode()

    try:
        with running_gtx(store.root, *arguments, env=env, **streams) as command:
            yield command, type_and_expect
    finally:
        os.close(terminal)
        os.close(its_end)
