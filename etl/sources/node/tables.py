"""A node's blocks and receipts as the tables that the datasets declare."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import Raw

from ...datasets import DATASETS, Tables, Type, of_kind, to_table
from ...datasets._arrow import ARROW_TYPES, integers
from ...store.manifest import BLOCKS
from .hexadecimal import binary, fixed_binary, optional_binary, quantities, ragged_binary
from .replies import Block, Path, path_of

_WIDTHS = {Type.HASH: 32, Type.ADDRESS: 20}
_MOST_TOPICS = 4


def to_tables(blocks: Sequence[Block]) -> Tables:
    """Malformed text raises ValueError."""
    fields = Fields(blocks)
    return {dataset.name: fields.table(dataset.name) for dataset in of_kind(BLOCKS)}


@cache
def _paths(table: str) -> dict[str, Path]:
    return {name: path_of(column.node) for name, column in DATASETS[table].columns.items() if column.node}


class Fields:
    """Converts each field once, however many tables hold it."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._items: dict[Path, Sequence[Any]] = {(): blocks}
        self._parents: dict[Path, pa.Array] = {}  # for each item, the position of the one that lists it
        self._arrays: dict[Path, pa.Array] = {}

    def table(self, name: str) -> pa.Table:
        row = max(_paths(name).values(), key=len)[:-1]
        self._list(row)
        columns = {}
        for column, path in _paths(name).items():
            columns[column] = self._array(path, DATASETS[name].columns[column].type)
            for depth in range(len(path), len(row) + 1):  # an outer field is repeated for each inner item
                columns[column] = columns[column].take(self._parents[row[:depth]])
        return to_table(name, columns)

    def _list(self, path: Path) -> Sequence[Any]:
        if path not in self._items:
            lists = [each or () for each in self._values(path)]
            self._items[path] = list(chain.from_iterable(lists))
            self._parents[path] = integers(np.arange(len(lists)).repeat(list(map(len, lists))), pa.int32())
        return self._items[path]

    def _values(self, path: Path) -> list[Any]:
        return list(map(attrgetter(path[-1]), self._list(path[:-1])))

    def _array(self, path: Path, kind: Type) -> pa.Array:
        if path not in self._arrays:
            name, is_listed, _ = path[-1].partition("[")
            values = self._values((*path[:-1], name))
            if is_listed:
                for position, array in enumerate(ragged_binary(values, _WIDTHS[kind], _MOST_TOPICS)):
                    self._arrays[*path[:-1], f"{name}[{position}]"] = array
            else:
                self._arrays[path] = _convert(values, kind)
        return self._arrays[path]


def _convert(values: Sequence[Any], kind: Type) -> pa.Array:
    match kind:
        case Type.HASH | Type.ADDRESS:
            return fixed_binary(values, _WIDTHS[kind])
        case Type.BYTES:
            return binary(values) if values and isinstance(values[0], Raw) else optional_binary(values)
        case Type.TEXT:
            return pa.array(values, pa.string())
        case Type.BOOLEAN:
            return quantities(values, pa.int8()).cast(pa.bool_())
        case Type.TIME:
            return quantities(values, pa.int64()).cast(pa.timestamp("s")).cast(ARROW_TYPES[kind])
        case _:
            return quantities(values, ARROW_TYPES[kind])
