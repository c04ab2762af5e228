"""Read a table as people save it: any common separator or letter case, blank rows, a title on top."""

import csv
import gzip
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path

import polars as pl
from charset_normalizer import from_bytes

from gtx.etl.errors import InputError

LARGEST_TEXT_BYTES = 1 << 30
MOST_TITLE_LINES = 50
LINE = "__line"

FileLike = str | PathLike[str]
Spellings = Mapping[str, Collection[str]]

_SEPARATORS = (",", ";", "\t", "|", " ")
_LONGEST_HEADER = 100_000
_SPARE_COLUMNS = 8


@dataclass
class Table:
    """Rows with plain column names, and their place in the file in the column `LINE`."""

    source: str
    rows: pl.DataFrame
    unit: str = "line"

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
        return pl.col(column).cast(pl.String).str.strip_chars()

    def refuse(self, is_bad: pl.Expr, column: str, problem: str) -> None:
        """Stop at the first row where `is_bad` holds, naming its line and its value in `column`."""
        if (bad := self.rows.filter(is_bad)).height:
            value = bad[column][0]
            shown = "an empty cell" if value is None else repr(str(value)[:80])
            more = f" ({bad.height - 1:,} more {self.unit}s are like it)" if bad.height > 1 else ""
            raise InputError(f"{self.source}, {self.unit} {bad[LINE][0]}: {shown} {problem}{more}.")


def plain_name(name: str) -> str:
    """`Wallet Address` and `wallet-address` are both `wallet_address`."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def read_text(path: FileLike) -> str:
    path = existing_file(path)
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            content = file.read(LARGEST_TEXT_BYTES + 1)
    except (gzip.BadGzipFile, EOFError) as error:
        raise InputError(f"{path} is not a whole gzip file ({error}). Save it again.") from None
    if len(content) > LARGEST_TEXT_BYTES:
        raise InputError(f"{path} holds over 1 GB of text. Split it, or save it as Parquet.")
    if (text := from_bytes(content).best()) is None or content.startswith(b"PK\x03\x04"):
        raise InputError(f"{path} is not a text file. From a spreadsheet, save it as CSV.")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def existing_file(path: FileLike) -> Path:
    path = Path(path).expanduser()
    if path.is_dir() or not path.exists():
        raise InputError(f"There is no file {path}. Check the path.")
    return path


def read_table(source: FileLike | pl.DataFrame, spellings: Spellings) -> Table:
    """Read CSV, Parquet or JSON. Cells of a CSV stay text.

    `spellings` gives other names by which columns go, best first. A CSV's header is the first line that
    holds the first of those columns.
    """
    if isinstance(source, pl.DataFrame):
        return _from_frame("the table", source, spellings)
    if (frame := read_typed(source)) is not None:
        return _from_frame(str(source), frame, spellings)
    if table := parse_table(str(source), read_text(source), spellings):
        return table
    wanted = ",".join(spellings)
    raise InputError(f"{source} has no `{next(iter(spellings))}` column. Add a header row such as: {wanted}")


def read_typed(path: FileLike) -> pl.DataFrame | None:
    """A Parquet or JSON file's rows, or None for any other kind of file."""
    path = existing_file(path)
    try:
        with path.open("rb") as file:
            match path.suffix.lower():
                case ".parquet":
                    return pl.read_parquet(file)
                case ".json":
                    return pl.read_json(file, infer_schema_length=None)
                case ".jsonl" | ".ndjson":
                    return pl.read_ndjson(file, infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot read {path}: {str(error).splitlines()[0]}. Save it again.") from None
    return None


def parse_table(source: str, text: str, spellings: Spellings) -> Table | None:
    """The table in a CSV's text, or None where no header is found."""
    if not (header := find_header(text, next(iter(spellings.items())))):
        return None
    line, separator, cells = header
    body = text.split("\n", line)[line:]
    return parse_rows(source, "".join(body), separator, _name_columns(source, cells, spellings), line + 1)


def find_header(text: str, key: tuple[str, Collection[str]]) -> tuple[int, str, list[str]] | None:
    """The line number, separator and cells of the first line that names the key column."""
    names = {key[0], *key[1]}
    lines = [match[0] for match in islice(re.finditer(r"(?m)^.*", text), MOST_TITLE_LINES)]
    for number, line in enumerate(lines, start=1):
        if re.search(r"0[xX][0-9a-fA-F]{40}", line) and not line.startswith("#") and number > 5:
            break
        if line.lstrip().startswith("#") and "," not in line:
            continue
        splits = {each: split_line(line[:_LONGEST_HEADER], each) for each in _SEPARATORS}
        separator = max(_SEPARATORS[:-1], key=lambda each: len(splits[each]))
        below = next((other for other in lines[number:] if other.strip()), "")
        if len(splits[separator]) == 1 and len(splits[" "]) == len(below.split()) > 1 and "0x" in below:
            separator = " "
        if names & {plain_name(cell) for cell in splits[separator]}:
            return number, separator, splits[separator]
    return None


def split_line(line: str, separator: str) -> list[str]:
    return line.split() if separator == " " else next(csv.reader([line], delimiter=separator), [])


def parse_rows(source: str, text: str, separator: str, names: list[str], first_line: int) -> Table:
    """Rows with no header above them. Columns whose name is empty are dropped."""
    if separator == " ":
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
    first_cell = pl.coalesce(positions)
    cells = cells.filter(first_cell.is_not_null() & ~first_cell.str.contains(r"^#(\s|$|0x|[a-z])"))
    spare = cells.select(LINE, spare=pl.coalesce(positions[len(names) :]))
    Table(source, spare).refuse(
        pl.col("spare").is_not_null() & (len(names) > 1),
        "spare",
        f"lies beyond the header's {len(names)} columns. Quote cells that hold {separator!r}",
    )
    named = {name: pl.col(str(position)) for position, name in enumerate(names) if name}
    return Table(source, cells.select(LINE, **named))


def _from_frame(source: str, frame: pl.DataFrame, spellings: Spellings) -> Table:
    names = _name_columns(source, frame.columns, spellings)
    rows = pl.DataFrame({name: column for name, column in zip(names, frame, strict=True) if name})
    as_text = pl.col(pl.Binary).bin.encode("hex").str.replace("^", "0x")
    return Table(source, rows.with_columns(as_text).with_row_index(LINE, offset=1), unit="row")


def _name_columns(source: str, cells: list[str], spellings: Spellings) -> list[str]:
    names = [plain_name(cell) for cell in cells]
    for name, others in spellings.items():
        if name not in names and (found := next((other for other in others if other in names), None)):
            names = [name if each == found else each for each in names]
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise InputError(f"{source} has two columns named `{twice}`. Rename or remove one.")
    return names
