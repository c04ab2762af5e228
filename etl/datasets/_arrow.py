"""Arrow arrays built straight from buffers. `pyarrow.array` is slower, and imports pandas if it can."""

from collections.abc import Sequence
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


def binaries(values: Sequence[bytes | None]) -> pa.Array:
    lengths = np.array([0, *(len(value or b"") for value in values)], np.int32)
    present = np.array([value is not None for value in values], np.bool_)
    content = b"".join(filter(None, values))
    return from_buffers(pa.binary(), len(values), present, lengths.cumsum(dtype=np.int32), content)


def first_bytes(column: pa.ChunkedArray, width: int) -> pa.Array:
    """The first `width` bytes of each value; null where there are fewer."""
    if not len(column):
        return column
    cut = pc.binary_slice(column, 0, width).combine_chunks()
    offsets = np.frombuffer(cut.buffers()[1], np.int32, len(cut) + 1)
    return from_buffers(pa.binary(), len(cut), np.diff(offsets) == width, *cut.buffers()[1:])


def floats(column: pa.Array | pa.ChunkedArray) -> NDArray[np.float64]:
    """Null becomes NaN. Times are in microseconds."""
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.int64())
    array = column.cast(pa.float64(), safe=False)
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if not len(array):
        return np.empty(0)
    validity, content = array.buffers()
    values = np.frombuffer(content, np.float64)[array.offset :][: len(array)]
    if not array.null_count:
        return values
    present = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[array.offset :]
    return np.where(present[: len(array)], values, np.nan)


def places(*keys: NDArray[np.float64]) -> NDArray[np.int64]:
    """Each row's place, from 0, in its run of rows with equal keys."""
    rows = np.arange(len(keys[0]))
    starts_run = np.any([np.diff(key, prepend=np.nan) != 0 for key in keys], axis=0)
    return rows - np.maximum.accumulate(rows * starts_run)
