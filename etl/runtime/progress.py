"""Progress: a bar on a terminal and in a notebook, an occasional log record elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..wording import spell_duration

log = logging.getLogger(__name__)

Advance = Callable[[float], None]

_OPENING_SECONDS = 1.0  # left out of the estimate, since a rate limit lets a burst through at first
_FIRST_LINE_SECONDS = 5.0
_LONGEST_SILENCE_SECONDS = 60.0


@contextmanager
def progress(doing: str, total: int, unit: str) -> Iterator[Advance]:
    """Yield a function that takes the amount of work just finished."""
    if not (sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")):
        yield _Lines(doing, total, unit).advance
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (doing, BarColumn(), MofNCompleteColumn(), unit, TimeRemainingColumn(), "left")
    # A notebook redraws a line as a terminal does. rich's own way for notebooks needs ipywidgets.
    console = Console(file=sys.stderr, force_terminal=True, force_jupyter=False)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=total)
        yield lambda amount: bar.advance(task, amount)


class _Lines:
    def __init__(self, doing: str, total: int, unit: str) -> None:
        self.doing, self.total, self.unit = doing, total, unit
        self.done, self.started, self.due = 0.0, time.monotonic(), _FIRST_LINE_SECONDS
        self.opening = (0.0, 0.0)

    def advance(self, amount: float) -> None:
        self.done += amount
        elapsed = time.monotonic() - self.started
        if amount and elapsed < _OPENING_SECONDS:
            self.opening = (elapsed, self.done)
        elif amount and elapsed >= self.due and self.done < self.total:
            self.due = elapsed + min(elapsed, _LONGEST_SILENCE_SECONDS)
            seconds_each = (elapsed - self.opening[0]) / (self.done - self.opening[1])
            left = spell_duration(seconds_each * (self.total - self.done))
            log.info(f"{self.doing}: {int(self.done):,} of {self.total:,} {self.unit}, about {left} left")
