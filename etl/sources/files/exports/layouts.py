"""Tell by its columns what an exported table holds, and convert its rows to gtx's columns."""

from collections.abc import Mapping

import polars as pl

from ....datasets import DATASETS, Column, Dataset, Exported, Need, Type, of_kind
from ....errors import InputError
from ..tables.table import Table
from .cells import CONVERSIONS

_TRANSACTIONS = DATASETS["transactions"].columns
RECEIPT_FIELDS = ("contract_address", "gas_used", "gas_price_wei", "success", "l1_fee_wei")
_FAILURE_FLAGS = ("is_error", "iserror")

# ethereum-etl writes these columns of `transactions` to a file of their own.
RECEIPTS = Dataset(
    name="receipts",
    kind="blocks",
    key=("transaction_hash",),
    columns={name: _TRANSACTIONS[name] for name in ("block_number", "transaction_hash", *RECEIPT_FIELDS)},
    exported=Exported(
        signs=[{"transaction_hash", "cumulative_gas_used"}],
        names={"gas_price_wei": ("effective_gas_price",), "success": ("status",), "l1_fee_wei": ("l1_fee",)},
        needs={"success": Need.COLUMN},
    ),
)
# Etherscan's rows of an account. Only a genesis allocation lacks a sender or nonce.
TXLIST = DATASETS["histories"]._replace(
    columns={**_TRANSACTIONS, "confirmations": Column(Type.BIGINT, stored=False)},
    exported=Exported(
        signs=[{"hash", "from", "to"}],
        names={
            "block_number": ("blocknumber",),
            "block_time": ("time_stamp", "timestamp"),
            "transaction_index": ("transactionindex",),
            "transaction_hash": ("hash",),
            "from_address": ("from",),
            "to_address": ("to",),
            "contract_address": ("contractaddress",),
            "value_wei": ("value",),
            "gas_limit": ("gas",),
            "gas_used": ("gasused",),
            "gas_price_wei": ("gas_price", "gasprice"),
            # Not `txreceipt_status`, which is empty before Byzantium and at times wrong after it.
            "success": _FAILURE_FLAGS,
        },
        needs={
            **dict.fromkeys(
                ("block_time", "value_wei", "gas_limit", "gas_price_wei", "success"), Need.VALUES
            ),
            **dict.fromkeys(
                ("nonce", "from_address", "to_address", "contract_address", "input"), Need.COLUMN
            ),
        },
    ),
)

# A table has the first layout that fits it. Headers come last, since other tables repeat their columns.
LAYOUTS = [each for each in (TXLIST, *of_kind("blocks"), RECEIPTS) if each.exported.signs]
LAYOUTS.sort(key=lambda layout: layout.name == "blocks")
# Etherscan's token transfers and internal transactions have the columns of `txlist`, and one of these.
_OF_NO_USE = {"tokensymbol", "traceid", "tokenid"}
# Any table may say which chain, and which version of a block, its rows belong to.
_CONTEXT = {"block_hash": Column(Type.HASH), "chain_id": Column(Type.BIGINT)}


def layout_of(table: Table) -> Dataset | None:
    columns = set(table.columns)
    fitting = [each for each in LAYOUTS if any(sign <= columns for sign in each.exported.signs)]
    return None if columns & _OF_NO_USE or not fitting else fitting[0]


def typed_rows(table: Table, layout: Dataset) -> pl.DataFrame:
    """The rows with every column of the layout. Those that the table lacks are null."""
    table, columns = _prepared(table, layout), {**_CONTEXT, **layout.columns}
    required = {name: Need.VALUES for name, column in columns.items() if column.required}
    needs = dict.fromkeys(columns, Need.NOTHING) | required | dict(layout.exported.needs)
    names = {name: (name, *layout.exported.names.get(name, ())) for name in columns}
    found = {name: next((each for each in names[name] if each in table.columns), None) for name in columns}
    if lacking := {
        name: names[name][-1] for name in columns if needs[name] != Need.NOTHING and not found[name]
    }:
        raise _lacking_columns(table, layout, lacking)
    typed = []
    for name, given in found.items():
        convert, dtype = CONVERSIONS[columns[name].type]
        cells = (
            convert(table, given).cast(dtype) if given else pl.Series(dtype=dtype).clear(table.rows.height)
        )
        if given and needs[name] is Need.VALUES and cells.has_nulls():
            problem = f"stands in column `{given}`, which needs a value. Export the file again"
            table.refuse(pl.lit(cells.is_null()), given, problem)
        if needs[name] is Need.COLUMN and columns[name].type is Type.BYTES:
            cells = cells.fill_null(b"")  # some tools write nothing for 0x
        typed.append(cells.alias(name))
    rows = pl.DataFrame(typed)
    return rows.with_columns(~pl.col("success")) if found.get("success") in _FAILURE_FLAGS else rows


def no_rows(layout: Dataset) -> pl.DataFrame:
    columns = {**_CONTEXT, **layout.columns}
    return pl.DataFrame(schema={name: CONVERSIONS[column.type][1] for name, column in columns.items()})


def _prepared(table: Table, layout: Dataset) -> Table:
    """Undo the spellings that no column's type accounts for."""
    rows = table.rows
    if "topics" in rows.columns:
        listed = pl.col("topics")
        if not rows.schema["topics"].is_nested():
            listed = listed.cast(pl.String).str.extract_all(r"""[^\s,;|'"\[\]]+""")
        rows = rows.with_columns(topics=listed).with_columns(
            pl.col("topics").list.get(number, null_on_oob=True).alias(f"topic{number}") for number in range(4)
        )
    # Etherscan lists a genesis allocation as sent by GENESIS, with GENESIS_<address> for a hash.
    if layout.kind == "histories" and rows.schema.get("hash") == rows.schema.get("from") == pl.String:
        table.refuse(pl.col("from").is_null(), "from", "stands in column `from`. Export the file again")
        rows = rows.with_columns(
            pl.col("hash").str.replace("(?i)^GENESIS_", "0x" + "00" * 12),
            pl.col("from").replace(["GENESIS", "genesis"], None),
        )
    return Table(table.source, rows, table.unit)


def _lacking_columns(table: Table, layout: Dataset, lacking: Mapping[str, str]) -> InputError:
    if "value_wei" in lacking and any(name.startswith("value_") for name in table.columns):
        return InputError(
            f"{table.source} has amounts only as floats or wrapped integers, which are not exact. "
            "Run cryo again with `--u256-types string`."
        )
    return InputError(
        f"{table.source} looks like rows of {layout.name}, but lacks `{'`, `'.join(lacking.values())}`. "
        "Export it again with all its columns, or get the rows with `gtx fetch`."
    )
