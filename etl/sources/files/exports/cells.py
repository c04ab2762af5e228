"""An export's cells as exact integers, bytes and flags. Each column may have its own encoding."""

from collections.abc import Callable
from functools import partial

import polars as pl

from ....datasets import Type
from ..tables.table import Table

_NOTHING = ["", "null", "NULL", "None", "nan", "NaN", "NA", "<nil>"]
_UTC_TIME = r"(?i)^(\d{4}-\d\d-\d\d)[\sT](\d\d:\d\d:\d\d)(?:\.0+)?\s?(?:UTC|Z|\+00(?::?00)?)?$"
_SPREADSHEET_DIGITS = 15
_REMEDY = "Import the file as it was exported, not as a spreadsheet or a float column saved it"
_FLAGS = {"1": True, "true": True, "1.0": True, "0": False, "false": False, "0.0": False}


def time(table: Table, column: str) -> pl.Series:
    """Seconds since 1970, a typed time, or text in UTC as BigQuery and Dune write it."""
    cells = table.rows[column]
    if isinstance(cells.dtype, pl.Datetime):
        return cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if cells.dtype == pl.String and cells.str.contains(r"\d[-/:]").any():
        plain = cells.str.replace(_UTC_TIME, "$1 $2")
        times = plain.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False)
        problem = f"is no time to the second in UTC, such as 2023-07-13 17:00:11. {_REMEDY}"
        _refuse(
            table, column, cells.is_not_null() & (times.is_null() | ~cells.str.contains(_UTC_TIME)), problem
        )
        return times
    seconds = _integers(table, column, 2**63).cast(pl.Int64)
    _refuse(table, column, seconds >= 10**10, "is no time in seconds since 1970. Convert it to seconds")
    return pl.from_epoch(seconds)


def wei(table: Table, column: str) -> pl.Series:
    cells = table.rows[column]
    if cells.dtype.is_float():
        problem = (
            "is a float, as in AWS's public data, and so not exact above 0.009 ether. Export it as an "
            "integer or as text, or get these blocks with `gtx fetch`"
        )
        _refuse(table, column, cells >= (2**53 if cells.dtype == pl.Float64 else 1), problem)
    amounts = _integers(table, column, 10**38)
    if cells.dtype == pl.String:
        _refuse_cut_digits(table, column)
    return amounts


def flag(table: Table, column: str) -> pl.Series:
    text = _text(table, column).str.to_lowercase()
    flags = text.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
    _refuse(table, column, flags.is_null() & text.is_not_null(), "is neither 1 nor 0")
    return flags


def byte_strings(table: Table, column: str, width: int | None = None) -> pl.Series:
    cells = table.rows[column]
    if cells.dtype == pl.Binary:
        decoded = cells
    else:
        cells = _text(table, column)
        decoded = cells.str.slice(2).str.decode("hex", strict=False)
        is_hex = decoded.is_not_null() & cells.str.head(2).is_in(["0x", "0X", "\\x"])
        _refuse(table, column, cells.is_not_null() & ~is_hex, f"is not hexadecimal bytes. {_REMEDY}")
    if width:
        _refuse(table, column, decoded.bin.size() != width, f"is not {width} bytes long")
    return decoded


def _integers(table: Table, column: str, limit: int) -> pl.Series:
    cells = table.rows[column]
    if column.endswith("_binary"):
        cells = byte_strings(table, column).bin.encode("hex")
        numbers = cells.str.to_integer(base=16, dtype=pl.Int128, strict=False)
    else:
        cells = cells if cells.dtype.is_integer() or cells.dtype.is_decimal() else _text(table, column)
        numbers = cells.cast(pl.Int128, strict=False)
        if numbers.null_count() > cells.null_count():
            numbers = _respelled(table, column, cells.cast(pl.String))
        elif cells.dtype.is_decimal():
            numbers = numbers.set((cells != cells.floor()).fill_null(False), None)
    fits = numbers.is_between(0, pl.lit(limit - 1, pl.Int128)).fill_null(False)
    _refuse(table, column, cells.is_not_null() & ~fits, f"is not a plain integer. {_REMEDY}")
    return numbers


def _respelled(table: Table, column: str, text: pl.Series) -> pl.Series:
    """Accept 21,000 and 21000.0, which lose nothing."""
    is_float = text.str.contains(rf"^[\d.,]+[eE][-+]?\d+$|^\d{{{_SPREADSHEET_DIGITS + 1},}}[.,]0+$")
    _refuse(table, column, is_float, f"is a float, so it may have been rounded. {_REMEDY}")
    text = text.str.replace(r"[.,]00?$", "")
    is_grouped = text.str.contains(r"^\d{1,3}((,\d{3})+|(\.\d{3}){2,}|(['\s]\d{3})+)$").fill_null(False)
    return text.str.replace_all(r"\D", "").zip_with(is_grouped, text).cast(pl.Int128, strict=False)


def _refuse_cut_digits(table: Table, column: str) -> None:
    """A spreadsheet keeps 15 digits and writes zeros for the rest. Real amounts do not all stop there."""
    cells = table.rows[column]
    long = cells.filter(cells.str.len_bytes() > _SPREADSHEET_DIGITS + 1).str.replace_all(r"\D", "")
    digits = long.str.strip_chars("0").str.len_bytes()
    if digits.max() == _SPREADSHEET_DIGITS and (digits == _SPREADSHEET_DIGITS).sum() >= 10:
        is_cut = cells.str.replace_all(r"\D", "").is_in(long.filter(digits == _SPREADSHEET_DIGITS).to_list())
        _refuse(table, column, is_cut, f"has been rounded to 15 digits, like all the others. {_REMEDY}")


def _text(table: Table, column: str) -> pl.Series:
    cells = table.rows[column].cast(pl.String)
    return cells.set(cells.is_in(_NOTHING).fill_null(False), None)


def _refuse(table: Table, column: str, is_bad: pl.Series, problem: str) -> None:
    if is_bad.any():
        table.refuse(pl.lit(is_bad), column, f"in column `{column}` {problem}")


CONVERSIONS: dict[Type, tuple[Callable[[Table, str], pl.Series], pl.DataType]] = {
    Type.BIGINT: (partial(_integers, limit=2**63), pl.Int64()),
    Type.INTEGER: (partial(_integers, limit=2**31), pl.Int32()),
    Type.BOOLEAN: (flag, pl.Boolean()),
    Type.WEI: (wei, pl.Decimal(38, 0)),
    Type.TIME: (time, pl.Datetime("us")),
    Type.HASH: (partial(byte_strings, width=32), pl.Binary()),
    Type.ADDRESS: (partial(byte_strings, width=20), pl.Binary()),
    Type.BYTES: (byte_strings, pl.Binary()),
    Type.TEXT: (_text, pl.String()),
}
