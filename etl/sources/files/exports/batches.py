"""Read an export of any size and format as batches of rows. Cells of a text file stay text."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from ....errors import InputError
from ..tables.headers import find_header, plain_name
from ..tables.table import LINE, Table, column_names, from_frame, parse_rows
from ..tables.text import PARQUET, read_text, refuse_deep_json, starts_as_json, starts_with, text_pieces
from .cut_files import last_column

_PARQUET_ROWS = 65_536
_HEADER_WORDS = ("hash", "block_number", "blocknumber", "block_hash", "transaction_hash", "txhash")

type Record = dict[str, Any]


class Batch(NamedTuple):
    table: Table
    page: int = 0  # a JSON file can hold several replies, each with a row cap of its own


def read_batches(path: Path) -> Iterator[Batch]:
    """The format is told by content. A file that is no table gives one batch with no columns."""
    if starts_with(path, PARQUET):
        yield from _parquet(path)
        return
    pieces = text_pieces(path)
    if not (first := next(pieces, "")) or first.isspace():
        return
    if not starts_as_json(first):
        yield from _csv(str(path), first, pieces)
    elif _has_a_record_a_line(first):
        yield from _json_lines(str(path), chain([first], pieces))
    else:
        yield from _json_documents(str(path), read_text(path))


def _parquet(path: Path) -> Iterator[Batch]:
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            first_row = 1
            for rows in file.iter_batches(_PARQUET_ROWS) if file.metadata.num_rows else [file.read()]:
                yield Batch(from_frame(str(path), pl.DataFrame(rows), {}, first_row))
                first_row += rows.num_rows
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is a damaged or cut-off Parquet file ({error}). Export it again.") from None


def _csv(source: str, first: str, rest: Iterator[str]) -> Iterator[Batch]:
    if not (header := find_header(first, _HEADER_WORDS)):
        yield Batch(Table(source, pl.DataFrame({LINE: []})))
        return
    names, line = column_names(source, header.cells, {}), header.line + 1
    for text in chain([header.below(first)], rest):
        table = parse_rows(source, text, header, names, line)
        line += text.count("\n")
        if line in table.rows[LINE].tail(1):  # the last row has no line end
            table.ends_inside = last_column(table, text.rpartition("\n")[2], names)
        yield Batch(table)


def _has_a_record_a_line(text: str) -> bool:
    line = text.lstrip().partition("\n")[0].rstrip()
    return line.endswith("}") and not re.search(r'"result"|\[\s*\{\s*"(?!index)', line)


def _json_lines(source: str, pieces: Iterator[str]) -> Iterator[Batch]:
    decode, first_line = msgspec.json.Decoder(Record, float_hook=str).decode, 1
    for text in pieces:
        refuse_deep_json(source, text)
        records = []
        for number, line in enumerate(text.split("\n"), start=first_line):
            try:
                if line and not line.isspace():
                    records.append(decode(line) | {LINE: number})
            except msgspec.DecodeError as error:
                raise InputError(f"{source}, line {number}: {error}. Export the file again.") from None
        yield from map(Batch, _tables(source, records, "line"))
        first_line = number


def _json_documents(source: str, text: str) -> Iterator[Batch]:
    """One reply or list, or several that were appended to one file."""
    refuse_deep_json(source, text)
    pages: list[list[Record]] = []
    decoder, position, rows_before = json.JSONDecoder(parse_float=str), 0, 0
    while start := re.compile(r"\S").search(text, position):
        try:
            document, position = decoder.raw_decode(text, start.start())
        except ValueError as error:
            raise InputError(f"{source} is damaged or cut-off JSON ({error}). Save it again.") from None
        pages += _record_lists(source, document)
    if not pages:
        yield Batch(Table(source, pl.DataFrame({LINE: []})))
    for page, records in enumerate(pages):
        numbered = [record | {LINE: row} for row, record in enumerate(records, start=rows_before + 1)]
        yield from (Batch(table, page) for table in _tables(source, numbered, "row"))
        rows_before += len(records)


def _record_lists(source: str, value: object) -> Iterator[list[Record]]:
    """The lists of rows in a value, under whatever keys a client has wrapped them."""
    if isinstance(value, list) and all(_is_row(item) for item in value):
        yield value
    elif isinstance(value, dict) and _is_row(value):
        yield [value]
    elif isinstance(value, dict) and value.get("status") == "0" and value.get("result") != []:
        said = str(value.get("result") or value.get("message"))[:200]
        raise InputError(f"{source} holds an error in place of rows: {said!r}. Save that reply again.")
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _record_lists(source, inner)


def _is_row(value: object) -> bool:
    return isinstance(value, dict) and any(plain_name(key) in _HEADER_WORDS for key in value)


def _tables(source: str, records: list[Record], unit: str) -> Iterator[Table]:
    """A table for each `type` of record: ethereum-etl's stream mixes them in one file."""
    by_type: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        by_type[str(record.get("type")) if "item_id" in record else ""].append(record)
    for group in by_type.values():
        keys = [key for key in dict.fromkeys(chain.from_iterable(group)) if key != LINE]
        cells = {
            name: pl.Series([_as_text(record.get(key)) for record in group], dtype=pl.String)
            for name, key in zip(column_names(source, keys, {}), keys, strict=True)
            if name
        }
        yield Table(source, pl.DataFrame({LINE: [record[LINE] for record in group], **cells}), unit)


def _as_text(value: object) -> str | None:
    if isinstance(value, list):
        return ",".join(map(str, value)) or None
    return None if value is None else str(value).strip() or None
