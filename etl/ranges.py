"""cryo's syntax for block ranges."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cache
from pathlib import Path

from .blockset import LAST_POSSIBLE_BLOCK, BlockSet
from .errors import InputError

MOST_SCATTERED_BLOCKS = 1_000_000

type BlocksLike = str | int | Iterable[int]

_NUMBER = re.compile(r"(\d[\d_]{0,24}(?:\.\d{1,18})?)([kmb]?)")
# Such as 17,686,110. A list of small blocks has the same shape, but ascends.
_GROUPED_DIGITS = re.compile(r"(?<![\d.,])\d{1,3}(?:,\d{3}){1,2}(?![\d,])")
_SCALE = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_OPEN_END = ("", "latest", "finalized")
_EXAMPLES = "Examples: 17000000, 17M:17.1M (the end is excluded), 17M:+100, -7200: (the newest 7,200)."


def parse_blocks(blocks: BlocksLike, head: Callable[[], int]) -> BlockSet:
    """The blocks that a value of `--blocks` selects. `head` is called only for an open end."""
    if isinstance(blocks, BlockSet):
        return blocks
    if isinstance(blocks, range):
        blocks = f"{blocks.start}:{blocks.stop}:{blocks.step}"
    elif isinstance(blocks, Iterable) and not isinstance(blocks, str):
        blocks = " ".join(map(str, blocks))
    text, head = str(blocks).strip(), cache(head)
    items = [text] if text.endswith(".parquet") and Path(text).exists() else re.findall(r"[^,\s]+", text)
    if not items:
        raise InputError(f"--blocks is empty. {_EXAMPLES}")
    for grouped in _GROUPED_DIGITS.findall(text):
        groups = grouped.split(",")
        if any(group[0] == "0" for group in groups[1:]) or groups[1:] != sorted(groups[1:]):
            raise InputError(
                f"In --blocks a comma separates items, so {grouped} is ambiguous. "
                "Group digits with _ (17_000_000), or separate items with spaces."
            )
    return BlockSet(bounds for item in items for bounds in _item(item, head))


def parse_block_number(text: str) -> int | None:
    """A number such as `17_000_000` or `17.5M`, or None where the text is none."""
    if not (match := _NUMBER.fullmatch(text.strip().lower())):
        return None
    value = Decimal(match[1].replace("_", "")) * _SCALE[match[2]]
    return int(value) if value == int(value) and value <= LAST_POSSIBLE_BLOCK else None


def _item(item: str, head: Callable[[], int]) -> list[tuple[int, int]]:
    if item.endswith(".parquet"):
        return [(number, number) for number in _listed_in(Path(item))]

    def number(text: str) -> int:
        if (value := parse_block_number(text)) is None:
            raise InputError(f"Cannot read {text[:40]!r} in --blocks {item[:80]}. {_EXAMPLES}")
        return value

    span, slash, samples = item.lower().partition("/")
    start, colon, rest = span.partition(":")
    end, stepped, step = rest.partition(":")
    if not colon:
        first = last = head() if item.lower() in _OPEN_END else number(item)
    elif start.startswith("-"):
        last = head() if end in _OPEN_END else number(end)
        first = max(0, last - number(start[1:]) + 1)
    else:
        first = head() if start in _OPEN_END[1:] else number(start or "0")
        if end in _OPEN_END:
            last = head()
        else:
            last = first + number(end[1:]) - 1 if end.startswith("+") else number(end) - 1
    if last < first:
        why = f"the newest final block is {last}" if end in _OPEN_END else "a numeric end is excluded"
        raise InputError(f"--blocks {item} selects no block: {why}. {_EXAMPLES}")

    stride, wanted = number(step) if stepped else 1, number(samples) if slash else None
    if not stride or wanted == 0:
        raise InputError(f"--blocks {item}: a step or a count must be at least 1.")
    if stride == 1 and wanted is None:
        return [(first, last)]
    if (wanted or (last - first) // stride) > MOST_SCATTERED_BLOCKS:
        raise InputError(
            f"--blocks {item} picks over {MOST_SCATTERED_BLOCKS:,} separate blocks. Take a larger step."
        )
    if wanted is None:
        return [(number, number) for number in range(first, last + 1, stride)]
    spaced = (first + index * (last - first) // max(wanted - 1, 1) for index in range(wanted))
    return [(number, number) for number in spaced]


def _listed_in(path: Path) -> list[int]:
    import polars as pl

    try:
        numbers = pl.read_parquet(path, columns=["block_number"], glob=False).to_series().cast(pl.UInt64)
    except OSError, pl.exceptions.PolarsError:
        raise InputError(f"--blocks {path} must be a Parquet file with a block_number column.") from None
    return numbers.drop_nulls().unique().to_list()
