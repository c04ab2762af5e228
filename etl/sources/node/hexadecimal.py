"""Hex text into Arrow arrays, a whole column at a time.

Prefixes and quotes are overwritten with zeros and cut off afterwards, which is far cheaper than slicing
each value. Malformed text raises ValueError.
"""

from binascii import unhexlify
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...datasets._arrow import binaries, from_buffers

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
    prefixed = from_buffers(pa.binary(), len(strings), None, offsets // 2, unhexlify(text.data))
    return pc.binary_replace_slice(prefixed, 0, 2, b"")


def optional_binary(texts: Sequence[str | None]) -> pa.Array:
    """Slower than `binary`, and for short columns."""
    if not all(text.startswith("0x") for text in texts if text):
        raise ValueError("a byte string does not start with 0x")
    return binaries({row: unhexlify(text[2:]) for row, text in enumerate(texts) if text}, len(texts))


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
        _of_width(unhexlify(values[starts[firsts[:-1][lengths > i] + i], :-1].tobytes()), width, lengths > i)
        for i in range(positions)
    ]


def fixed_binary(texts: Sequence[str | None], width: int) -> pa.Array:
    """Hashes or addresses."""
    given = list(filter(None, texts))
    joined, step = "".join(given).encode(), 2 * width + 2
    if len(joined) != step * len(given) or joined[1::step] != b"x" * len(given):
        raise ValueError(f"a hash or address is not {width} bytes long")
    digits = np.frombuffer(joined, np.uint8).reshape(-1, step)[:, 2:].tobytes()
    present = None if len(given) == len(texts) else np.fromiter(map(bool, texts), np.bool_, len(texts))
    return _of_width(unhexlify(digits), width, present)


def quantities(texts: Sequence[str | None], kind: pa.DataType) -> pa.Array:
    """Integers or whole decimals. One too large for its column is null, never rounded or wrapped."""
    if not any(texts):
        return pa.nulls(len(texts), kind)
    joined = "".join([text or "0x" for text in texts]).encode()
    starts = np.flatnonzero(np.frombuffer(joined, np.uint8) == _X) - 1
    if len(starts) != len(texts) or starts[0]:
        raise ValueError("a number does not start with 0x")
    offsets = np.append(starts, len(joined)).astype(np.int32)
    present = np.diff(offsets) > len("0x")
    with suppress(pa.ArrowInvalid):  # Arrow reads up to 64 bits, which nearly every column fits
        return from_buffers(pa.string(), len(texts), present, offsets, joined).cast(pa.uint64()).cast(kind)
    limit = 10**kind.precision if pa.types.is_decimal(kind) else 2 ** (kind.bit_width - 1)
    values = [int(text, 16) if text and text != "0x" else limit for text in texts]
    content = b"".join([(value % limit).to_bytes(kind.byte_width, "little") for value in values])
    return from_buffers(kind, len(texts), np.array([value < limit for value in values]), content)


def _offsets(pieces: Sequence[Raw]) -> NDArray[np.int32]:
    return np.append(0, np.fromiter(map(len, pieces), np.int32, len(pieces)).cumsum()).astype(np.int32)


def _of_width(content: bytes, width: int, present: NDArray[np.bool_] | None) -> pa.Array:
    filled = np.arange(len(content) // width + 1) if present is None else np.append(0, np.cumsum(present))
    return from_buffers(pa.binary(), len(filled) - 1, present, (filled * width).astype(np.int32), content)
