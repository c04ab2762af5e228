"""Hex text into Arrow arrays, a whole column at a time.

Arrays are built from buffers: `pyarrow.array` is slower, and imports pandas wherever that is installed.
Malformed text raises ValueError.
"""

from binascii import unhexlify
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_WIDEST_QUANTITY = 33  # bytes, with one for the prefix


def binary(texts: Sequence[str]) -> pa.Array:
    """Byte strings of any length."""
    digits, offsets = _joined_digits(texts)
    if (offsets % 2).any():
        raise ValueError("a byte string has an odd number of digits")
    prefixed = _from_buffers(pa.binary(), len(texts), None, offsets // 2, unhexlify(digits))
    return pc.binary_replace_slice(prefixed, 0, 1, b"")


def fixed_binary(texts: Sequence[str], width: int, present: NDArray[np.bool_] | None = None) -> pa.Array:
    """Hashes or addresses. With `present`, the texts fill those rows, and the other rows are null."""
    return _spread(_byte_rows(texts, width), present)


def optional_binary(texts: Sequence[str | None], width: int) -> pa.Array:
    given = [text for text in texts if text]
    return fixed_binary(given, width, np.fromiter(map(bool, texts), np.bool_, len(texts)))


def ragged_binary(lists: Sequence[Sequence[str]], width: int, positions: int) -> list[pa.Array]:
    """An array for each position in the lists, null where a list is shorter."""
    lengths = np.fromiter(map(len, lists), np.int32, len(lists))
    rows = _byte_rows([text for texts in lists for text in texts], width)
    firsts = np.cumsum(lengths) - lengths
    return [_spread(rows[firsts[lengths > i] + i], lengths > i) for i in range(positions)]


def quantities(texts: Sequence[str | None], kind: pa.DataType) -> pa.Array:
    """Integers or whole decimals. One too large for its column is null, never rounded or wrapped."""
    if not any(texts):
        return pa.nulls(len(texts), kind)
    digits, offsets = _joined_digits([text or "0x" for text in texts])
    lengths = np.diff(offsets)
    width = max(kind.byte_width, (int(lengths.max()) + 1) // 2)
    if width > _WIDEST_QUANTITY:
        raise ValueError("a number has more than 256 bits")
    padded = pc.ascii_lpad(_from_buffers(pa.string(), len(texts), None, offsets, digits), 2 * width, "0")
    big_endian = np.frombuffer(unhexlify(padded.buffers()[2]), np.uint8).reshape(len(texts), width)
    limit = 10**kind.precision if pa.types.is_decimal(kind) else 2 ** (kind.bit_width - 1)
    present = (lengths > len("0x")) & (big_endian.view(f"S{width}")[:, 0] < limit.to_bytes(width))
    return _from_buffers(kind, len(texts), present, big_endian[:, ::-1][:, : kind.byte_width].tobytes())


def numbers(values: NDArray[Any], kind: pa.DataType) -> pa.Array:
    return _from_buffers(kind, len(values), None, values.astype(f"<i{kind.byte_width}", copy=False))


def first_bytes(array: pa.Array, width: int) -> pa.Array:
    """The first `width` bytes of each value; null where there are fewer."""
    cut = pc.binary_slice(array, 0, width)
    offsets = np.frombuffer(cut.buffers()[1], np.int32, len(cut) + 1)
    return _from_buffers(pa.binary(), len(cut), np.diff(offsets) == width, *cut.buffers()[1:])


def _joined_digits(texts: Sequence[str]) -> tuple[bytes, NDArray[np.int32]]:
    """The texts end to end, and their offsets. Each 0x becomes 00, which is far cheaper than cutting it."""
    joined = "".join(texts).encode()
    starts = np.flatnonzero(np.frombuffer(joined, np.uint8) == ord("x")) - 1
    if len(starts) != len(texts) or starts[:1].any():
        raise ValueError("a value does not start with 0x")
    return joined.replace(b"x", b"0"), np.append(starts, len(joined)).astype(np.int32)


def _byte_rows(texts: Sequence[str], width: int) -> NDArray[np.uint8]:
    joined, step = "".join(texts).encode(), 2 * width + 2
    if len(joined) != step * len(texts) or joined[1::step] != b"x" * len(texts):
        raise ValueError(f"a hash or address is not {width} bytes long")
    return np.frombuffer(unhexlify(joined.replace(b"x", b"0")), np.uint8).reshape(-1, width + 1)[:, 1:]


def _spread(rows: NDArray[np.uint8], present: NDArray[np.bool_] | None) -> pa.Array:
    count, width = rows.shape
    filled = np.arange(count + 1) if present is None else np.append(0, np.cumsum(present))
    offsets = (filled * width).astype(np.int32)
    return _from_buffers(pa.binary(), len(offsets) - 1, present, offsets, rows.tobytes())


def _from_buffers(
    kind: pa.DataType, length: int, present: NDArray[np.bool_] | None, *buffers: Any
) -> pa.Array:
    validity = None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))
    return pa.Array.from_buffers(kind, length, [validity, *map(pa.py_buffer, buffers)])
