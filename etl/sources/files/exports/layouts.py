"""The tables that cryo, ethereum-etl and Etherscan write, told apart by their columns."""

from collections.abc import Mapping
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

import polars as pl

from ....errors import InputError
from ..tables.table import LINE, Table
from .cells import Convert, address, byte_strings, count, flag, hash32, position, seconds, wei


class Need(Enum):
    EVERY_CELL = auto()
    THE_COLUMN = auto()  # some of its cells are empty
    NOTHING = auto()


class Column(NamedTuple):
    convert: Convert
    need: Need
    others: tuple[str, ...] = ()  # names by which the tools know it, best first


def _filled(convert: Convert, *others: str) -> Column:
    return Column(convert, Need.EVERY_CELL, others)


def _present(convert: Convert, *others: str) -> Column:
    return Column(convert, Need.THE_COLUMN, others)


def _optional(convert: Convert, *others: str) -> Column:
    return Column(convert, Need.NOTHING, others)


_PLACE = {"block_number": _filled(count), "block_hash": _optional(hash32), "chain_id": _optional(count)}

LAYOUTS: dict[str, dict[str, Column]] = {
    "blocks": _PLACE
    | {
        "block_number": _filled(count, "number"),
        "block_hash": _filled(hash32, "hash"),
        "parent_hash": _optional(hash32),
        "block_time": _filled(seconds, "timestamp"),
        "fee_recipient": _optional(address, "miner", "author"),
        "gas_used": _filled(count),
        "gas_limit": _optional(count),
        "base_fee_wei": _optional(wei, "base_fee_per_gas"),
        "transaction_count": _optional(position),
        "logs_bloom": _optional(byte_strings),
    },
    "transactions": _PLACE
    | {
        "transaction_index": _filled(position),
        "transaction_hash": _filled(hash32, "hash"),
        "nonce": _present(count),
        "from_address": _filled(address),
        "to_address": _present(address),
        "contract_address": _optional(address, "receipt_contract_address"),
        "value_wei": _filled(wei, "value_string", "value_str", "value_binary", "value"),
        "gas_limit": _filled(count, "gas"),
        "gas_used": _optional(count, "receipt_gas_used"),
        "gas_price_wei": _present(wei, "receipt_effective_gas_price", "gas_price"),
        "listed_price_wei": _optional(wei, "gas_price"),
        "success": _optional(flag, "receipt_status"),
        "input": _present(byte_strings),
        "transaction_type": _optional(position),
        "max_fee_per_gas_wei": _optional(wei, "max_fee_per_gas"),
        "max_priority_fee_per_gas_wei": _optional(wei, "max_priority_fee_per_gas"),
        "l1_fee_wei": _optional(wei, "receipt_l1_fee"),
    },
    "receipts": _PLACE
    | {
        "transaction_hash": _filled(hash32),
        "contract_address": _optional(address),
        "gas_used": _filled(count),
        "gas_price_wei": _optional(wei, "effective_gas_price"),
        "success": _present(flag, "status"),
        "l1_fee_wei": _optional(wei, "l1_fee"),
    },
    "logs": _PLACE
    | {
        "transaction_index": _filled(position),
        "log_index": _filled(position),
        "address": _filled(address),
        **{f"topic{number}": _present(hash32) for number in range(4)},
        "data": _present(byte_strings),
    },
    # Named as the fields of `TxlistRow`. Only a genesis allocation lacks a sender or nonce.
    "txlist": {
        "block_number": _filled(count, "blocknumber"),
        "time_stamp": _filled(seconds, "timestamp"),
        "transaction_index": _filled(position, "transactionindex"),
        "hash": _filled(hash32),
        "nonce": _present(count),
        "sender": _present(address, "from"),
        "to": _present(address),
        "contract_address": _present(address, "contractaddress"),
        "value": _filled(wei),
        "gas": _filled(count),
        "gas_used": _filled(count, "gasused"),
        "gas_price": _filled(wei, "gasprice"),
        "is_error": _filled(flag, "iserror"),
        "input": _present(byte_strings),
        "confirmations": _optional(count),
    },
}

