"""Rows as CSV, JSON or Parquet, in batches, with wide integers kept exact."""

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

import msgspec

from gtx.cli.options import Format
from gtx.etl.blockset import BlockSet

if TYPE_CHECKING:
    from typing import TypeIs

    import duckdb
    import polars as pl

    type Rows = pl.DataFrame | duckdb.DuckDBPyRelation

_BATCH_ROWS = 50_000
# Text that a spreadsheet would run as a formula. A signed number is not one.
_FORMULA = r"^[\t\r]|^\s*[=@]|^\s*[-+].*[^\d.eE+-]"


def is_frame(rows: Rows) -> TypeIs[pl.DataFrame]:
    """Told without importing polars, which a small query does not need."""
    return type(rows).__name__ == "DataFrame"


def _plain(value: Any) -> object:
    if isinstance(value, BlockSet):
        return [{"first": first, "last": last} for first, last in value.ranges]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.to_dicts() if hasattr(value, "to_dicts") else value.tolist()  # polars, or NumPy


to_json = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number").encode


def _write_csv(rows: Rows, sink: BinaryIO) -> None:
    import polars as pl

    text = pl.col(pl.String)
    for index, batch in enumerate(_batches(rows)):
        batch = batch.with_columns(
            pl.when(text.str.contains(_FORMULA)).then(text.str.replace("^", "'")).otherwise(text)
        )
        nested = [
            pl.Series(
                name, [None if item is None else to_json(item).decode() for item in batch[name].to_list()]
            )
            for name, kind in batch.schema.items()
            if kind.is_nested()
        ]
        batch = batch.with_columns(*nested, pl.col(pl.Binary).bin.encode("hex").str.replace("^", "0x"))
        batch = batch.rename(lambda name: f"'{name}" if re.search(_FORMULA, name) else name)
        csv = batch.write_csv(include_header=not index, datetime_format="%Y-%m-%d %H:%M:%S%.f")
        sink.write(csv.encode())


def _write_json(rows: Rows, sink: BinaryIO) -> None:
    """One array, with a row on each line."""
    before = b"[\n"
    for batch in _batches(rows):
        if batch.height:
            sink.write(before + b",\n".join(map(to_json, batch.iter_rows(named=True))))
            before = b",\n"
    sink.write(b"\n]\n" if before == b",\n" else b"[]\n")


def _write_parquet(rows: Rows, sink: BinaryIO) -> None:
    import polars as pl
    import pyarrow.parquet as pq

    tables = (batch.to_arrow(compat_level=pl.CompatLevel.oldest()) for batch in _batches(rows))
    first = next(tables)
    with pq.ParquetWriter(sink, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _batches(rows: Rows) -> Iterator[pl.DataFrame]:
    """At least one batch, so that the columns are written even with no rows."""
    if is_frame(rows):
        yield from rows.iter_slices(_BATCH_ROWS) if rows.height else [rows]
        return
    from gtx.featurestore.db.frames import exact_batches

    yield from exact_batches(rows, _BATCH_ROWS)


WRITERS = {Format.CSV: _write_csv, Format.JSON: _write_json, Format.PARQUET: _write_parquet}
