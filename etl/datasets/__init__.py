"""The stored tables: their columns, and how they are written as Parquet."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

WEI = "DECIMAL(38, 0)"

_TRANSACTIONS = {
    "block_number": "BIGINT",
    "block_time": "TIMESTAMP",
    "transaction_index": "INTEGER",
    "transaction_hash": "BLOB",
    "nonce": "BIGINT",
    "from_address": "BLOB",
    "to_address": "BLOB",
    "contract_address": "BLOB",
    "value_wei": WEI,
    "gas_limit": "BIGINT",
    "gas_used": "BIGINT",
    "gas_price_wei": WEI,
    "success": "BOOLEAN",
    # The first four bytes of `input`, or null where it is shorter: features never read calldata.
    "method_id": "BLOB",
    "input": "BLOB",
    "transaction_type": "INTEGER",
    "max_fee_per_gas_wei": WEI,
    "max_priority_fee_per_gas_wei": WEI,
    "l1_fee_wei": WEI,
}

# Types are DuckDB's, so that opening a store need not import Arrow. Times are UTC.
COLUMNS = {
    "blocks": {
        "block_number": "BIGINT",
        "block_hash": "BLOB",
        "parent_hash": "BLOB",
        "block_time": "TIMESTAMP",
        "fee_recipient": "BLOB",
        "gas_used": "BIGINT",
        "gas_limit": "BIGINT",
        "base_fee_wei": WEI,
        "transaction_count": "INTEGER",
    },
    "transactions": _TRANSACTIONS,
    "logs": {
        "block_number": "BIGINT",
        "transaction_index": "INTEGER",
        "log_index": "INTEGER",
        "address": "BLOB",
        "topic0": "BLOB",
        "topic1": "BLOB",
        "topic2": "BLOB",
        "topic3": "BLOB",
        "data": "BLOB",
    },
    "histories": _TRANSACTIONS,
    "coverage": {"address": "BLOB", "first_block": "BIGINT", "last_block": "BIGINT", "whole": "BOOLEAN"},
}

_NEVER_REPEATED = {"transaction_hash", "block_hash", "parent_hash"}
# Calldata and log data recur, but further apart than a compressor looks: a large dictionary holds each once.
_DICTIONARY_BYTES = 32 << 20
_ROW_GROUP_ROWS = 122_880


@cache
def schema(table: str) -> pa.Schema:
    import pyarrow as pa

    arrow_types = {
        "BIGINT": pa.int64(),
        "INTEGER": pa.int32(),
        "BOOLEAN": pa.bool_(),
        "BLOB": pa.binary(),
        "TIMESTAMP": pa.timestamp("us"),
        WEI: pa.decimal128(38, 0),
    }
    return pa.schema({name: arrow_types[kind] for name, kind in COLUMNS[table].items()})


def to_parquet(table: str, rows: pa.Table) -> pa.Buffer:
    """Encode rows, first casting those of a declared table to its schema."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    if table in COLUMNS:
        rows = rows.select(schema(table).names).cast(schema(table))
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
