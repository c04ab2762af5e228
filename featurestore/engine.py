"""Run the views of `sql/features` for chosen accounts and blocks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError
from gtx.etl.store import Reading
from gtx.featurestore import connection, scans
from gtx.featurestore.definitions import FeatureDefinition, set_columns
from gtx.featurestore.feature_views import select_addresses
from gtx.featurestore.quantities import parse_bytes
from gtx.sql.text import literal

# DuckDB counts its buffers, but not the allocator's slack, decompressed pages or Python.
_COUNTED_SHARE = 0.7
_UNCOUNTED_BYTES = 150_000_000
_SMALLEST_MEMORY_LIMIT = 500_000_000


@dataclass(frozen=True)
class Plan:
    """SQL that stands in for views of the same names, and the views to compute only once."""

    sql: Mapping[str, str]
    tables: Sequence[str] = field(default=("feature_accounts",))


def plan_for(reading: Reading, blocks: BlockSet, addresses: Sequence[str] | None) -> Plan:
    """For the listed addresses, or the senders, over all of `blocks`."""
    transactions = scans.stored_transactions(reading, blocks)
    return Plan(
        {"stored_activity": transactions, "stored_addresses": select_addresses(addresses, transactions)}
    )


def parse_memory_limit(text: str) -> int:
    if (limit := parse_bytes(text, "--memory-limit")) < _SMALLEST_MEMORY_LIMIT:
        raise InputError(f"--memory-limit {text} is too little to work in. Give at least 500MB.")
    return limit


@contextmanager
def limited_database(memory_limit: int | None) -> Iterator[duckdb.DuckDBPyConnection]:
    """A database that spills to disk so as to keep the whole process within `memory_limit` bytes."""
    with connection.open_database() as database:
        if memory_limit:
            counted = int((memory_limit - _UNCOUNTED_BYTES) * _COUNTED_SHARE)
            database.execute(f"SET memory_limit = '{counted}B'")
        try:
            yield database
        except duckdb.OutOfMemoryException:
            raise InputError(
                "Computing the features ran out of memory or of temporary disk space. Raise --memory-limit, "
                "point TMPDIR at a larger disk, or choose fewer blocks with --lookback."
            ) from None


def prepare(
    database: duckdb.DuckDBPyConnection, reading: Reading, definition: FeatureDefinition, plan: Plan
) -> str:
    """Create what the definition's set needs, and return a query for its rows in order of account."""
    definition.check_known()
    view = f"{definition.set}_set"
    window = f"CREATE MACRO window_us() AS {int(definition.window_seconds) * 1_000_000}::BIGINT"
    for found in connection.definitions(
        reading, ["to_hex_text", *plan.tables, view], replace={"window_us": window, **plan.sql}
    ):
        database.execute(
            f"CREATE TABLE {found.name} AS\n{found.text}" if found.name in plan.tables else found.statement()
        )
    columns = ", ".join(column.name for column in set_columns(definition.set))
    return f"SELECT to_hex_text(address) AS address, {columns} FROM {view} ORDER BY account, {view}.address"


def write_parquet(database: duckdb.DuckDBPyConnection, query: str, path: Path) -> int:
    """Write a query's rows, and return their number."""
    options = "FORMAT parquet, COMPRESSION snappy, DICTIONARY_SIZE_LIMIT 0, USE_TMP_FILE false"
    return int(database.execute(f"COPY ({query}) TO {literal(path)} ({options})").fetchall()[0][0])
