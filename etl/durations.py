"""Lengths of time, as people type them."""

import re
from datetime import timedelta

from .errors import InputError

type LengthLike = str | timedelta

LONGEST_SECONDS = 100 * 365 * 86_400

_SECONDS = {"y": 365 * 86_400, "w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
_UNIT = r"(y(?:ears?)?|w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)"
_TERM = re.compile(rf"(\d{{1,12}}(?:\.\d+)?)\s*{_UNIT}\s*")


def parse_seconds(text: LengthLike, option: str) -> int:
    """Such as `10m`, `1.5 hours` or `1h30m`."""
    if isinstance(text, timedelta):
        text = f"{text.total_seconds()}s"
    if re.search(r"\d\s*M(?![A-Za-z])", str(text)):
        raise InputError(f"In {option} {str(text)[:40]!r}, M could be minutes or months. Write 10m, or 30d.")
    typed = str(text).strip().lower()
    seconds = round(sum(float(amount) * _SECONDS[unit[0]] for amount, unit in _TERM.findall(typed)))
    if _TERM.sub("", typed) or not 0 < seconds <= LONGEST_SECONDS:
        raise InputError(
            f"{option} {str(text)[:40]!r} is not a length of time from a second to 100 years. "
            "Give a number and a unit, as in 30s, 10m, 12h or 7d."
        )
    return seconds


def spell_seconds(seconds: int) -> str:
    unit = next(unit for unit in "dhms" if seconds % _SECONDS[unit] == 0)
    return f"{seconds // _SECONDS[unit]}{unit}"
