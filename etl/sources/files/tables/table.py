"""Read a table as people save it: any common separator or letter case, blank rows, a title on top."""

import os
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from ....errors import InputError, name_some
from ....wording import count
from .headers import ADDRESS_CELL, Header, find_header, header_above_addresses, plain_name
from .patterns import HEX_ADDRESS
from .text import PARQUET, ZIP, existing_file, refuse_deep_json, starts_as_json, starts_with
from .text import FileLike as FileLike
from .text import read_text as read_text
from .workbook import sheet_as_csv

LINE = "__line"

type Spellings = Mapping[str, Collection[str]]

_SPARE_COLUMNS = 8


@dataclass
class Table:
    """Rows with plain column names, and their place in the file in the column `LINE`."""

    source: str
    rows: pl.DataFrame
    unit: str = "line"
    separator: str = ","
    ends_inside: str | None = None  # the column whose last cell ends the file, and so may have been cut

    @property
    def columns(self) -> list[str]:
        return [name for name in self.rows.columns if name != LINE]

    def text(self, column: str) -> pl.Expr:
        """A column as trimmed text, with a message where the table lacks it."""
        if column not in self.rows.columns:
            raise InputError(
                f"{self.source} has no `{column}` column, only: {', '.join(self.columns)}. "
                "Name it in the header row."
            )
        if self.rows.schema[column].is_nested():
            raise InputError(f"{self.source} has lists or objects under `{column}`. Give one value a row.")
        if self.rows.schema[column] == pl.Binary:
            return as_hex(column)
        return pl.col(column).cast(pl.String).str.strip_chars()

    def refuse(self, is_bad: pl.Expr, column: str, problem: str) -> None:
        """Stop at the first row where `is_bad` holds, naming its line and its value in `column`."""
        if (bad := self.rows.filter(is_bad)).height:
            value = bad.head(1).select(self.text(column)).item()
            shown = "an empty cell" if value is None else repr(str(value)[:80])
            more = f" (and {count(bad.height - 1, f'more {self.unit}')} like it)" if bad.height > 1 else ""
            place = f"{self.source}, {self.unit} {bad[LINE][0]}: " if self.source else ""
            raise InputError(f"{place}{shown} {problem}{more}.")


def as_hex(column: str) -> pl.Expr:
    return ("0x" + pl.col(column).bin.encode("hex")).alias(column)


def read_table(source: FileLike | pl.DataFrame, spellings: Spellings) -> Table:
    """Read CSV, .xlsx, Parquet or JSON. Cells of a CSV or a workbook stay text.

    `spellings` gives other names by which columns go, best first. A CSV's header is the first line that
    holds the first of those columns, or else the line above the first address.
    """
    if not isinstance(source, str | os.PathLike):
        table = from_frame("the table", _as_frame(source), spellings)
    elif isinstance(found := table_or_text(source, spellings), Table):
        table = found
    else:
        wanted = ",".join(spellings)
        raise InputError(
            f"{source} has no `{next(iter(spellings))}` column. Add a header row such as: {wanted}"
        )
    return with_address_column(table) if "address" in spellings else table


def with_address_column(table: Table) -> Table:
    """If no column has a usual name for addresses, rename the only one that holds any to `address`."""
    if "address" in table.columns:
        return table
    cells = [name for name in table.columns if table.rows.schema[name] in (pl.String, pl.Binary)]
    holding = [
        name
        for name in cells
        if name != "bot_id" and table.rows.select(table.text(name).str.contains(ADDRESS_CELL).any()).item()
    ]
    if len(holding) > 1:
        raise InputError(
            f"{table.source} has addresses in several columns: {name_some(holding)}. "
            "Name the one that you mean `address`."
        )
    return replace(table, rows=table.rows.rename(dict.fromkeys(holding, "address")))


def _as_frame(given: Any) -> pl.DataFrame:
    try:
        return given.collect() if isinstance(given, pl.LazyFrame) else pl.DataFrame(given)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"Cannot read that as a table ({error}). Give a path or a data frame.") from None


def table_or_text(path: FileLike, spellings: Spellings) -> Table | str:
    """Read a file as a table. Return its text instead if it has no header row."""
    path, source = existing_file(path), str(path)
    try:
        if starts_with(path, PARQUET):
            return from_frame(source, pl.read_parquet(path, glob=False), spellings)
        text = sheet_as_csv(path) if starts_with(path, ZIP) else read_text(path)
        if starts_as_json(text):
            refuse_deep_json(source, text)
            read = pl.read_ndjson if re.match(r"\s*\{.*\}\s*\{", text) else pl.read_json
            return from_frame(source, read(text.encode(), infer_schema_length=None), spellings)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot read {source}: {str(error).splitlines()[0]}. Save it again.") from None
    key, others = next(iter(spellings.items()))
    if not (header := find_header(text, {key, *others}) or header_above_addresses(text)):
        return text
    names = column_names(source, header.cells, spellings)
    return parse_rows(source, header.below(text), header, names, header.line + 1)


def parse_rows(source: str, text: str, header: Header, names: list[str], first_line: int) -> Table:
    """Rows from below the header. Columns whose name is empty are dropped."""
    if (separator := header.separator) == " ":
        text = re.sub(r"(?m)^ +| +(?= )", "", text)
    positions = [str(position) for position in range(len(names) + _SPARE_COLUMNS)]
    try:
        cells = pl.read_csv(
            f"{separator.join(positions)}\n{text}".encode(),
            separator=separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError:
        raise InputError(
            f"{source} has a quote that is not closed. Mend it, or save the file again."
        ) from None
    line_breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    cells = cells.with_columns(
        pl.all().str.strip_chars().replace("", None),
        (pl.int_range(pl.len()) + first_line + line_breaks.cum_sum() - line_breaks).alias(LINE),
    )
    is_comment = pl.first().str.contains(r"^(#(\s|$|0x|[a-z])|```)")
    # Files that were joined into one repeat their header.
    is_header = pl.all_horizontal(
        pl.nth(position).eq_missing(cell.strip() or None) for position, cell in enumerate(header.cells)
    )
    cells = cells.remove(pl.coalesce(positions).is_null() | is_comment | is_header)
    spare = cells.select(LINE, spare=pl.coalesce(positions[len(names) :]))
    Table(source, spare).refuse(
        # Beside a single column there may be notes, but no second address.
        pl.col("spare").is_not_null() if len(names) > 1 else pl.col("spare").str.contains(HEX_ADDRESS),
        "spare",
        f"lies beyond the header's {count(len(names), 'column')}. Give each row a line of its own, "
        f"and quote cells that hold {separator!r}",
    )
    named = {name: pl.col(str(position)) for position, name in enumerate(names) if name}
    return Table(source, cells.select(LINE, **named), separator=separator)


def from_frame(source: str, frame: pl.DataFrame, spellings: Spellings, first_row: int = 1) -> Table:
    names = column_names(source, frame.columns, spellings)
    rows = pl.DataFrame({name: column for name, column in zip(names, frame, strict=True) if name})
    return Table(source, rows.with_row_index(LINE, offset=first_row), unit="row")


def column_names(source: str, cells: list[str], spellings: Spellings) -> list[str]:
    names = [plain_name(cell) for cell in cells]
    for name, others in spellings.items():
        if name not in names and (found := next((other for other in others if other in names), None)):
            names = [name if each == found else each for each in names]
    if twice := next((name for name, times in Counter(names).items() if name and times > 1), None):
        raise InputError(f"{source} has two columns named `{twice}`. Rename or remove one.")
    return names
