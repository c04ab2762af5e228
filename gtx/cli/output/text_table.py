"""Rows as a table that fits the terminal, and says what it leaves out."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from numbers import Number
from typing import IO, Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from gtx.etl.errors import name_some

MOST_ROWS = 100
_UNDERLINED_HEADER = box.Box("    \n    \n ─  \n    \n    \n    \n    \n    \n")
_GAP = 2
_WIDEST_CELL, _LONGEST_SENTENCE, _LONGEST_WORD = 160, 500, 30
_ADDRESS_WIDTH, _TIME_WIDTH, _SHORTENED_WIDTH = 42, 19, 13


@dataclass
class _Column:
    cells: list[str]  # the first is its name
    is_number: bool
    is_prose: bool  # which wraps, where a hash is shortened
    width: int

    def least_width(self, is_first: bool) -> int:
        """Numbers and times are never shortened. Nor is an address that heads its row, to be copied."""
        if self.is_number or self.width <= (_ADDRESS_WIDTH if is_first else _TIME_WIDTH):
            return self.width
        return min(self.width, max(len(self.cells[0]), _LONGEST_WORD if self.is_prose else _SHORTENED_WIDTH))

    def shown(self) -> list[str]:
        """Long cells lose their middle, since people know a hash by its two ends."""
        most = _LONGEST_SENTENCE if self.is_prose else self.width
        start, end = most - most // 3 - 1, most // 3
        return [
            cell if len(cell) <= most else f"{cell[:start]}…{cell[len(cell) - end :]}" for cell in self.cells
        ]


def render(
    columns: Sequence[str],
    rows: Sequence[Sequence[object]],
    total: int | None = None,
    width: int | None = None,
    option_for_all: str = "--format csv",
) -> str:
    """At most `MOST_ROWS` rows, in lines of at most `width`. A note says what is left out."""
    table = [_column(name, [row[index] for row in rows[:MOST_ROWS]]) for index, name in enumerate(columns)]
    if (
        width
        and len(rows) == 1
        and len(columns) > 2
        and sum(each.width + _GAP for each in table) > width + _GAP
    ):
        table = [_column("column", columns), _column("value", [_spell(value) for value in rows[0]])]
        table[1].is_prose = True
    fitting = _fit(table, width) if width else table

    notes = []
    if len(rows) > MOST_ROWS:
        notes.append(f"Only the first {MOST_ROWS}{f' of {total:,}' if total else ''} rows are shown.")
    if hidden := [column.cells[0] for column in table[len(fitting) :]]:
        notes.append(f"No room for {name_some(hidden)}.")
    if any(column.shown() != column.cells for column in fitting):
        notes.append("Long values are shortened.")

    grid = Table(box=_UNDERLINED_HEADER, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for column in fitting:
        justify = "right" if column.is_number else "left"
        grid.add_column(column.shown()[0], justify=justify, width=column.width, overflow="fold")  # type: ignore[arg-type]
    for row in zip(*(column.shown()[1:] for column in fitting), strict=True):
        grid.add_row(*row)
    # The cells are strangers' text, so nothing in them is markup.
    console = Console(width=width or 1 << 20, color_system=None, markup=False, emoji=False, highlight=False)
    with console.capture() as text:
        console.print(grid, *([" ".join([*notes, f"Use {option_for_all} for all."])] if notes else []))
    return "".join(f"{line.rstrip()}\n" for line in text.get().splitlines())


def width_of(output: IO[Any]) -> int | None:
    """None where it is no terminal. Some terminals do not tell their width."""
    return os.get_terminal_size(output.fileno()).columns or 80 if output.isatty() else None


def _column(name: str, values: Sequence[object]) -> _Column:
    cells = [_spell(value) for value in (name, *values)]
    is_prose = all(len(word) <= _LONGEST_WORD for cell in cells for word in cell.split())
    is_number = any(isinstance(value, Number) for value in values)
    return _Column(cells, is_number, is_prose, min(_WIDEST_CELL, max(map(cell_len, cells))))


def _fit(table: list[_Column], width: int) -> list[_Column]:
    """Keep the first columns that fit when narrowed, then share out the spare room, narrowest first."""
    least = [min(width, column.least_width(column is table[0])) for column in table]
    ends = [end for end in accumulate(each + _GAP for each in least) if end <= width + _GAP]
    fitting, spare = table[: len(ends)], width + _GAP - ends[-1]
    for column, narrowest in sorted(zip(fitting, least, strict=False), key=lambda pair: pair[0].width):
        column.width = min(column.width, narrowest + spare)
        spare -= column.width - narrowest
    return fitting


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
