"""Hex text into Arrow arrays, a whole column at a time.

Arrays are built from buffers: `pyarrow.array` is slower, and imports pandas wherever that is installed.
Prefixes and quotes are overwritten with zeros and cut off afterwards, which is far cheaper than slicing
each value. Malformed text raises ValueError.
"""

from binascii import unhexlify
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_WIDEST_QUANTITY = 33  # bytes, with one for the prefix
_QUOTE, _ZERO, _X = b'"0x'


def binary(strings: Sequence[Raw]) -> pa.Array:
    """Byte strings of any length, from JSON strings as they came."""
    # With one more quote in front, every value follows the four characters ""0x: two whole bytes.
    text = np.frombuffer(bytearray().join([b'"', *strings]), np.uint8)[:-1]
    offsets = _offsets(strings)
    for position, expected in enumerate(b'""0x'):
        if (offsets % 2).any() or (text.take(offsets[:-1] + position, mode="clip") != expected).any():
            raise ValueError("a byte string is not 0x and pairs of digits")
        text[offsets[:-1] + position] = _ZERO
    prefixed = _from_buffers(pa.binary(), len(strings), None, offsets // 2, unhexlify(text.data))
    return pc.binary_replace_slice(prefixed, 0, 2, b"")


def ragged_binary(lists: Sequence[Raw], width: int, positions: int) -> list[pa.Array]:
    """From JSON lists of hashes as they came, an array for each position: null where a list is shorter."""
    step = 2 * width + 1
    text = np.frombuffer(b"".join([*lists, b" " * step]), np.uint8)
    starts = np.flatnonzero(text == _X) + 1
    values = sliding_window_view(text, step)
    firsts = np.searchsorted(starts, _offsets(lists))
    lengths = np.diff(firsts)
    all_are_hex = np.count_nonzero(text == _QUOTE) == 2 * len(starts)
    if not all_are_hex or (text[starts + step - 1] != _QUOTE).any() or (lengths > positions).any():
        raise ValueError(f"a list is not of up to {positions} values of {width} bytes")
    return [
        _spread(unhexlify(values[starts[firsts[:-1][lengths > i] + i], :-1].tobytes()), width, lengths > i)
        for i in range(positions)
    ]


def fixed_binary(texts: Sequence[str], width: int, present: NDArray[np.bool_] | None = None) -> pa.Array:
    """Hashes or addresses. With `present`, the texts fill those rows, and the other rows are null."""
    joined, step = "".join(texts).encode(), 2 * width + 2
    if len(joined) != step * len(texts) or joined[1::step] != b"x" * len(texts):
        raise ValueError(f"a hash or address is not {width} bytes long")
    digits = np.frombuffer(joined, np.uint8).reshape(-1, step)[:, 2:].tobytes()
    return _spread(unhexlify(digits), width, present)


def optional_binary(texts: Sequence[str | None], width: int) -> pa.Array:
    given = list(filter(None, texts))
    return fixed_binary(given, width, np.fromiter(map(bool, texts), np.bool_, len(texts)))


def quantities(texts: Sequence[str | None], kind: pa.DataType) -> pa.Array:
    """Integers or whole decimals. One too large for its column is null, never rounded or wrapped."""
    if not any(texts):
        return pa.nulls(len(texts), kind)
    joined = "".join(texts if all(texts) else [text or "0x" for text in texts]).encode()  # type: ignore[arg-type]
    starts = np.flatnonzero(np.frombuffer(joined, np.uint8) == _X) - 1
    offsets = np.append(starts, len(joined)).astype(np.int32)
    lengths = np.diff(offsets)
    if len(starts) != len(texts) or starts[0] or lengths.max() > 2 * _WIDEST_QUANTITY:
        raise ValueError("a number is not 0x and up to 64 digits")
    width = max(kind.byte_width, (int(lengths.max()) + 1) // 2)
    digits = _from_buffers(pa.string(), len(texts), None, offsets, joined.replace(b"x", b"0"))
    padded = pc.ascii_lpad(digits, 2 * width, "0").buffers()[2]
    big_endian = np.frombuffer(unhexlify(padded), np.uint8).reshape(len(texts), width)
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


def _offsets(pieces: Sequence[Raw]) -> NDArray[np.int32]:
    return np.append(0, np.fromiter(map(len, pieces), np.int32, len(pieces)).cumsum()).astype(np.int32)


def _spread(content: bytes, width: int, present: NDArray[np.bool_] | None) -> pa.Array:
    filled = np.arange(len(content) // width + 1) if present is None else np.append(0, np.cumsum(present))
    return _from_buffers(pa.binary(), len(filled) - 1, present, (filled * width).astype(np.int32), content)


def _from_buffers(
    kind: pa.DataType, length: int, present: NDArray[np.bool_] | None, *buffers: Any
) -> pa.Array:
    validity = None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))
    return pa.Array.from_buffers(kind, length, [validity, *map(pa.py_buffer, buffers)])