WEBSITE = "Etherscan's website CSV"

# A table is of the first kind for which it has all the columns of one set. None: of no use to gtx.
_SIGNS: list[tuple[str | None, list[set[str]]]] = [
    (WEBSITE, [{"blockno"}, {"unixtimestamp"}, {"txn_fee", "datetime_utc"}]),
    (None, [{"tokensymbol"}, {"traceid"}, {"tokenid"}]),
    ("txlist", [{"hash", "from", "to"}]),
    ("logs", [{"log_index", "topics"}, {"log_index", "topic0"}]),
    ("transactions", [{"from_address", "nonce"}, {"from_address", "gas_price"}]),
    ("receipts", [{"transaction_hash", "cumulative_gas_used"}]),
    ("blocks", [{"number", "hash"}, {"block_hash", "author"}, {"block_hash", "timestamp", "gas_used"}]),
]


def kind_of(table: Table) -> str | None:
    columns = set(table.columns)
    return next((kind for kind, signs in _SIGNS if any(sign <= columns for sign in signs)), None)


def typed_rows(table: Table, kind: str) -> pl.DataFrame:
    """The rows with the columns of their kind, under gtx's names."""
    table = _prepared(table, kind)
    found = {
        name: next((each for each in (name, *column.others) if each in table.columns), None)
        for name, column in LAYOUTS[kind].items()
    }
    _refuse_lacking(table, kind, found)
    typed = {}
    for name, column in LAYOUTS[kind].items():
        if given := found[name]:
            typed[name] = column.convert(table, given)
            if column.need is Need.EVERY_CELL and typed[name].has_nulls():
                problem = f"stands in column `{given}`, which needs a value. Export the file again"
                table.refuse(pl.lit(typed[name].is_null()), given, problem)
        else:
            typed[name] = no_rows(kind)[name].clear(table.rows.height)
    return pl.DataFrame(typed)


@cache
def no_rows(kind: str) -> pl.DataFrame:
    empty = Table("", pl.DataFrame(schema=dict.fromkeys([LINE, *LAYOUTS[kind]], pl.String)))
    return pl.DataFrame({name: column.convert(empty, name) for name, column in LAYOUTS[kind].items()})


def _prepared(table: Table, kind: str) -> Table:
    rows = table.rows
    if kind == "logs" and "topics" in rows.columns:
        listed = pl.col("topics")
        if not rows.schema["topics"].is_nested():
            listed = listed.cast(pl.String).str.extract_all(r"""[^\s,;|'"\[\]]+""")
        rows = rows.with_columns(topics=listed).with_columns(
            pl.col("topics").list.get(number, null_on_oob=True).alias(f"topic{number}") for number in range(4)
        )
    if kind == "txlist" and rows.schema["hash"] == rows.schema["from"] == pl.String:
        table.refuse(pl.col("from").is_null(), "from", "stands in column `from`. Export the file again")
        rows = rows.with_columns(
            pl.col("hash").str.replace("(?i)^GENESIS_", "0x" + "00" * 12),
            pl.col("from").replace(["GENESIS", "genesis"], None),
        )
    return Table(table.source, rows, table.unit)


def _refuse_lacking(table: Table, kind: str, found: Mapping[str, str | None]) -> None:
    if not found.get("value_wei", True) and any(name.startswith("value_") for name in table.columns):
        raise InputError(
            f"{table.source} has amounts only as floats or wrapped integers, which are not exact. "
            "Run cryo again with `--u256-types string`."
        )
    lacking = [
        f"`{(column.others or [name])[-1]}`"
        for name, column in LAYOUTS[kind].items()
        if not found[name] and column.need is not Need.NOTHING
    ]
    if lacking:
        raise InputError(
            f"{table.source} looks like {kind} rows, but lacks {', '.join(lacking)}. "
            "Export it again with all its columns, or get the rows with `gtx fetch`."
        )
