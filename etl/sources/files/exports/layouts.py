"""Tell by its columns what an exported table holds, and convert its rows to gtx's columns."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl
import pyarrow as pa

from ....datasets import DATASETS, Column, Dataset, Exported, Need, Type, of_kind, to_table
from ....errors import InputError
from ..tables.table import Table
from .cells import CONVERSIONS
from .cut_files import refuse_cut_cell, refuse_too_little_gas
from .history_layouts import DUNE, DUNE_TYPES, FAILURE_FLAGS, TXLIST

_TRANSACTIONS = DATASETS["transactions"].columns
RECEIPT_FIELDS = (
    "contract_address",
    "gas_used",
    "gas_price_wei",
    "success",
    "l1_fee_wei",
    "cumulative_gas_used",
)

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

# A table has the first layout that fits it. Headers come last, since other tables repeat their columns.
LAYOUTS = [each for each in (DUNE, TXLIST, *of_kind("blocks"), RECEIPTS) if each.exported.signs]
LAYOUTS.sort(key=lambda layout: layout.name == "blocks")
# Etherscan's token transfers and internal transactions have the columns of `txlist`, and one of these.
_OF_NO_USE = {"tokensymbol", "traceid", "tokenid"}
# Any table may say which chain, and which version of a block, its rows belong to.
_CONTEXT = {"block_hash": Column(Type.HASH), "chain_id": Column(Type.BIGINT)}


def layout_of(table: Table) -> Dataset | None:
    columns = set(table.columns)
    fitting = [each for each in LAYOUTS if any(sign <= columns for sign in each.exported.signs)]
    return None if columns & _OF_NO_USE or not fitting else fitting[0]


def needed_columns(layout: Dataset) -> dict[str, Need]:
    required = {name: Need.VALUES for name, column in layout.columns.items() if column.required}
    return {
        name: need for name, need in {**required, **layout.exported.needs}.items() if need != Need.NOTHING
    }


def typed_rows(table: Table, layout: Dataset) -> pl.DataFrame:
    """The rows with every column of the layout. Those that the table lacks are null."""
    table, columns = _prepared(table, layout), _columns(layout)
    needs = needed_columns(layout)
    names = {name: (name, *layout.exported.names.get(name, ())) for name in columns}
    found = {name: next((each for each in names[name] if each in table.columns), None) for name in columns}
    if lacking := {name: names[name][-1] for name in needs if not found[name]}:
        raise _lacking_columns(table, layout, lacking)
    typed = []
    for name, given in found.items():
        convert, dtype = CONVERSIONS[columns[name].type]
        cells = (convert(table, given) if given else pl.Series().clear(table.rows.height)).cast(dtype)
        if given and needs.get(name) is Need.VALUES and cells.has_nulls():
            problem = f"stands in column `{given}`, which needs a value. Export the file again"
            table.refuse(pl.lit(cells.is_null()), given, problem)
        if needs.get(name) is Need.COLUMN and columns[name].type is Type.BYTES:
            cells = cells.fill_null(b"")  # some tools write nothing for 0x
        typed.append(cells.alias(name))
    rows = pl.DataFrame(typed)
    for name in (name for name, given in found.items() if given and given == table.ends_inside):
        refuse_cut_cell(table, rows, name, columns[name].type)
    if layout.kind == "histories":  # blocks have their headers to be checked against
        refuse_too_little_gas(table, rows["gas_used"], str(found["gas_used"]))
    return rows.with_columns(~pl.col("success")) if found.get("success") in FAILURE_FLAGS else rows


def no_rows(layout: Dataset) -> pl.DataFrame:
    columns = _columns(layout)
    return pl.DataFrame(schema={name: CONVERSIONS[column.type][1] for name, column in columns.items()})


def as_table(name: str, rows: pl.DataFrame) -> pa.Table:
    return to_table(name, {each.name: each.to_arrow(compat_level=pl.CompatLevel.oldest()) for each in rows})


def _columns(layout: Dataset) -> dict[str, Column]:
    # Some nodes give huge log indexes, which are renumbered later.
    wider = {"log_index": Column(Type.BIGINT)} if "log_index" in layout.columns else {}
    return {**_CONTEXT, **layout.columns, **wider}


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
    if layout is DUNE and "type" in rows.columns:
        kind = table.text("type")
        rows = rows.with_columns(transaction_type=kind.replace(DUNE_TYPES).cast(pl.Int32, strict=False))
    # Etherscan lists a genesis allocation as sent by GENESIS, with GENESIS_<address> for a hash.
    if layout.kind == "histories" and rows.schema.get("hash") == rows.schema.get("from") == pl.String:
        table.refuse(pl.col("from").is_null(), "from", "stands in column `from`. Export the file again")
        rows = rows.with_columns(
            pl.col("hash").str.replace("(?i)^GENESIS_", "0x" + "00" * 12),
            pl.col("from").replace(["GENESIS", "genesis"], None),
        )
    return replace(table, rows=rows)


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
