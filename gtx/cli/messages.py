"""What the command says on stderr: the library's log, and each failure with its remedy and exit code."""

import errno
import logging
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from gtx.etl.errors import GtxError

log = logging.getLogger(__name__)

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MAY_HOLD_A_KEY = re.compile(r"[:/?@][^\s')]{8,}")  # the rest of a URL, in a word that Click did not expect
_SUGGESTS_A_COMMAND = re.compile(r"\bgtx (fetch|import|label|features|cascade|verify|status|run)\b")
_REMEDIES = {
    errno.ENOSPC: "Free some space and run the command again; what was stored is kept.",
    errno.EDQUOT: "Free some space and run the command again; what was stored is kept.",
    errno.EFBIG: "Raise the limit on file size and run the command again; what was stored is kept.",
    errno.EACCES: "Choose a folder that you may read and write.",
    errno.EROFS: "Choose a folder that you may write to.",
}


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # A progress bar replaces sys.stderr while it shows, to keep these lines above itself.
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


def show_log() -> None:
    logging.getLogger("gtx").addHandler(_Messages())
    logging.getLogger("gtx").setLevel(logging.INFO)


def printable(text: str) -> str:
    """Spell out control characters, which in a server's or a file's text would command the terminal."""
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)


def with_store_reminder(message: str, store: str | None) -> str:
    """A suggested command, pasted as it is, would act on another store."""
    if store and _SUGGESTS_A_COMMAND.search(message):
        return f"{message}\nTo each gtx command, add: --store {shlex.quote(store)}"
    return message


@contextmanager
def reporting_failure(store: str | None = None) -> Iterator[None]:
    """End in a message and an exit code, in place of a traceback. `store` is what followed `--store`."""
    try:
        yield
    except KeyboardInterrupt:
        with suppress(OSError):
            sys.stdout.flush()
        # The command has tidied up by now, but Python would wait for each thread's request in flight.
        os._exit(130)
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        raise click.UsageError(_MAY_HOLD_A_KEY.sub("…", error.format_message()), error.ctx) from None
    except BrokenPipeError:
        # The reader has what it wanted. Python flushes once more on exit, so give that somewhere to go.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(141) from None
    except Exception as error:
        if (message := _describe(error)) is None:
            raise
        log.error(f"error: {with_store_reminder(message, store)}")
        raise SystemExit(1) from None


def _describe(error: Exception) -> str | None:
    """None for an error that is not the user's to mend."""
    if isinstance(error, GtxError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Work on fewer blocks or accounts at a time."
    # DuckDB and polars pass on the system's words for a failure, but not its number.
    remedy = next((text for code, text in _REMEDIES.items() if os.strerror(code) in str(error)), "")
    if isinstance(error, OSError):
        return f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}. {remedy}".strip()
    if remedy or type(error).__module__.endswith("duckdb"):
        return f"{str(error).strip()}\n{remedy or 'A damaged file can cause this. Run `gtx verify`.'}"
    return None
