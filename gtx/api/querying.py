"""`gtx sql`: the store's views in DuckDB."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING

import duckdb

from gtx.etl.errors import InputError
from gtx.featurestore.db import connection as views
from gtx.sql import catalog

if TYPE_CHECKING:
    import polars as pl

    from gtx.etl.store import StoreLike

log = logging.getLogger(__name__)


def connect(store: StoreLike = None) -> duckdb.DuckDBPyConnection:
    """A DuckDB connection with every view, over the store as it is now. Later fetches do not disturb it."""
    return _connect(store, views.PUBLIC_VIEWS, described=True)


def query(sql: str, *, store: StoreLike = None) -> pl.DataFrame:
    """The rows of a query. 256-bit amounts come as decimal text."""
    import polars as pl

    from gtx.featurestore.db.errors import describe_failure
    from gtx.featurestore.db.frames import exact_batches

    try:
        relation = connect_for(sql, store).sql(views.without_ending(sql))
        return pl.DataFrame() if relation is None else pl.concat(exact_batches(relation, 1_000_000))
    except duckdb.Error as error:
        raise InputError(describe_failure(error)) from None


def connect_for(query: str, store: StoreLike = None) -> duckdb.DuckDBPyConnection:
    """A connection with just the views that a query names, which opens faster than one with them all."""
    words = catalog.words(query)
    if any(word in ("show", "information_schema") or word.startswith("duckdb_") for word in words):
        return _connect(store, [*views.PUBLIC_VIEWS, *words], described=True)
    named = [word for word in words if word in views.SUPPLIED or word in catalog.paths()]
    return _connect(store, named, described=False) if named else views.open_database()


def describe_views(*, store: StoreLike = None) -> pl.DataFrame:
    """Each view, with what one of its rows is."""
    import polars as pl

    described = {view.name: view.description for view in _definitions(store)}
    names = [name for name in views.PUBLIC_VIEWS if name in described]
    return pl.DataFrame({"view": names, "description": [described[name] for name in names]})


def views_script(*, store: StoreLike = None) -> str:
    """SQL that creates the views in any DuckDB client, over the files that are current now."""
    statements = []
    for view in _definitions(store):
        statements.append(view.statement())
        statements += views.comments(view) if view.name in views.PUBLIC_VIEWS else []
    return "".join(f"{statement};\n\n" for statement in statements)


def _definitions(store: StoreLike) -> list[catalog.Definition]:
    from gtx.etl.store import Store

    with Store(store).read() as reader:
        return views.definitions(reader, views.PUBLIC_VIEWS)


def _connect(store: StoreLike, names: Iterable[str], *, described: bool) -> duckdb.DuckDBPyConnection:
    from gtx.etl.store import Store

    reader = Store(store).read()
    if not reader.manifest.version:
        log.warning(f"There is no store at {reader.store.root}, so the views are empty. See `gtx status`.")
    return views.connect(reader, names, described=described)
