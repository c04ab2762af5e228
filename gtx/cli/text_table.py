"""Rows as aligned text. Rich would do this, but importing it takes longer than most queries."""

from collections.abc import Sequence
from numbers import Number

MOST_ROWS = 100
WIDEST_CELL = 160


def render(columns: Sequence[str], rows: Sequence[Sequence[object]], total: int | None = None) -> str:
    """More than `MOST_ROWS` rows, or a longer cell than `WIDEST_CELL`, is cut, and a last line says so."""
    whole = [[_spell(value) for value in row] for row in (columns, *rows[:MOST_ROWS])]
    cells = [
        [text if len(text) <= WIDEST_CELL else text[: WIDEST_CELL - 1] + "…" for text in row] for row in whole
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    is_number = [any(isinstance(row[index], Number) for row in rows) for index in range(len(columns))]
    cells.insert(1, ["─" * width for width in widths])
    lines = [
        "  ".join(
            text.rjust(width) if right else text.ljust(width)
            for text, width, right in zip(row, widths, is_number, strict=True)
        ).rstrip()
        for row in cells
    ]
    if len(rows) > MOST_ROWS:
        of = f" of {total:,}" if total else ""
        lines.append(f"Only the first {MOST_ROWS}{of} rows are shown. Use --format csv for all.")
    elif any(len(text) > WIDEST_CELL for row in whole for text in row):
        lines.append("Long values are shortened. Use --format csv to see them whole.")
    return "\n".join(lines) + "\n"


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
