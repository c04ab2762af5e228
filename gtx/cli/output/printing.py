"""Print results: rows in any format, and summaries as JSON."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from gtx.cli.options import Format
from gtx.cli.output.writers import WRITERS, is_frame, to_json
from gtx.etl.errors import InputError

if TYPE_CHECKING:
    from gtx.cli.output.writers import Rows


def print_rows(rows: Rows, format: Format | None = None, output: Path | None = None) -> None:
    """Only a table is ever shortened. A relation is streamed."""
    format = format or _format_by_ending(output)
    if format is Format.PARQUET and output is None and sys.stdout.isatty():
        raise InputError("Parquet cannot be shown on a terminal. Add --output FILE.")
    with open_output(output) as sink:
        if format is Format.TABLE:
            sink.write(_table(rows, sink).encode())
        else:
            WRITERS[format](rows, sink)


def print_json(summary: object) -> None:
    """One line of JSON from a dataclass, struct or dict, which may hold frames, paths and block sets."""
    print(to_json(summary).decode(), flush=True)


def _format_by_ending(output: Path | None) -> Format:
    if output is None:
        return Format.TABLE
    ending = output.suffix.lower().lstrip(".")
    if ending in ("xlsx", "xls", "ods", "gz", "zip", "feather", "arrow", "jsonl", "ndjson", "tsv"):
        raise InputError(f"gtx does not write .{ending} files. End the name in .csv, .json or .parquet.")
    return Format(ending) if ending in ("json", "parquet") else Format.CSV


@contextmanager
def open_output(output: Path | None) -> Iterator[BinaryIO]:
    if output is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif output.exists() and not output.is_file():  # a pipe or device, which must not be replaced
        with output.open("wb") as sink:
            yield sink
    else:
        from gtx.etl.disk import replacing

        with replacing(output.resolve()) as temporary, temporary.open("wb") as sink:
            yield sink


def _table(rows: Rows, sink: BinaryIO) -> str:
    from gtx.cli.output.text_table import MOST_ROWS, render, width_of

    width = width_of(sink)
    if is_frame(rows):
        return render(rows.columns, rows.head(MOST_ROWS + 1).rows(), total=rows.height, width=width)
    if rows.columns == ["explain_key", "explain_value"]:
        return "".join(f"{plan}\n" for _, plan in rows.fetchall())
    # Python has no exact counterpart of these types, so DuckDB spells them.
    columns = [
        f"#{position}::VARCHAR" if "TIME" in str(kind) or "INTERVAL" in str(kind) else f"#{position}"
        for position, kind in enumerate(rows.types, start=1)
    ]
    shown = rows.project(", ".join(columns)) if any("::" in column for column in columns) else rows
    return render(rows.columns, shown.limit(MOST_ROWS + 1).fetchall(), width=width)
