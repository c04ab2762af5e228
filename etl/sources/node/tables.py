"""A node's blocks and receipts as the tables that the datasets declare.

Each block's thousands of small objects are first joined into one text for each field, while the processor
still has them in its cache. The texts of many blocks are then decoded together.
"""

from collections.abc import Sequence
from functools import cache, reduce
from itertools import chain
from operator import iadd
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from msgspec.structs import astuple

from ...datasets import DATASETS, Tables, Type, of_kind, to_table
from ...datasets._arrow import ARROW_TYPES, integers
from ...store.manifest import BLOCKS
from .hexadecimal import binary, concatenate, fixed_binary, quantities, ragged_binary
from .replies import Block, Item, Path, path_of

_WIDTHS = {Type.HASH: 32, Type.ADDRESS: 20}
_MOST_TOPICS = 4


class FlatBlock(NamedTuple):
    texts: dict[Path, bytes]  # for each field, all its values
    counts: dict[Path, list[int]]  # for each list, its length in each item that has one


def flatten(block: Block) -> FlatBlock:
    flat = FlatBlock({}, {})
    columns: dict[Path, list[Any]] = {}
    for path, is_list in _fields():
        values = columns.get(path, []) if path[1:] else [getattr(block, *path)]
        if is_list:
            lists = [each or () for each in values]
            flat.counts[path] = list(map(len, lists))
            columns |= _transposed(path, reduce(iadd, lists, []))
        else:
            flat.texts[path] = concatenate(values)
    return flat


def _transposed(path: Path, items: list[Item]) -> dict[Path, list[Any]]:
    """Each field's values. Taking whole items apart is twice as fast as asking each for each field."""
    names = items[0].__struct_fields__ if items else ()
    values: list[Any] = reduce(iadd, map(astuple, items), [])
    return {(*path, name): values[place :: len(names)] for place, name in enumerate(names)}


def to_tables(blocks: Sequence[FlatBlock]) -> Tables:
    """Malformed text raises ValueError."""

    @cache
    def parents(path: Path) -> pa.Array:
        """For each item at `path`, the position of the item that lists it."""
        counts = np.fromiter(chain.from_iterable(block.counts[path] for block in blocks), np.int64)
        return integers(np.arange(len(counts)).repeat(counts), pa.int32())

    @cache
    def arrays(path: Path, kind: Type, is_listed: bool) -> list[pa.Array]:
        text = b"".join([block.texts[path] for block in blocks])
        rows = len(parents(path[:-1])) if path[:-1] else len(blocks)
        return (
            ragged_binary(text, rows, _WIDTHS[kind], _MOST_TOPICS)
            if is_listed
            else [_decode(text, rows, kind)]
        )

    tables = {}
    for dataset in of_kind(BLOCKS):
        sources, columns = _sources(dataset.name), {}
        row = max((path for path, _ in sources.values()), key=len)[:-1]
        for name, (path, position) in sources.items():
            columns[name] = arrays(path, dataset.columns[name].type, position is not None)[position or 0]
            for depth in range(len(path), len(row) + 1):  # an outer field is repeated for each inner item
                columns[name] = columns[name].take(parents(row[:depth]))
        tables[dataset.name] = to_table(dataset.name, columns)
    return tables


@cache
def _sources(table: str) -> dict[str, tuple[Path, int | None]]:
    """Each column's field, and its position if that field is a list of hashes."""
    declared = {name: each.node.partition("[") for name, each in DATASETS[table].columns.items() if each.node}
    return {
        name: (path_of(field), int(rest[:-1]) if rest else None)
        for name, (field, _, rest) in declared.items()
    }


@cache
def _fields() -> list[tuple[Path, bool]]:
    """Every field that a column needs, with whether it is a list of items. A list precedes its fields."""
    paths = {path for dataset in of_kind(BLOCKS) for path, _ in _sources(dataset.name).values()}
    lists = {path[:depth] for path in paths for depth in range(1, len(path))}
    return [(path, path in lists) for path in sorted(paths | lists)]


def _decode(text: bytes, rows: int, kind: Type) -> pa.Array:
    match kind:
        case Type.HASH | Type.ADDRESS:
            return fixed_binary(text, rows, _WIDTHS[kind])
        case Type.BYTES:
            return binary(text, rows)
        case Type.BOOLEAN:
            return quantities(text, rows, pa.int8()).cast(pa.bool_())
        case Type.TIME:
            return quantities(text, rows, pa.int64()).cast(pa.timestamp("s")).cast(ARROW_TYPES[kind])
        case _:
            return quantities(text, rows, ARROW_TYPES[kind])
