"""Put values into SQL so that they stay values."""

from gtx.etl.blockset import BlockSet

_MOST_RANGES_SPELLED_OUT = 16


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_pattern(path: object) -> str:
    """A literal that matches just this file, although DuckDB reads paths as globs."""
    return literal(str(path).replace("[", "[[]").replace("*", "[*]").replace("?", "[?]"))


def within(blocks: BlockSet) -> str:
    """A condition that holds for exactly these blocks."""
    if not blocks:
        return "false"
    bounds = f"block_number BETWEEN {blocks.first} AND {blocks.last}"
    return bounds if len(blocks.ranges) == 1 else f"{bounds} AND {_search(blocks.ranges)}"


def _search(ranges: tuple[tuple[int, int], ...]) -> str:
    """A binary search, so that thousands of ranges cost a row only a few comparisons."""
    if len(ranges) <= _MOST_RANGES_SPELLED_OUT:
        return "(" + " OR ".join(f"block_number BETWEEN {first} AND {last}" for first, last in ranges) + ")"
    low, high = ranges[: len(ranges) // 2], ranges[len(ranges) // 2 :]
    return f"CASE WHEN block_number < {high[0][0]} THEN {_search(low)} ELSE {_search(high)} END"
