"""Find the blocks of a period of time, in any source that can tell a block's time."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache
from itertools import count

from ..blockset import BlockSet
from ..chains import CHAINS, MAINNET
from ..durations import LengthLike, parse_seconds
from ..errors import InputError
from ..ranges import BlocksLike, parse_blocks

log = logging.getLogger(__name__)

type TimeLike = str | date
type TimeOf = Callable[[int], int]  # a block's time, in seconds since 1970

_STEPS_BEFORE_HALVING = 6


@dataclass(frozen=True)
class Period:
    """The `last` seconds up to a source's newest block, or else from `start` until just before `end`."""

    last: int | None
    start: float = 0
    end: float = math.inf

    def blocks(self, time_of: TimeOf, newest: int) -> BlockSet:
        time_of = cache(time_of)
        now = time_of(newest)
        start = self.start if self.last is None else now - self.last + 1
        if start > now:
            raise InputError(
                f"The newest final block, {newest}, is of {_spell(now)}. Choose an earlier --from."
            )
        if now < self.end < math.inf:
            log.info(f"Stopping at the newest final block, {newest}, of {_spell(now)}.")
        after = _first_block_from(self.end, time_of, newest) if self.end <= now else newest + 1
        first = _first_block_from(start, time_of, min(after, newest)) if start > 0 else 0
        if first >= after:
            raise InputError("No block lies between --from and --to. Choose a longer period.")
        return BlockSet.between(first, after - 1)


type Selection = BlocksLike | Period


def parse_selection(
    blocks: BlocksLike | None, last: LengthLike | None, from_: TimeLike | None, to: TimeLike | None
) -> Selection | None:
    """Whichever one of `--blocks`, `--last`, and `--from` with `--to` is given."""
    if (blocks is not None) + (last is not None) + (from_ is not None or to is not None) > 1:
        raise InputError("Give only one of --blocks, --last, and --from with --to.")
    if last is not None:
        return Period(parse_seconds(last, "--last"))
    if from_ is None and to is None:
        return blocks
    if from_ is None:
        raise InputError("--to needs --from, or it would select the whole chain before it.")
    period = Period(None, _seconds(from_, "--from"), math.inf if to is None else _seconds(to, "--to"))
    if period.start >= period.end:
        raise InputError("--to must be later than --from, and is excluded: for one day, give the next.")
    return period


def select_blocks(selection: Selection, newest: Callable[[], int], time_of: TimeOf) -> BlockSet:
    """`newest` gives the block at which an open end stops. It is called only if there is one."""
    return (
        selection.blocks(time_of, newest())
        if isinstance(selection, Period)
        else parse_blocks(selection, newest)
    )


def _first_block_from(time: float, time_of: TimeOf, high: int) -> int:
    """The first block at or after `time`, as `high` is. Blocks come so evenly that a few guesses find it.

    Block 0 is never asked for: it has no transactions, and its time can be 0.
    """
    low, known, aim, pace = 0, high, math.ceil(time) - 0.5, CHAINS[MAINNET].block_seconds
    for step in count():
        if high - low <= 1:
            break
        guess = round(known + (aim - time_of(known)) / pace)
        if low and step >= _STEPS_BEFORE_HALVING and step % 2:
            guess = (low + high) // 2
        guess = min(max(guess, low + 1), high - 1)
        low, high = (low, guess) if time_of(guess) >= time else (guess, high)
        # Where two blocks share a time, the chain is faster than was thought.
        pace, known = abs((time_of(guess) - time_of(known)) / (guess - known)) or pace / 2, guess
    return high


def _seconds(given: TimeLike, option: str) -> float:
    from .files.tables.times import parse_time

    if str(given).strip().isdecimal():
        raise InputError(f"{option} takes a date, such as 2023-07-13. Give block numbers to --blocks.")
    return parse_time(str(given)).replace(tzinfo=UTC).timestamp()


def _spell(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
