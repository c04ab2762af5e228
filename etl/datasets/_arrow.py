"""Arrow arrays built straight from buffers. `pyarrow.array` is slower, and imports pandas if it can."""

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


def first_bytes(column: pa.ChunkedArray, width: int) -> pa.Array:
    """The first `width` bytes of each value; null where there are fewer."""
    if not len(column):
        return column
    cut = pc.binary_slice(column, 0, width).combine_chunks()
    offsets = np.frombuffer(cut.buffers()[1], np.int32, len(cut) + 1)
    return from_buffers(pa.binary(), len(cut), np.diff(offsets) == width, *cut.buffers()[1:])
