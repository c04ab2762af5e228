"""Users' own features: one SELECT in a file, run where it can read the snapshot's blocks and nothing else.

A model carries this SQL, so it may come from a stranger.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError
from gtx.etl.sources.files.tables.table import FileLike, read_text
from gtx.etl.store import StoreReader
from gtx.sql import catalog
from gtx.sql.text import identifier, literal

from ..db import connection
from ..db.database import without_ending
from ..db.workspace import workspace
from ..labels.views import SUPPLIED
from .definitions import FeatureDefinition, OwnFeatures, described_column, locate

VIEWS = ("transactions", "blocks", "logs", "swaps")
LONGEST_SQL = 100_000

_TABLE_FUNCTIONS = ("range", "generate_series", "unnest")
_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)|BOOLEAN|BIGNUM")
# Columns that stand beside the features in training sets and scores.
_RESERVED = {
    *("address", "as_of", "label", "source", "bot_id"),
    *("probability", "is_attacker", "first_block", "last_block"),
}


def load_own_features(reader: StoreReader, path: FileLike) -> OwnFeatures:
    """Read a user's file, and learn its columns without running it."""
    found = OwnFeatures(str(path), read_text(path).rstrip(), ())
    with _sandbox(reader, found, BlockSet(), None) as database:
        described = database.execute(f"DESCRIBE FROM {_subquery(found)}").fetchall()
    kinds = [(name.lower(), kind) for name, kind, *_ in described]
    if ("address", "VARCHAR") not in kinds or len(kinds) < 2:
        raise InputError(
            f"{found.file} returns {', '.join(name for name, _ in kinds)}. It must return `address` "
            "as text, and numeric columns, as in: SELECT from_address AS address, count(*) AS sent …"
        )
    kinds.remove(("address", "VARCHAR"))
    names = [name for name, _ in kinds]
    for name, kind in kinds:
        if not re.fullmatch(r"[a-z]\w*", name, re.ASCII) or name in _RESERVED or names.count(name) > 1:
            raise InputError(
                f"{locate(found, name)}: a feature cannot be named `{name}`. "
                "Give it a name of its own with AS, in letters, digits and _."
            )
        if not _NUMERIC.fullmatch(kind):
            raise InputError(f"{locate(found, name)}: `{name}` is {kind}. Make it a number, or leave it out.")
    notes = catalog.Definition("", found.sql).column_descriptions
    return OwnFeatures(
        found.file, found.sql, tuple(described_column(name, notes.get(name, "")) for name in names)
    )


def with_own_features(
    reader: StoreReader,
    definition: FeatureDefinition,
    blocks: BlockSet,
    rows: pl.LazyFrame,
    memory_limit: int | None = None,
) -> pl.LazyFrame:
    """Add the user's columns. An account that a file has no row or a null for gets 0."""
    for own in definition.own:
        values = _evaluate(reader, own, blocks, memory_limit).lazy()
        rows = rows.join(values, on="address", how="left", maintain_order="left")
        rows = rows.with_columns(pl.col(column.name).fill_null(0) for column in own.columns)
    return rows


def write_with_own_features(
    reader: StoreReader,
    definition: FeatureDefinition,
    blocks: BlockSet,
    sources: list[Path],
    target: Path,
    memory_limit: int | None,
) -> None:
    rows = pl.scan_parquet(sources, glob=False)
    with_own_features(reader, definition, blocks, rows, memory_limit).sink_parquet(target)


def _evaluate(
    reader: StoreReader, own: OwnFeatures, blocks: BlockSet, memory_limit: int | None
) -> pl.DataFrame:
    names = [column.name for column in own.columns]
    columns = "".join(f", {identifier(name)}::DOUBLE AS {identifier(name)}" for name in names)
    with _sandbox(reader, own, blocks, memory_limit) as database:
        query = f"SELECT lower(address) AS address{columns} FROM {_subquery(own)} WHERE address IS NOT NULL"
        values: pl.DataFrame = database.sql(query).pl()
    if (twice := values.filter(pl.col("address").is_duplicated())).height:
        raise InputError(
            f"{own.file} returns more than one row for {twice['address'][0]}. Group its rows by address."
        )
    for name in names:
        if (odd := values.filter(~pl.col(name).is_finite())).height:
            raise InputError(
                f"{locate(own, name)}: `{name}` is {odd[name][0]} for {odd['address'][0]}. "
                "Keep it finite: divide by nullif(x, 0), for example."
            )
    return values


def _subquery(own: OwnFeatures) -> str:
    """Its lines keep their numbers, for DuckDB's errors."""
    return f"({without_ending(own.sql)}\n)"


@contextmanager
def _sandbox(
    reader: StoreReader, own: OwnFeatures, blocks: BlockSet, memory_limit: int | None
) -> Iterator[duckdb.DuckDBPyConnection]:
    if len(own.sql) > LONGEST_SQL:
        raise InputError(f"{own.file} is over {LONGEST_SQL:,} characters long. Split it into several files.")
    with workspace(memory_limit) as database:
        used = [view for view in VIEWS if view in catalog.words(own.sql)]
        for found in connection.definitions(reader, used, blocks=blocks, supplied=SUPPLIED):
            database.execute(connection.statement(found))
        database.execute(
            f"SET allowed_directories = [{literal(reader.store.root / 'data')}];"
            "SET enable_external_access = false; SET autoload_known_extensions = false;"
            "SET python_enable_replacements = false; SET lock_configuration = true"
        )
        try:
            _check_reads_only_views(database, own)
            yield database
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            message, _, excerpt = str(error).partition("\nLINE ")
            line = f", line {excerpt.partition(':')[0]}" if excerpt else ""
            raise InputError(f"{own.file}{line}: {' '.join(message.split())}") from None


def _check_reads_only_views(database: duckdb.DuckDBPyConnection, own: OwnFeatures) -> None:
    """The store's files must be open to the views, so it is the query that may not name a file."""
    statements = database.extract_statements(own.sql)
    nodes: list[dict[str, Any]] = []
    tree = database.execute("SELECT json_serialize_sql(?)", [own.sql]).fetchall()[0][0]
    try:
        parsed = json.loads(tree, object_hook=lambda node: nodes.append(node) or node)  # type: ignore[func-returns-value]
    except RecursionError:
        raise InputError(f"{own.file} is nested too deeply. Name its parts with WITH.") from None
    if len(statements) != 1 or parsed["error"]:
        raise InputError(f"{own.file} must hold exactly one SELECT. Give each query a file of its own.")
    steps = {entry["key"].lower() for node in nodes if "cte_map" in node for entry in node["cte_map"]["map"]}
    readable = {*VIEWS, *(step for step in steps if re.fullmatch(r"\w+", step))}
    for node in nodes:
        if node.get("type") == "TABLE_FUNCTION":
            name, is_allowed = (called := node["function"]["function_name"]), called in _TABLE_FUNCTIONS
        elif node.get("type") == "BASE_TABLE":
            name = ".".join(filter(None, (node["catalog_name"], node["schema_name"], node["table_name"])))
            is_allowed = name.lower() in readable
        else:
            continue
        if not is_allowed:
            raise InputError(
                f"{locate(own, name)}: a feature cannot read `{name}`. Use the views {', '.join(VIEWS)}."
            )
