"""SELECT statements over a store's files: the `stored_*` relations that the views in `sql/` read."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import isqrt

from gtx.etl.blockset import BlockSet
from gtx.etl.datasets import COLUMNS
from gtx.etl.store import StoreReader
from gtx.etl.store.manifest import Part, blocks_of
from gtx.sql.text import file_pattern, identifier, within

_SMALLEST_GROUP = 64


def no_rows(columns: Mapping[str, str]) -> str:
    nulls = ", ".join(f"NULL::{kind} AS {identifier(name)}" for name, kind in columns.items())
    return f"SELECT {nulls} WHERE false"


def scan_files(paths: Sequence[object], columns: Mapping[str, str] | None = None) -> str:
    """With `columns`, one that an older file lacks is null."""
    options = "hive_partitioning = false"
    if columns:
        fields = (
            f"'{name}': {{name: '{name}', type: '{kind}', default_value: NULL}}"
            for name, kind in columns.items()
        )
        options += f", schema = MAP {{{', '.join(fields)}}}"
    return f"SELECT * FROM read_parquet([{', '.join(map(file_pattern, paths))}], {options})"


def scan_parts(
    reader: StoreReader,
    parts: Sequence[Part],
    table: str,
    columns: Mapping[str, str],
    blocks: BlockSet | None,
) -> str:
    """The rows of `table` in these parts, or only those in `blocks`.

    Many files are read in groups, each under the bounds of its blocks. DuckDB drops a group whose
    bounds contradict a query's, so a query on one range opens few files.
    """
    filled = [part for part in parts if part.files[table].rows]
    if not filled:
        return no_rows(columns)
    paths, size = reader.store.intact_paths(filled, table), max(_SMALLEST_GROUP, isqrt(len(filled)))
    scans = []
    for start in range(0, len(filled), size):
        group = filled[start : start + size]
        scan = scan_files(paths[start : start + size], COLUMNS.get(table))
        if held := blocks_of(group):
            bounds = BlockSet.between(held.first, held.last)
            if blocks is not None and held - blocks:
                scan += f" WHERE {within(blocks & bounds)}"
            elif len(filled) > size:
                scan += f" WHERE {within(bounds)}"
        scans.append(scan)
    return "\nUNION ALL ".join(scans)


def stored(table: str, reader: StoreReader, blocks: BlockSet | None) -> str:
    """The rows of a declared table."""
    return scan_parts(reader, reader.manifest.parts_with(table, blocks), table, COLUMNS[table], blocks)


def stored_transactions(reader: StoreReader, blocks: BlockSet | None) -> str:
    """Whole blocks' transactions, and histories' from all other blocks: the node's row wins."""
    manifest = reader.manifest
    if not manifest.parts_with("histories", blocks):
        return stored("transactions", reader, blocks)
    elsewhere = (BlockSet.between() if blocks is None else blocks) - manifest.covered()
    return f"{stored('transactions', reader, blocks)}\nUNION ALL {stored('histories', reader, elsewhere)}"


SUPPLIED: dict[str, Callable[[StoreReader, BlockSet | None], str]] = {
    **{f"stored_{table}": partial(stored, table) for table in COLUMNS},
    "stored_transactions": stored_transactions,
}
