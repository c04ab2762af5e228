"""Dates and times as people type them."""

import re
import warnings
from datetime import UTC, datetime

from dateutil import parser

from ....errors import InputError

_REMEDY = "Write it as 2023-07-13 or 2023-07-13T18:30."


def parse_time(text: str) -> datetime:
    """A time in UTC, without a zone attached. A date alone is its first moment."""
    text = text.strip()
    day_can_lead = not re.match(r"\d{4}", text)
    year_can_lead = bool(re.match(r"\d\d-\d\d-\d\d\b", text))
    # dateutil would take UTC+2 as POSIX does, for two hours behind.
    plain = re.sub(r"(?i)\b(UTC|GMT)\s*(?=[-+])", "", text)
    try:
        with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
            # dateutil fills a missing part from `default`. Two defaults then give different results.
            readings = {
                (default, _in_utc(parser.parse(plain, default=default, dayfirst=day, yearfirst=year)))
                for default in (datetime(2001, 1, 1), datetime(2002, 2, 2))
                for day, year in ((False, False), (day_can_lead, False), (False, year_can_lead))
            }
    except ValueError, OverflowError, parser.UnknownTimezoneWarning:
        raise InputError(f"Cannot read {text[:60]!r} as a date or time. {_REMEDY}") from None
    if len(readings) > 2:
        raise InputError(
            f"{text!r} is ambiguous: the day, month and year could be in another order. {_REMEDY}"
        )
    (_, moment), (_, other) = readings
    if moment != other:
        raise InputError(f"{text!r} lacks a day, month or year. {_REMEDY}")
    return moment


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
