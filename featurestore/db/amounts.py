"""Bring 256-bit amounts into Python as numbers.

DuckDB holds them as BIGNUM, which its own methods hand over as text, as opaque bytes or not at all.
"""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, SupportsInt

import duckdb

if TYPE_CHECKING:
    import polars as pl


def with_numbers(value: Any) -> Any:
    """Give a DuckDB connection or relation the methods below. It stays the same object, and of its type."""
    if type(value) is duckdb.DuckDBPyConnection:
        value.__class__ = _Connection
    elif type(value) is duckdb.DuckDBPyRelation:
        value.__class__ = _Relation
    return value


class _ReadsNumbers:
    __slots__ = ()

    def __getattribute__(self, name: str) -> Any:
        """A relation or cursor that one of its methods returns reads amounts as it does."""
        _method = super().__getattribute__(name)
        if name.startswith("_") or not callable(_method):
            return _method
        return wraps(_method)(lambda *_given, **_named: with_numbers(_method(*_given, **_named)))

    def fetchall(self) -> list[tuple[Any, ...]]:
        return self._with_integers(super().fetchall())  # type: ignore[misc]

    def df(self, **options: Any) -> Any:
        """Amounts are Python's integers, which pandas orders and adds exactly."""
        if not (wide := self._wide_columns()):
            return super().df(**options)  # type: ignore[misc]
        import pandas as pd  # type: ignore[import-untyped]

        with warnings.catch_warnings(action="ignore"):  # DuckDB's advice is for those who ask for Arrow
            table = self.to_arrow_table()
        names = table.column_names
        narrow = table.select([position for position in range(len(names)) if position not in wide])
        with duckdb.connect() as database:
            frame = database.from_arrow(narrow).df(**options) if narrow.num_columns else pd.DataFrame()
        for position, kind in wide.items():
            values = [_convert(value, kind, _decode) for value in table.column(position).to_pylist()]
            frame.insert(position, names[position], pd.Series(values, dtype=object), allow_duplicates=True)
        return frame

    fetchdf = fetch_df = to_df = df

    def _with_integers(self, rows: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        if not (wide := self._wide_columns()):
            return rows
        return [
            tuple(_convert(cell, wide[at], int) if at in wide else cell for at, cell in enumerate(row))
            for row in rows
        ]

    def _wide_columns(self) -> dict[int, Any]:
        kinds = (kind for _, kind, *_ in self.description or ())
        return {position: kind for position, kind in enumerate(kinds) if "BIGNUM" in str(kind)}


class _Connection(_ReadsNumbers, duckdb.DuckDBPyConnection):
    __slots__ = ()

    def fetchone(self) -> tuple[Any, ...] | None:
        return row if (row := super().fetchone()) is None else self._with_integers([row])[0]

    def fetchmany(self, size: SupportsInt = 1) -> list[tuple[Any, ...]]:
        return self._with_integers(super().fetchmany(size))


class _Relation(_ReadsNumbers, duckdb.DuckDBPyRelation):
    __slots__ = ()

    def pl(self, *arguments: Any, lazy: bool = False) -> Any:
        if not self._wide_columns():
            return super().pl(*arguments, lazy=lazy)
        return to_polars(self).lazy() if lazy else to_polars(self)


def to_polars(relation: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """Amounts are exact decimals. polars has no number past 38 digits, so a column that holds a wider one
    comes as floats, and its exact digits follow in a last column, `NAME_exact`."""
    import polars as pl

    from .frames import exact_batches

    frame = pl.concat(exact_batches(relation, 1_000_000))
    for name, kind in zip(frame.columns, relation.types, strict=True):
        if "BIGNUM" in str(kind):
            text = frame[name]
            try:
                frame = frame.with_columns(
                    text.cast(_in_place_of_bignum(kind, text.dtype, pl.Decimal(38, 0)))
                )
            except pl.exceptions.InvalidOperationError:
                floats = text.cast(_in_place_of_bignum(kind, text.dtype, pl.Float64()))
                frame = frame.with_columns(floats, text.alias(f"{name}_exact"))
    return frame


def _in_place_of_bignum(kind: Any, dtype: Any, number: pl.DataType) -> Any:
    """The polars type of a column whose amounts, at any depth, are `number`."""
    import polars as pl

    match kind.id:
        case "list" | "array":
            return pl.List(_in_place_of_bignum(kind.children[0][1], dtype.inner, number))
        case "struct":
            fields = zip(kind.children, dtype.fields, strict=True)
            return pl.Struct(
                {own.name: _in_place_of_bignum(child, own.dtype, number) for (_, child), own in fields}
            )
    return number if kind.id == "bignum" else dtype


def _convert(value: Any, kind: Any, to_integer: Callable[[Any], int]) -> Any:
    """A value with each amount in it, at any depth, as an integer."""
    if value is None:
        return None
    match kind.id:
        case "list" | "array":
            return [_convert(item, kind.children[0][1], to_integer) for item in value]
        case "struct" if isinstance(value, dict):
            return {name: _convert(value[name], child, to_integer) for name, child in kind.children}
    return to_integer(value) if kind.id == "bignum" else value


def _decode(bignum: bytes) -> int:
    """Three bytes of sign and length, then the magnitude. A negative number has every bit flipped."""
    digits = int.from_bytes(bignum[3:])
    return digits if bignum[0] & 0x80 else digits + 1 - 256 ** len(bignum[3:])
