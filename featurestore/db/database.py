"""Open DuckDB databases, and interrupt their queries."""

import os
import weakref
from contextlib import suppress

import duckdb

_open_databases: weakref.WeakSet[duckdb.DuckDBPyConnection] = weakref.WeakSet()


def open_database() -> duckdb.DuckDBPyConnection:
    """An empty in-memory database that neither downloads extensions nor spills into the working folder."""
    spill = f"{os.environ.get('TMPDIR', '/tmp')}/gtx-spill-{os.urandom(6).hex()}"
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            # It takes seconds on the live sandwich rule, and gains nothing on gtx's views.
            "disabled_optimizers": "projection_pullup",
            "enable_external_file_cache": False,  # the system caches local files already
            "temp_directory": spill,
        }
    )
    database.execute(
        "SET enable_progress_bar = false; SET TimeZone = 'UTC'; SET parquet_metadata_cache = true"
    )
    _open_databases.add(database)
    return database


def interrupt_queries() -> None:
    for database in list(_open_databases):
        with suppress(duckdb.ConnectionException):  # it is closed
            database.interrupt()


def without_ending(sql: str) -> str:
    """Without closing semicolons and the comments after them, which break a query that DuckDB wraps."""
    text, end = sql.encode(), None
    for start, kind in reversed(duckdb.tokenize(sql)):
        if text[start : start + 1] == b";":
            end = start
        elif kind.name != "comment":
            break
    return text[:end].decode()
