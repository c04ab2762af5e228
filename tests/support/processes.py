"""Child processes that cannot outlive or block a test, and waits that end."""

import os
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import GTX

PATIENCE_SECONDS = 240  # no measure of speed: only a hang takes this long

# A shell's background job ignores Ctrl-C, and so would every child of the tests.
signal.signal(signal.SIGINT, signal.default_int_handler)


def wait_until(condition, explain=lambda: ""):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited in vain. {explain()}"
        time.sleep(0.02)
    return value


class Child(subprocess.Popen):
    """It prints to files, which unlike pipes never fill."""

    def __init__(self, command, folder, **options):
        self._output, self._messages = Path(folder, "stdout"), Path(folder, "stderr")
        with self._output.open("wb") as stdout, self._messages.open("wb") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            super().__init__(list(map(str, command)), **streams | options)

    def output(self):
        return self._output.read_text(errors="replace")

    def messages(self):
        return self._messages.read_text(errors="replace")

    def wait_until(self, condition):
        """Fails at once if the child ends first."""

        def check():
            has_ended, value = self.poll() is not None, condition()
            assert value or not has_ended, f"it ended early, with {self.returncode}. {self.messages()}"
            return value

        return wait_until(check, self.messages)

    def finish(self):
        """Wait for its end, which must come with no traceback, and return the exit code."""
        wait_until(lambda: self.poll() is not None, self.messages)
        assert "Traceback" not in self.messages(), self.messages()
        return self.returncode

    def stop(self, how=signal.SIGINT):
        """It must still be running, and must end of this signal."""
        self.send_signal(how)
        assert self.finish() == (130 if how == signal.SIGINT else -how), self.messages()


@contextmanager
def running(*command, env=None, **options):
    with (
        tempfile.TemporaryDirectory() as folder,
        Child(command, folder, env=os.environ | (env or {}), **options) as child,
    ):
        try:
            yield child
        finally:
            child.kill()


def running_gtx(store, *arguments, **options):
    return running(GTX, "--store", store, *arguments, **options)
