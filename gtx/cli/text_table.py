"""Rows as aligned text. Rich would do this, but importing it takes longer than most queries."""

import os
from collections.abc import Iterator, Sequence
from itertools import accumulate, zip_longest
from numbers import Number
from textwrap import wrap
from typing import IO, Any

from gtx.etl.errors import name_some

MOST_ROWS = 100
_WIDEST_CELL, _LONGEST_WRAPPED = 160, 500
_USUAL_WIDTH = 80  # for a terminal that does not tell its own
_GAP = "  "
_ADDRESS_WIDTH, _TIME_WIDTH, _SHORTENED_WIDTH, _LONGEST_WORD = 42, 19, 13, 30


class _Column:
    def __init__(self, name: str, values: Sequence[object]) -> None:
        self.cells = [_spell(value) for value in (name, *values)]
        self.is_number = any(isinstance(value, Number) for value in values)
        self.wraps = all(len(word) <= _LONGEST_WORD for cell in self.cells for word in cell.split())
        self.width = min(_WIDEST_CELL, max(map(len, self.cells)))

    @property
    def is_shortened(self) -> bool:
        return max(map(len, self.cells)) > (_LONGEST_WRAPPED if self.wraps else self.width)

    def least_width(self, is_first: bool) -> int:
        """Numbers and times stay whole. So does an address that heads its row, to be copied."""
        if self.is_number or self.width <= (_ADDRESS_WIDTH if is_first else _TIME_WIDTH):
            return self.width
        return max(len(self.cells[0]), _LONGEST_WORD if self.wraps else _SHORTENED_WIDTH)

    def lines(self, row: int) -> list[str]:
        text = _shorten(self.cells[row], _LONGEST_WRAPPED if self.wraps else self.width)
        return wrap(text, self.width) if len(text) > self.width else [text]

    def pad(self, text: str) -> str:
        return text.rjust(self.width) if self.is_number else text.ljust(self.width)


def render(
    columns: Sequence[str],
    rows: Sequence[Sequence[object]],
    total: int | None = None,
    width: int | None = None,
    whole: str = "--format csv",
) -> str:
    """At most `MOST_ROWS` rows, in lines of at most `width`. The last lines say what was left out."""
    table = [_Column(name, [row[index] for row in rows[:MOST_ROWS]]) for index, name in enumerate(columns)]
    if width and _room_for(table) > width and len(rows) == 1 and len(columns) > 2:
        table = [_Column("column", columns), _Column("value", [_spell(value) for value in rows[0]])]
        table[1].wraps = True
    shown = _fit(table, width) if width else table

    notes = []
    if len(rows) > MOST_ROWS:
        notes.append(f"Only the first {MOST_ROWS}{f' of {total:,}' if total else ''} rows are shown.")
    if hidden := [column.cells[0] for column in table[len(shown) :]]:
        notes.append(f"No room for {name_some(hidden)}.")
    if any(column.is_shortened for column in shown):
        notes.append("Long values are shortened.")
    note = " ".join([*notes, f"Use {whole} for all."]) if notes else ""
    lines = [*_lines(shown), *wrap(note, width or len(note) + 1, break_on_hyphens=False)]
    return "\n".join(lines) + "\n"


def width_of(output: IO[Any]) -> int | None:
    """None where it is no terminal."""
    return os.get_terminal_size(output.fileno()).columns or _USUAL_WIDTH if output.isatty() else None


def _room_for(table: Sequence[_Column]) -> int:
    return sum(column.width for column in table) + len(_GAP) * (len(table) - 1)


def _fit(table: list[_Column], width: int) -> list[_Column]:
    """Narrow the columns, keep the first ones that fit, and hand back any room, to the least needy first."""
    least = [min(column.width, width, column.least_width(column is table[0])) for column in table]
    ends = [end for end in accumulate(each + len(_GAP) for each in least) if end <= width + len(_GAP)]
    shown, spare = table[: len(ends)], width + len(_GAP) - ends[-1]
    for column, narrowest in sorted(zip(shown, least, strict=False), key=lambda pair: pair[0].width):
        column.width = min(column.width, narrowest + spare)
        spare -= column.width - narrowest
    return shown


def _lines(table: list[_Column]) -> Iterator[str]:
    for row in range(len(table[0].cells) if table else 0):
        for texts in zip_longest(*(column.lines(row) for column in table), fillvalue=""):
            yield _GAP.join(map(_Column.pad, table, texts)).rstrip()
        if row == 0:
            yield _GAP.join("─" * column.width for column in table)


def _shorten(text: str, width: int) -> str:
    """From the middle, since people know a hash by its two ends."""
    end = width // 3
    return text if len(text) <= width else f"{text[: width - end - 1]}…{text[len(text) - end :]}"


def _spell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.6g}"
        case bytes():
            return f"0x{value.hex()}"
    text = str(value)
    # Control characters would be commands to the terminal.
    return text if text.isprintable() else repr(text)[1:-1]
