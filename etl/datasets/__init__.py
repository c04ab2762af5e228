"""The stored tables. Each file whose name has no leading underscore declares one, as its `DATASET`.

Opening a store imports them all, so they import Arrow only inside their functions.
"""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ._declaration import Column as Column
from ._declaration import Dataset as Dataset
from ._declaration import Exported as Exported
from ._declaration import Need as Need
from ._declaration import Tables as Tables
from ._declaration import Type as Type

if TYPE_CHECKING:
    import pyarrow as pa

DATASETS: dict[str, Dataset] = {
    path.stem: import_module(f"{__name__}.{path.stem}").DATASET
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))
}
COLUMNS = {name: dataset.sql_types for name, dataset in DATASETS.items()}

_NEVER_REPEATED = {"transaction_hash", "block_hash", "parent_hash"}
# Calldata and log data recur, but further apart than a compressor looks: a large dictionary holds each once.
_DICTIONARY_BYTES = 32 << 20
_ROW_GROUP_ROWS = 122_880


def of_kind(kind: str) -> list[Dataset]:
    """The tables that a part of this kind can hold."""
    return [dataset for dataset in DATASETS.values() if dataset.kind == kind]


@cache
def schema(table: str) -> pa.Schema:
    """The stored columns."""
    import pyarrow as pa

    return pa.schema(map(_schema_with_unstored(table).field, COLUMNS[table]))


def to_table(table: str, columns: Mapping[str, pa.Array | pa.ChunkedArray]) -> pa.Table:
    """A source's columns as every declared one, the unstored included: typed, then derived or else null."""
    dataset, rows = DATASETS[table], _typed(columns, _schema_with_unstored(table))
    for name, derived in (dataset.derive(rows) if dataset.derive else {}).items():
        rows = rows.set_column(rows.column_names.index(name), name, derived)
    return rows


def check_blocks(tables: Tables, chain_id: int) -> tuple[Tables, dict[int, str]]:
    """The rows of the blocks that break no rule, in key order, and each other block's contradiction.

    `tables` holds `blocks`, `transactions` and any others of their kind, from `to_table` or from the store.
    """
    from ._checking import check

    complete = {name: _typed(_columns(rows), _schema_with_unstored(name)) for name, rows in tables.items()}
    return check(DATASETS, complete, chain_id)


def conform(table: str, rows: pa.Table) -> pa.Table:
    """Just the stored columns. One that was declared after the rows were written is null."""
    return _typed(_columns(rows), schema(table))


def to_parquet(table: str, rows: pa.Table) -> pa.Buffer:
    """Encode rows. Those of a declared table are first conformed to it."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    if table in DATASETS:
        rows = conform(table, rows)
    sink = pa.BufferOutputStream()
    pq.write_table(
        rows,
        sink,
        compression="zstd",
        compression_level=1,
        row_group_size=_ROW_GROUP_ROWS,
        use_dictionary=[name for name in rows.column_names if name not in _NEVER_REPEATED],
        dictionary_pagesize_limit=_DICTIONARY_BYTES,
        write_statistics=[name for name in rows.column_names if name in ("block_number", "block_time")],
        store_schema=False,
    )
    return sink.getvalue()


@cache
def _schema_with_unstored(table: str) -> pa.Schema:
    import pyarrow as pa

    from ._arrow import ARROW_TYPES

    return pa.schema({name: ARROW_TYPES[column.type] for name, column in DATASETS[table].columns.items()})


def _columns(rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(rows.column_names, rows.columns, strict=True))


def _typed(columns: Mapping[str, pa.Array | pa.ChunkedArray], wanted: pa.Schema) -> pa.Table:
    import pyarrow as pa

    length = len(next(iter(columns.values())))
    arrays = [columns[each.name] if each.name in columns else pa.nulls(length, each.type) for each in wanted]
    return pa.Table.from_arrays(arrays, schema=wanted)
