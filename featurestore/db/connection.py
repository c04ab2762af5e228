"""DuckDB connections with gtx's views over one version of a store."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import duckdb

from gtx.sql import catalog
from gtx.sql.text import identifier, literal

if TYPE_CHECKING:
    from gtx.etl.blockset import BlockSet
    from gtx.etl.store import StoreReader

# Views whose SQL depends on the store. Each function takes (reader, blocks) and returns a SELECT in
# the form of a file in `sql/`. They are named, not imported, so that a query pays only for what it uses.
SUPPLIED = {
    "stored_blocks": "gtx.featurestore.db.scans:stored_blocks",
    "stored_transactions": "gtx.featurestore.db.scans:stored_transactions",
    "stored_logs": "gtx.featurestore.db.scans:stored_logs",
    "is_swap_topic": "gtx.featurestore.labels.views:is_swap_topic",
    "exchange_swaps": "gtx.featurestore.labels.views:exchange_swaps",
    "wrapped_native": "gtx.featurestore.labels.views:wrapped_native",
    "stored_verdicts": "gtx.featurestore.labels.views:stored_verdicts",
    "all_verdicts": "gtx.featurestore.labels.views:all_verdicts",
    "stored_unlabelled_logs": "gtx.featurestore.labels.views:stored_unlabelled_logs",
    "stored_unlabelled_transactions": "gtx.featurestore.labels.views:stored_unlabelled_transactions",
    "stored_senders": "gtx.featurestore.labels.views:stored_senders",
    "stored_user_labels": "gtx.featurestore.labels.views:stored_user_labels",
    "stored_activity": "gtx.featurestore.features.views:stored_activity",
    "stored_addresses": "gtx.featurestore.features.views:stored_addresses",
    "paper_features": "gtx.featurestore.features.views:paper_features",
    "features": "gtx.featurestore.features.views:features",
    "stored_scores": "gtx.featurestore.scores:stored_scores",
}

PUBLIC_VIEWS = (
    "blocks",
    "transactions",
    "logs",
    "swaps",
    "sandwiches",
    "near_misses",
    "leading_bots",
    "labels",
    "paper_features",
    "features",
    "scores",
)

_open_databases: weakref.WeakSet[duckdb.DuckDBPyConnection] = weakref.WeakSet()


def open_database() -> duckdb.DuckDBPyConnection:
    """An empty in-memory database that neither downloads extensions nor spills into the working folder."""
    spill = f"{os.environ.get('TMPDIR', '/tmp')}/gtx-spill-{os.urandom(6).hex()}"
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,  # the system caches local files already
            "temp_directory": spill,
        }
    )
    connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    _open_databases.add(connection)
    return connection


def without_ending(sql: str) -> str:
    """Without closing semicolons and the comments after them, which break a query that DuckDB wraps."""
    text, end = sql.encode(), None
    for start, kind in reversed(duckdb.tokenize(sql)):
        if text[start : start + 1] == b";":
            end = start
        elif kind.name != "comment":
            break
    return text[:end].decode()


def interrupt_queries() -> None:
    for connection in list(_open_databases):
        with suppress(duckdb.ConnectionException):  # it is closed
            connection.interrupt()


def connect(
    reader: StoreReader,
    views: Iterable[str] = PUBLIC_VIEWS,
    *,
    blocks: BlockSet | None = None,
    replace: Mapping[str, str] | None = None,
    described: bool = False,
) -> duckdb.DuckDBPyConnection:
    """A connection with the named views and all that they use.

    With `blocks`, they see only those blocks. `replace` maps names to SQL that stands in for their own.
    """
    connection = open_database()
    for found in definitions(reader, views, blocks=blocks, replace=replace):
        connection.execute(found.statement())
        if described and found.name in PUBLIC_VIEWS:
            connection.execute(";".join(comments(found)))
    # The finalizer holds the reading, and so its files, for as long as the connection lives.
    weakref.finalize(connection, lambda _: None, reader)
    return connection


def definitions(
    reader: StoreReader,
    views: Iterable[str],
    *,
    blocks: BlockSet | None = None,
    replace: Mapping[str, str] | None = None,
) -> list[catalog.Definition]:
    return catalog.in_order_of_use(views, _SuppliedSql(reader, blocks, replace or {}))


def comments(view: catalog.Definition) -> Iterator[str]:
    """Statements that attach a view's descriptions to it."""
    yield f"COMMENT ON VIEW {view.name} IS {literal(view.description)}"
    for column, text in view.column_descriptions.items():
        yield f"COMMENT ON COLUMN {view.name}.{identifier(column)} IS {literal(text)}"


class _SuppliedSql(Mapping[str, str]):
    def __init__(self, reader: StoreReader, blocks: BlockSet | None, replace: Mapping[str, str]) -> None:
        self.reader, self.blocks, self.replace = reader, blocks, replace
        self.names = {*SUPPLIED, *replace}

    def __getitem__(self, name: str) -> str:
        if name in self.replace:
            return self.replace[name]
        return str(resolve_name(SUPPLIED[name])(self.reader, self.blocks))

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)
