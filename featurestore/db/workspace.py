"""A DuckDB database to compute in, within a limit on memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from gtx.etl.errors import InputError
from gtx.sql.text import literal

from .database import open_database
from .quantities import parse_bytes

Database = duckdb.DuckDBPyConnection

_SMALLEST_LIMIT = 500_000_000
# DuckDB counts its buffers, but not the allocator's slack, decompressed pages or Python.
_COUNTED_SHARE = 0.7
_UNCOUNTED_BYTES = 150_000_000
_BYTES_PER_THREAD = 250_000_000
# By default DuckDB holds half a million for each, which over a hundred partitions is gigabytes.
_ROWS_HELD_PER_PARTITION = 16_384


def parse_memory_limit(text: str) -> int:
    if (limit := parse_bytes(text, "--memory-limit")) < _SMALLEST_LIMIT:
        raise InputError(f"--memory-limit {text} is too little to work in. Give at least 500MB.")
    return limit


@contextmanager
def workspace(memory_limit: int | None = None) -> Iterator[Database]:
    """It spills to disk so as to keep the whole process within `memory_limit` bytes."""
    with open_database() as database:
        if memory_limit:
            counted = int((memory_limit - _UNCOUNTED_BYTES) * _COUNTED_SHARE)
            threads = min(resources(database)[0], max(1, counted // _BYTES_PER_THREAD))
            database.execute(f"SET memory_limit = '{counted}B'; SET threads = {threads}")
        try:
            yield database
        except duckdb.OutOfMemoryException:
            raise InputError(
                "Computing the features ran out of memory or of temporary disk space. Raise --memory-limit, "
                "point TMPDIR at a larger disk, or choose fewer blocks with --lookback."
            ) from None


def resources(database: Database) -> tuple[int, int]:
    """The threads and the bytes that it may use."""
    query = "SELECT current_setting('threads'), parse_formatted_bytes(current_setting('memory_limit'))"
    threads, memory = database.execute(query).fetchall()[0]
    return threads, memory


def write_parquet(database: Database, query: str, path: Path, *, partition_by: str | None = None) -> int:
    """Write a query's rows, and return their number. With `partition_by`, the path is a folder."""
    layout = "USE_TMP_FILE false"
    if partition_by:
        layout = f"PARTITION_BY {partition_by}, ROW_GROUP_SIZE {_ROWS_HELD_PER_PARTITION}"
        database.execute(f"SET partitioned_write_flush_threshold = {_ROWS_HELD_PER_PARTITION}")
    options = f"FORMAT parquet, COMPRESSION snappy, DICTIONARY_SIZE_LIMIT 0, {layout}"
    return int(database.execute(f"COPY ({query}) TO {literal(path)} ({options})").fetchall()[0][0])
