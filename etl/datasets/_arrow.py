"""Arrow arrays built straight from buffers. `pyarrow.array` is slower, and imports pandas if it can."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ._declaration import Type

ARROW_TYPES = {
    Type.BIGINT: pa.int64(),
    Type.INTEGER: pa.int32(),
    Type.BOOLEAN: pa.bool_(),
    Type.WEI: pa.decimal128(38, 0),
    Type.TIME: pa.timestamp("us"),
    Type.HASH: pa.binary(),
    Type.ADDRESS: pa.binary(),
    Type.BYTES: pa.binary(),
    Type.TEXT: pa.string(),
}


def from_buffers(
    kind: pa.DataType, length: int, present: NDArray[np.bool_] | None, *buffers: Any
) -> pa.Array:
    validity = None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))
    return pa.Array.from_buffers(kind, length, [validity, *map(pa.py_buffer, buffers)])


def integers(values: NDArray[Any], kind: pa.DataType) -> pa.Array:
    return from_buffers(kind, len(values), None, values.astype(f"<i{kind.byte_width}", copy=False))


def binaries(values: Mapping[int, bytes], length: int) -> pa.Array:
    """The values of some rows, in order. The other rows are null."""
    sizes, present = np.zeros(length + 1, np.int32), np.zeros(length, np.bool_)
    for row, value in values.items():
        sizes[row + 1], present[row] = len(value), True
    return from_buffers(pa.binary(), length, present, sizes.cumsum(dtype=np.int32), b"".join(values.values()))


def first_bytes(column: pa.ChunkedArray, width: int) -> pa.Array:
    """The first `width` bytes of each value; null where there are fewer."""
    if not len(column):
        return column
    cut = pc.binary_slice(column, 0, width).combine_chunks()
    offsets = np.frombuffer(cut.buffers()[1], np.int32, len(cut) + 1)
    return from_buffers(pa.binary(), len(cut), np.diff(offsets) == width, *cut.buffers()[1:])


def floats(column: pa.Array | pa.ChunkedArray) -> NDArray[np.float64]:
    """Null becomes NaN. Times are in microseconds."""
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    (validity, content), rows = array.buffers(), slice(array.offset, array.offset + len(array))
    if pa.types.is_boolean(array.type):
        values = _bits(content)[rows].astype(np.float64)
    elif pa.types.is_decimal(array.type):  # Arrow's own cast takes ten times as long
        halves = np.frombuffer(content, [("low", "<u8"), ("high", "<i8")], rows.stop)[rows]
        values = halves["low"] + halves["high"] * 2.0**64
    else:
        values = np.frombuffer(content, f"<i{array.type.byte_width}", rows.stop)[rows].astype(np.float64)
    return np.where(_bits(validity)[rows], values, np.nan) if array.null_count else values


def _bits(buffer: pa.Buffer) -> NDArray[np.uint8]:
    return np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little")


def places(*keys: NDArray[np.float64]) -> NDArray[np.int64]:
    """Each row's place, from 0, in its run of rows with equal keys."""
    rows, starts_run = np.arange(len(keys[0])), np.zeros(len(keys[0]), np.bool_)
    for key in keys:
        starts_run[1:] |= key[1:] != key[:-1]
    return rows - np.maximum.accumulate(rows * starts_run)
