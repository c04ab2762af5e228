"""Read a table as people save it: any common separator or letter case, blank rows, a title on top."""

import csv
import os
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import polars as pl

from ....errors import InputError
from ....wording import count
from .text import FileLike as FileLike
from .text import existing_file, is_parquet, refuse_deep_json, starts_as_json
from .text import read_text as read_text

MOST_TITLE_LINES = 50
LINE = "__line"

Spellings = Mapping[str, Collection[str]]

_SEPARATORS = (",", ";", "\t", "|")
_LONGEST_HEADER = 100_000
_SPARE_COLUMNS = 8
_HEX_ADDRESS = "[0-9a-fA-F]{40}"


@dataclass
class Table:
    """Rows with plain column names, and their place in the file in the column `LINE`."""

    source: str
    rows: pl.DataFrame
    unit: str = "line"
    separator: str = ","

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


class Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]

    def below(self, text: str) -> str:
        return "".join(text.split("\n", self.line)[self.line :])


@lru_cache(1024)
def plain_name(name: str) -> str:
    """`Wallet Address` and `wallet-address` are both `wallet_address`."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def read_table(source: FileLike | pl.DataFrame, spellings: Spellings) -> Table:
    """Read CSV, Parquet or JSON. Cells of a CSV stay text.

    `spellings` gives other names by which columns go, best first. A CSV's header is the first line that
    holds the first of those columns.
    """
    if not isinstance(source, str | os.PathLike):
        return from_frame("the table", _as_frame(source), spellings)
    if isinstance(table := table_or_text(source, spellings), Table):
        return table
    wanted = ",".join(spellings)
    raise InputError(f"{source} has no `{next(iter(spellings))}` column. Add a header row such as: {wanted}")


def _as_frame(given: Any) -> pl.DataFrame:
    try:
        return given.collect() if isinstance(given, pl.LazyFrame) else pl.DataFrame(given)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"Cannot read that as a table ({error}). Give a path or a data frame.") from None


def table_or_text(path: FileLike, spellings: Spellings) -> Table | str:
    """Read a file as a table. Return its text instead if it has no header row."""
    path, source = existing_file(path), str(path)
    try:
        if is_parquet(path):
            return from_frame(source, pl.read_parquet(path, glob=False), spellings)
        if starts_as_json(text := read_text(path)):
            refuse_deep_json(source, text)
            read = pl.read_ndjson if re.match(r"\s*\{.*\}\s*\{", text) else pl.read_json
            return from_frame(source, read(text.encode(), infer_schema_length=None), spellings)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot read {source}: {str(error).splitlines()[0]}. Save it again.") from None
    key, others = next(iter(spellings.items()))
    if not (header := find_header(text, {key, *others})):
        return text
    names = column_names(source, header.cells, spellings)
    return parse_rows(source, header.below(text), header, names, header.line + 1)


def find_header(text: str, names: Collection[str]) -> Header | None:
    """Find the line that has one of these column names. A title may have one too, so take the last."""
    lines = [match[0][:_LONGEST_HEADER] for match in islice(re.finditer(r"(?m)^.*", text), MOST_TITLE_LINES)]
    header = None
    for number, line in enumerate(lines, start=1):
        if re.match(r"\s*#(?![,;\t|])", line) and (header or "," not in line):  # `#` also names a column
            continue
        if address := re.search(_HEX_ADDRESS, line):
            if header or address.start() < 5:
                break
            continue
        splits = {each: next(csv.reader([line], delimiter=each), []) for each in _SEPARATORS}
        separator, cells = max(splits.items(), key=lambda split: len(split[1]))
        below = next((other for other in lines[number:] if other.strip()), "")
        if len(cells) == 1 and len(line.split()) == len(below.split()) > 1 and "0x" in below:
            separator, cells = " ", line.split()
        if any(plain_name(cell) in names for cell in cells):
            header = Header(number, separator, cells)
    return header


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
        pl.col("spare").is_not_null() if len(names) > 1 else pl.col("spare").str.contains(_HEX_ADDRESS),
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
