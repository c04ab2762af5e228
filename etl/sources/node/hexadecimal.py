"""Hex text into Arrow arrays, a whole column at a time. Malformed text raises ValueError.

A column comes as one text, from `concatenate`. No hex digit is an x, so each x marks a value's start.
"""

from binascii import unhexlify
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw
from numpy.typing import NDArray

from ...datasets._arrow import from_buffers, integers

_NULL = "-x"
_WIDEST_WORD = len(hex(2**64 - 1))
_QUOTE, _ZERO, _X, _BRACKET = b'"0x['


def concatenate(values: list[Any]) -> bytes:
    """Of strings and nulls, or of JSON as it came."""
    if values and isinstance(values[0], Raw):
        return b"".join(values)
    try:
        return "".join(values).encode()
    except TypeError:
        return "".join([value or _NULL for value in values]).encode()


def binary(text: bytes, rows: int) -> pa.Array:
    """Byte strings of any length. Prefixes are decoded as zeros and cut off, which is faster than slicing."""
    is_quoted = text.startswith(b'"')
    # With the last quote moved to the front, every value follows the four characters ""0x: two whole bytes.
    prefix = b'""0x' if is_quoted else b"0x"
    digits = np.frombuffer(bytearray().join([b'"' * is_quoted, text]), np.uint8)[: len(text)]
    offsets, present = _offsets(digits, rows, len(prefix))
    if (offsets % 2).any() or (is_quoted and (digits[offsets[:-1] + 1] != _QUOTE).any()):
        raise ValueError("a byte string is not 0x and pairs of digits")
    digits[offsets[:-1, np.newaxis] + np.arange(len(prefix))] = _ZERO
    prefixed = from_buffers(pa.binary(), rows, present, offsets // 2, unhexlify(digits.data))
    return pc.binary_replace_slice(prefixed, 0, len(prefix) // 2, b"")


def fixed_binary(text: bytes, rows: int, width: int) -> pa.Array:
    """Hashes or addresses."""
    characters = np.frombuffer(text, np.uint8)
    offsets, present = _offsets(characters, rows)
    if (np.diff(offsets) != np.where(present, 2 * width + 2, len(_NULL))).any():
        raise ValueError(f"a hash or address is not {width} bytes long")
    return _of_width(characters, offsets[:-1][present] + 2, width, present)


def ragged_binary(text: bytes, rows: int, width: int, positions: int) -> list[pa.Array]:
    """From JSON lists of hashes, an array for each position: null where a list is shorter."""
    characters = np.frombuffer(text, np.uint8)
    starts, brackets = np.flatnonzero(characters == _X) + 1, np.flatnonzero(characters == _BRACKET)
    firsts = starts.searchsorted(brackets)
    lengths = np.diff(firsts, append=len(starts))
    all_are_hex = np.count_nonzero(characters == _QUOTE) == 2 * len(starts)
    all_end_in_time = (
        (characters.take(starts + 2 * width, mode="clip") == _QUOTE).all() if len(starts) else True
    )
    if len(brackets) != rows or not all_are_hex or not all_end_in_time or (lengths > positions).any():
        raise ValueError(f"a list is not of up to {positions} values of {width} bytes")
    return [
        _of_width(characters, starts[firsts[lengths > i] + i], width, lengths > i) for i in range(positions)
    ]


def quantities(text: bytes, rows: int, kind: pa.DataType) -> pa.Array:
    """Integers or whole decimals. One too large for its column is null, never rounded or wrapped."""
    offsets, _ = _offsets(np.frombuffer(text, np.uint8), rows)
    lengths = np.diff(offsets)
    is_wide = lengths > _WIDEST_WORD
    # Arrow reads up to 64 bits, which nearly every value fits. Python reads the others.
    texts = from_buffers(pa.string(), rows, (lengths > len("0x")) & ~is_wide, offsets, text)
    with suppress(pa.ArrowInvalid):
        narrow = texts.cast(pa.uint64()).cast(kind)
        if not is_wide.any():
            return narrow
        wide = _in_python([text[offsets[row] : offsets[row + 1]] for row in is_wide.nonzero()[0]], kind)
        rows_of_both = np.where(is_wide, rows + is_wide.cumsum() - 1, np.arange(rows))
        return pa.concat_arrays([narrow, wide]).take(integers(rows_of_both, pa.int64()))
    return _in_python([text[start:end] for start, end in pairwise(offsets)], kind)


def _in_python(texts: list[bytes], kind: pa.DataType) -> pa.Array:
    limit = 10**kind.precision if pa.types.is_decimal(kind) else 2 ** (kind.bit_width - 1)
    values = [int(each, 16) if each[2:] else limit for each in texts]
    content = b"".join([(value % limit).to_bytes(kind.byte_width, "little") for value in values])
    return from_buffers(kind, len(texts), np.array([value < limit for value in values]), content)


def _offsets(
    characters: NDArray[np.uint8], rows: int, prefix: int = 2
) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Where each value starts and the last one ends, and which values are not null."""
    marks = np.flatnonzero(characters == _X)
    offsets = np.append(marks + 1 - prefix, len(characters)).astype(np.int32)
    if len(marks) != rows or offsets[0]:
        raise ValueError("a value does not start with 0x")
    return offsets, characters[marks - 1] != ord(_NULL[0])


def _of_width(
    characters: NDArray[np.uint8], starts: NDArray[Any], width: int, present: NDArray[np.bool_]
) -> pa.Array:
    # An item at every character, so that each value's digits are copied in one step.
    windows = np.ndarray(max(0, len(characters) - 2 * width + 1), f"V{2 * width}", characters, strides=(1,))
    offsets = np.append(0, present.cumsum() * width).astype(np.int32)
    return from_buffers(pa.binary(), len(present), present, offsets, unhexlify(windows[starts].data))
