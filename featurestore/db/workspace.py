"""A DuckDB database to compute in, within a limit on memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from gtx.etl.errors import InputError
from gtx.etl.runtime.processes import usable_cores
from gtx.sql.text import literal

from .database import open_database
from .quantities import parse_bytes

Database = duckdb.DuckDBPyConnection

_SMALLEST_LIMIT = 500_000_000
# DuckDB counts its buffers, but not the allocator's slack, decompressed pages or Python.
_COUNTED_SHARE = 0.7
_UNCOUNTED_BYTES = 150_000_000
_BYTES_PER_THREAD = 250_000_000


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
            threads = min(usable_cores(), max(1, counted // _BYTES_PER_THREAD))
            database.execute(f"SET memory_limit = '{counted}B'; SET threads = {threads}")
        try:
            yield database
        except duckdb.OutOfMemoryException:
            raise InputError(
                "Computing the features ran out of memory or of temporary disk space. Raise --memory-limit, "
                "point TMPDIR at a larger disk, or choose fewer blocks with --lookback."
            ) from None


def share_memory(memory_limit: int | None, most: int) -> tuple[int, int | None]:
    """How many workspaces, up to `most`, fit side by side in a limit, and the limit of each."""
    if not memory_limit:
        return most, None
    count = min(most, memory_limit // _SMALLEST_LIMIT)
    return count, memory_limit // count


def write_parquet(database: Database, query: str, path: Path, *options: str) -> int:
    """Write a query's rows, and return their number."""
    settings = ", ".join(("FORMAT parquet", "DICTIONARY_SIZE_LIMIT 0", "USE_TMP_FILE false", *options))
    return int(database.execute(f"COPY ({query}) TO {literal(path)} ({settings})").fetchall()[0][0])
