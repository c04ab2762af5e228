"""Refuse a CSV that breaks off inside its last line, where a cut number would still read as a number."""

import re

import polars as pl

from ....datasets import Type
from ....errors import InputError
from ..tables.table import LINE, Table

# A transfer uses 21,000. Refunds and repricing can halve that, and system transactions use none.
_LEAST_GAS = 5000


def last_column(table: Table, line: str, names: list[str]) -> str | None:
    """The column of a line's last cell, unless a quote closes that cell."""
    cells = re.sub('"[^"]*"', "", line.strip(" ")).count(table.separator) + 1
    if cells < len(names):
        raise InputError(
            f"{table.source}, line {table.rows[LINE][-1]}: the file breaks off in column "
            f"`{names[cells - 1]}`. Save or download it again."
        )
    return None if cells > len(names) or line.endswith('"') else names[-1]


def refuse_cut_cell(table: Table, rows: pl.DataFrame, name: str, kind: Type) -> None:
    """Refuse a file with no final line end, unless its last cell cannot be the start of a longer one."""
    cell = pl.col(name)
    saved_at = pl.col("block_number") + cell
    proofs = {
        "gas_used": cell * 10 > pl.col("gas_limit") if "gas_limit" in rows.columns else pl.lit(False),
        "confirmations": saved_at >= saved_at.shift(fill_value=saved_at.first()).min(),
        "to_address": cell.is_not_null(),
    }
    # A cut in any of these leaves a cell that is refused, or a chain that differs from the other rows'.
    is_evident = kind in (Type.HASH, Type.ADDRESS, Type.BOOLEAN) or name in ("chain_id", "transaction_type")
    is_uncut = proofs.get(name, pl.lit(is_evident)) | cell.is_null().all()
    if not rows.select(is_uncut.last()).item():
        table.refuse(
            pl.col(LINE) == pl.col(LINE).last(),
            str(table.ends_inside),
            f"in column `{table.ends_inside}` ends the file with no line break, so it may be cut off. "
            "Save or download the file again; if it is complete, add the line break",
        )


def refuse_too_little_gas(table: Table, gas_used: pl.Series, column: str) -> None:
    """This finds a cut cell also where the file has gained a line end since."""
    problem = "is less gas than any transaction uses, so the cell was cut or changed. Save the file again"
    table.refuse(pl.lit(gas_used.is_between(1, _LEAST_GAS - 1)), column, problem)
