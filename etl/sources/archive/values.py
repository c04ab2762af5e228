"""The archive's columns as stored types. Malformed values raise ValueError.

ClickHouse wrote the files, and older ones have other types, so each conversion goes by the type it meets.
"""

from binascii import unhexlify

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...datasets import Type
from ...datasets._arrow import ARROW_TYPES, from_buffers

_WIDTHS = {Type.HASH: 32, Type.ADDRESS: 20}
_ZERO, _X = b"0x"
_HIGH_WORD_LIMIT = 10**38 >> 64  # of an amount that fits 38 digits


def decode(values: pa.Array, kind: Type) -> pa.Array:
    if kind in (Type.HASH, Type.ADDRESS, Type.BYTES):
        return _from_hex(values.cast(pa.binary()), _WIDTHS.get(kind))
    if kind is Type.WEI and pa.types.is_fixed_size_binary(values.type):
        return _from_little_endian(values)
    if kind is Type.TIME and pa.types.is_integer(values.type):
        values = values.cast(pa.int64()).cast(pa.timestamp("s"))
    elif pa.types.is_binary(values.type):
        values = values.cast(pa.string())
    return values.cast(ARROW_TYPES[kind])


def _from_hex(texts: pa.Array, width: int | None) -> pa.Array:
    """An absent or empty value becomes null if it has a `width`, and otherwise empty."""
    _, offsets_buffer, text_buffer = texts.buffers()
    offsets = np.frombuffer(offsets_buffer, np.int32, len(texts) + 1, 4 * texts.offset)
    text = np.frombuffer(text_buffer, np.uint8)[offsets[0] : offsets[-1]].copy()
    offsets = offsets - offsets[0]
    lengths = np.diff(offsets)
    prefixes = offsets[:-1][lengths > 0] + 1
    if (lengths & 1).any() or (text[prefixes] != _X).any():
        raise ValueError("a byte string is not 0x and pairs of digits")
    present = lengths > len("0x") if width else None
    if width and (lengths[present] != 2 * width + 2).any():
        raise ValueError(f"a hash or address is not {width} bytes long")
    # With 0x turned into 00, one call decodes the whole column, and each value has one byte too many.
    text[prefixes] = _ZERO
    padded = from_buffers(pa.binary(), len(texts), present, offsets // 2, unhexlify(text.data))
    return pc.binary_replace_slice(padded, 0, 1, b"")


def _from_little_endian(values: pa.Array) -> pa.Array:
    """Unsigned 128 or 256 bits. As from a node, an amount past 38 digits is null, never wrapped."""
    width = values.type.byte_width // 8
    flat = np.frombuffer(values.buffers()[1], "<u8", len(values) * width, 8 * width * values.offset)
    words = flat.reshape(-1, width)
    fits = (words[:, 1] < _HIGH_WORD_LIMIT) & ~words[:, 2:].any(axis=1)
    if values.null_count:
        fits &= np.from_dlpack(values.is_valid().cast(pa.uint8())).astype(bool)
    return from_buffers(ARROW_TYPES[Type.WEI], len(values), fits, words[:, :2].tobytes())
