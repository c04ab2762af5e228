"""DuckDB connections with views over one version of a store."""

import weakref
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from gtx.etl.blockset import BlockSet
from gtx.etl.store import StoreReader
from gtx.sql import catalog

from . import scans

if TYPE_CHECKING:
    import duckdb

# Writes the SQL of a view or macro that depends on the store, in the form of a file in `sql/`.
Supplier = Callable[[StoreReader, BlockSet | None], str]


def connect(
    reader: StoreReader,
    views: Iterable[str],
    *,
    blocks: BlockSet | None = None,
    supplied: Mapping[str, Supplier] = {},
    replace: Mapping[str, str] = {},
) -> duckdb.DuckDBPyConnection:
    """A connection for gtx's own queries, with the named views and macros and all that they use.

    With `blocks`, they see only those blocks. `supplied` adds to the `stored_*` views of the store's
    tables, and `replace` maps names to SQL that stands in for their own.
    """
    found = definitions(reader, views, blocks=blocks, supplied=supplied, replace=replace)
    return open_on(reader, map(statement, found))


def open_on(reader: StoreReader, statements: Iterable[str]) -> duckdb.DuckDBPyConnection:
    """A new database that has run these statements. The reader's files stay on disk while it lives."""
    from .database import open_database

    database = open_database()
    for each in statements:
        database.execute(each)
    weakref.finalize(database, lambda _: None, reader)
    return database


def definitions(
    reader: StoreReader,
    views: Iterable[str],
    *,
    blocks: BlockSet | None = None,
    supplied: Mapping[str, Supplier] = {},
    replace: Mapping[str, str] = {},
) -> list[catalog.Definition]:
    """What `connect` creates, in order."""
    writers = {name: partial(write, reader, blocks) for name, write in {**scans.SUPPLIED, **supplied}.items()}
    return catalog.in_order_of_use(
        views, writers | {name: partial(str, sql) for name, sql in replace.items()}
    )


def statement(found: catalog.Definition) -> str:
    # Binding each view as it is made would cost more than the whole work of a small query.
    return found.body if found.is_macro else f"CREATE VIEW {found.name} WITH (defer_binding) AS\n{found.body}"
