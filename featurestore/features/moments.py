"""As-of moments and lookbacks, as people type them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import NamedTuple

from gtx.etl.durations import LengthLike, parse_seconds
from gtx.etl.errors import InputError
from gtx.etl.ranges import parse_block_number

Moment = int | datetime  # a block number, or a time in UTC
MomentLike = int | str | date

_FIRST_YEAR = 2015
_DATE_FORMATS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # by the number of digits
_TICKS_PER_SECOND = {10: 1, 13: 10**3, 16: 10**6, 19: 10**9}  # of Unix time, by the number of digits


class Lookback(NamedTuple):
    amount: int
    in_blocks: bool  # or else in seconds


def parse_moment(given: MomentLike) -> Moment:
    """A bare number is a block."""
    text = str(given).strip()
    if re.fullmatch(r"\d{1,3}(([,'\s]\d{3})+|(\.\d{3}){2,})", text):
        return int(re.sub(r"\D", "", text))
    if (block := parse_block_number(text)) is not None:
        return block
    if re.fullmatch(r"-?\d+([.,]\d+)?([eE]\+?\d+)?", text):
        raise InputError(f"{text[:40]} is not a block number. Give a block from 0 up, or a date.")
    from gtx.etl.sources.files.tables.times import parse_time

    return parse_time(text)


def digits_as_time(text: str) -> datetime | None:
    """The past time that digits such as 20180301 or 1519862400 spell, if there is one."""
    time = None
    with suppress(KeyError, ValueError):
        if len(text) in _DATE_FORMATS and text.isdecimal():
            time = datetime.strptime(text, _DATE_FORMATS[len(text)])
        else:
            time = datetime.fromtimestamp(int(text) // _TICKS_PER_SECOND[len(text)], UTC).replace(tzinfo=None)
    return time if time and _FIRST_YEAR <= time.year <= date.today().year else None


def parse_lookback(text: LengthLike) -> Lookback:
    if blocks := re.fullmatch(r"0*([1-9][\d_,]{0,14})\s*b(locks?)?", str(text).strip().lower()):
        return Lookback(int(re.sub(r"\D", "", blocks[1])), in_blocks=True)
    try:
        return Lookback(parse_seconds(text, "--lookback"), in_blocks=False)
    except InputError as error:
        raise InputError(f"{error} Or count blocks: 7200blocks.") from None
