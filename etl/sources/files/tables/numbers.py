"""Numbers as spreadsheets spell them: 1234.5, 1,234.5 or 1.234,5."""

from collections.abc import Sequence

import polars as pl

from .table import Table

_SPACING = r"[\s'\x{202f}\x{a0}_]"
# Such as 1,234, whose mark can group thousands or be the decimal one.
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_DECIMAL_POINT = r"^[-+]?(\d*|\d{1,3}(,\d{3})+)(\.\d*)?([eE][-+]?\d+)?$"
_DECIMAL_COMMA = r"^[-+]?(\d*|\d{1,3}(\.\d{3})+)(,\d*)?([eE][-+]?\d+)?$"


def number_columns(table: Table, columns: Sequence[str]) -> pl.DataFrame:
    """The columns as finite floats. One spelling holds for the whole table."""
    is_text = [name for name in columns if table.rows.schema[name] == pl.String]
    numbers = table.rows.select(pl.col(name).cast(pl.Float64, strict=False) for name in columns)
    is_plain = all(numbers[name].null_count() == table.rows[name].null_count() for name in is_text)
    if is_text and (not is_plain or table.separator == ";"):
        numbers = numbers.with_columns(table.rows.select(_respelled(table, is_text)))
    for name in columns:
        table.refuse(
            ~pl.lit(numbers[name]).is_finite().fill_null(False),
            name,
            f"in column `{name}` is not a finite number. Fill it in, or remove the column",
        )
    return numbers


def _respelled(table: Table, columns: Sequence[str]) -> list[pl.Expr]:
    cells = {name: pl.col(name).str.replace_all(_SPACING, "").str.replace("\u2212", "-") for name in columns}

    def somewhere_only(spelling: str, other: str) -> bool:
        telling = (cell.str.contains(spelling) & ~cell.str.contains(other) for cell in cells.values())
        return bool(table.rows.select(pl.any_horizontal(telling).any()).item())

    has_point = somewhere_only(_DECIMAL_POINT, _DECIMAL_COMMA)
    has_comma = somewhere_only(_DECIMAL_COMMA, _DECIMAL_POINT)
    if has_point == has_comma:
        # Semicolons are the sign of a locale in which 1.234 is an integer.
        doubtful = "[.,]" if table.separator == ";" else ","
        for name, cell in cells.items():
            table.refuse(
                cell.str.contains(_EITHER) & cell.str.contains(doubtful),
                name,
                f"in column `{name}` is ambiguous. Save numbers with a decimal point and no grouping",
            )
    spelling, grouping = (_DECIMAL_COMMA, ".") if has_comma and not has_point else (_DECIMAL_POINT, ",")
    return [
        pl.when(cell.str.contains(spelling))
        .then(cell.str.replace_all(grouping, "", literal=True).str.replace(",", "."))
        .cast(pl.Float64, strict=False)
        for cell in cells.values()
    ]
