"""`gtx sql`: the store's views in DuckDB."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import duckdb

from gtx.etl.errors import InputError
from gtx.etl.store import Store, StoreLike
from gtx.featurestore import views
from gtx.featurestore.db.amounts import to_polars, with_numbers
from gtx.featurestore.db.connection import open_on
from gtx.featurestore.db.database import without_ending
from gtx.featurestore.features.index import update_index
from gtx.sql import catalog

if TYPE_CHECKING:
    import polars as pl

log = logging.getLogger(__name__)


def connect(store: StoreLike = None) -> duckdb.DuckDBPyConnection:
    """A DuckDB connection with every view, over the store as it is now. Later fetches do not disturb it."""
    update_index(Store(store), only_if_quick=True)
    database = _connect(store, views.names_in(Store(store)), described=True)
    database.execute("SET GLOBAL python_scan_all_frames = true")  # so that it finds a caller's frames by name
    return with_numbers(database)  # type: ignore[no-any-return]


def query(
    sql: str, parameters: Sequence[object] | Mapping[str, object] | None = None, *, store: StoreLike = None
) -> pl.DataFrame:
    """The rows of a query. `parameters` are the values of its `?` in order, or of its `$name` by name."""
    import polars as pl

    with explaining_errors(store):
        relation = connect_for(sql, store).sql(without_ending(sql), params=_bindable(parameters))
        return pl.DataFrame() if relation is None else to_polars(relation)


def connect_for(query: str, store: StoreLike = None) -> duckdb.DuckDBPyConnection:
    """A connection with just the views that a query names, which opens faster than one with them all."""
    words = catalog.words(query)
    if "paper_features" in words or "transactions_of" in words:
        update_index(Store(store), only_if_quick=True)
    reads_catalog = any(
        word in ("show", "information_schema") or word.startswith("duckdb_") for word in words
    )
    return _connect(store, views.names_in(Store(store)) if reads_catalog else words, described=reads_catalog)


def describe_views(*, store: StoreLike = None) -> pl.DataFrame:
    """Each view, with what one of its rows is."""
    import polars as pl

    with Store(store).read() as reader:
        found = views.public_definitions(reader, views.names_in(reader.store))
    rows = sorted((view.name, view.description) for view in found if view.is_public)
    return pl.DataFrame(rows, ["view", "description"], orient="row")


def views_script(*, store: StoreLike = None) -> str:
    """SQL that creates the views in any DuckDB client, over the files that are current now."""
    with Store(store).read() as reader:
        found = views.public_definitions(reader, views.names_in(reader.store))
    return "".join(f"{statement};\n\n" for statement in views.statements_for_users(found, described=True))


@contextmanager
def explaining_errors(store: StoreLike) -> Iterator[None]:
    """Turn DuckDB's complaints about a user's query into gtx's errors."""
    try:
        yield
    except duckdb.Error as error:
        message = str(error).strip()
        cause = message.partition("\n")[0]
        if ".parquet" in message and "/data/" in message:
            message = f"{cause}\nA file of the store may be damaged or missing. Run `gtx verify`."
        elif "Table with name" in cause:
            # DuckDB's own suggestion knows only the views that the query named.
            message = f"{cause} The views are: {', '.join(views.names_in(Store(store)))}."
        raise InputError(message) from None


def _connect(store: StoreLike, names: list[str], *, described: bool) -> duckdb.DuckDBPyConnection:
    reader = Store(store).read()
    found = views.public_definitions(reader, names)
    if found and not reader.manifest.version:
        log.warning(f"There is no store at {reader.store.root}, so the views are empty. See `gtx status`.")
    return open_on(reader, views.statements_for_users(found, described=described))


def _bindable(value: object) -> object:
    """DuckDB binds no Python integer past 128 bits, but reads one from its digits."""
    match value:
        case int() if value.bit_length() > 127:
            return duckdb.Value(str(value), duckdb.sqltype("BIGNUM"))
        case Mapping():
            return {name: _bindable(each) for name, each in value.items()}
        case list() | tuple():
            return [_bindable(each) for each in value]
    return value
