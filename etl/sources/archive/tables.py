"""A chunk's files as the tables that a node gives for the same blocks."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...blockset import BlockSet
from ...chains import MAINNET
from ...datasets import DATASETS, check_blocks, to_table
from ...datasets._arrow import floats
from ..block_rows import BlockRows, blocks_lacking_logs, with_counts
from .download import reading_archive
from .pieces import Layout, null_unless, pick, read_pieces, split_blocks, tidy, where

ABSENT = "the archive does not have it"

_BYZANTIUM = 4_370_000  # on mainnet, the first block whose receipts tell success


def _layout(table: str, name: str, key: tuple[str, ...], columns: str, **renamed: str) -> Layout:
    """The files must have `columns`, under our names, and the `renamed` ones. Others are read if present."""
    declared = DATASETS[table]
    types = {ours: (renamed.get(ours, ours), column.type) for ours, column in declared.columns.items()}
    return Layout(name, types, key, declared.key, frozenset(types.keys() - columns.split() - renamed.keys()))


BLOCKS = _layout(
    "blocks",
    "block",
    ("block_number",),
    "block_number block_hash gas_used",
    block_time="block_date_time",
    fee_recipient="author",
    base_fee_wei="base_fee_per_gas",
)
TRANSACTIONS = _layout(
    "transactions",
    "transaction",
    ("block_number", "transaction_hash"),
    "block_number transaction_index transaction_hash nonce from_address to_address input gas_limit gas_used "
    "transaction_type success",
    value_wei="value",
    gas_price_wei="gas_price",
    max_fee_per_gas_wei="max_fee_per_gas",
    max_priority_fee_per_gas_wei="max_priority_fee_per_gas",
)
_LOG_KEY = ("block_number", "transaction_index", "log_index")
LOGS = _layout(
    "logs", "logs", _LOG_KEY, f"{' '.join(_LOG_KEY)} address topic0 topic1 topic2 topic3 data"
)._replace(order=_LOG_KEY)


class Piece(NamedTuple):
    """Some blocks of a chunk, read but not yet converted."""

    blocks: BlockSet
    headers: pa.Table  # of the whole chunk
    transactions: pa.Table
    logs: pa.Table | None


def read_chunk(
    files: Mapping[str, Path], chain_id: int, blocks: BlockSet | None = None
) -> Iterator[BlockRows]:
    """Convert a chunk on disk: the paths of its `block`, `transaction` and any `logs` file, by those names.

    By default, the blocks are those in its block file. A file that cannot be read raises `UnusableFile`.
    """
    with reading_archive():
        block, transactions = pq.ParquetFile(files[BLOCKS.name]), pq.ParquetFile(files[TRANSACTIONS.name])
        logs = pq.ParquetFile(files[LOGS.name]) if LOGS.name in files else None
        headers = read_headers(block)
        held = BlockSet.of(headers["block_number"].to_pylist())
        for piece in split_chunk(headers, transactions, logs, held if blocks is None else held & blocks):
            yield convert(piece, chain_id)


def read_headers(file: pq.ParquetFile) -> pa.Table:
    numbers = floats(file.read(["block_number"])["block_number"]).astype(np.int64)
    if not len(numbers):
        raise ValueError("its block file is empty")
    return tidy(next(read_pieces(file, BLOCKS, [BlockSet.of(numbers.tolist())])), BLOCKS)


def split_chunk(
    headers: pa.Table, transactions: pq.ParquetFile, logs: pq.ParquetFile | None, blocks: BlockSet
) -> Iterator[Piece]:
    pieces = split_blocks(blocks, len(headers), *filter(None, (transactions, logs)))
    logged = read_pieces(logs, LOGS, pieces) if logs else [None] * len(pieces)
    for piece, *tables in zip(pieces, read_pieces(transactions, TRANSACTIONS, pieces), logged, strict=True):
        yield Piece(piece, headers, *tables)


def convert(piece: Piece, chain_id: int) -> BlockRows:
    """The blocks that pass every check, and the reason for each of the others."""
    headers = _complete_headers(piece.headers, piece.blocks)
    tables = {
        "blocks": headers,
        "transactions": _complete_transactions(tidy(piece.transactions, TRANSACTIONS), headers, chain_id),
    }
    failures = dict.fromkeys(piece.blocks - BlockSet.of(headers["block_number"].to_pylist()), ABSENT)
    if piece.logs is not None:
        tables["logs"] = to_table("logs", _columns(tidy(piece.logs, LOGS)))
        failures |= dict.fromkeys(
            blocks_lacking_logs(tables), "the archive has its token transfers, but no logs of them"
        )
    if failures:
        tables = {
            name: where(rows, ~np.isin(floats(rows["block_number"]), list(failures)))
            for name, rows in tables.items()
        }
    tables, contradictions = check_blocks(tables, chain_id)
    return BlockRows([with_counts(tables)], contradictions | failures)


def _complete_headers(headers: pa.Table, blocks: BlockSet) -> pa.Table:
    numbers, columns = floats(headers["block_number"]), _columns(headers)
    follows = np.diff(numbers, prepend=np.nan) == 1
    columns["parent_hash"] = pick(headers["block_hash"], np.arange(len(numbers)) - 1, follows)
    columns["base_fee_wei"] = null_unless(headers["base_fee_wei"], floats(headers["base_fee_wei"]) > 0)
    return where(to_table("blocks", columns), np.isin(numbers, list(blocks)))


def _complete_transactions(rows: pa.Table, headers: pa.Table, chain_id: int) -> pa.Table:
    """The archive writes 0 or true for what a transaction does not have. A node leaves it out."""
    numbers, listed, columns = floats(rows["block_number"]), floats(headers["block_number"]), _columns(rows)
    columns["block_time"] = pick(
        headers["block_time"], listed.searchsorted(numbers), np.isin(numbers, listed)
    )
    has_caps = floats(rows["transaction_type"]) >= 2
    for cap in ("max_fee_per_gas_wei", "max_priority_fee_per_gas_wei"):
        columns[cap] = null_unless(rows[cap], has_caps)
    columns["success"] = null_unless(rows["success"], numbers >= (_BYZANTIUM if chain_id == MAINNET else 0))
    return to_table("transactions", columns)


def _columns(rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(rows.column_names, rows.columns, strict=True))
