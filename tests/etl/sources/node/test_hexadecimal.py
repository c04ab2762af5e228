import json

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Raw

from gtx.etl.datasets._arrow import first_bytes
from gtx.etl.sources.node import hexadecimal

LIMITS = {pa.int32(): 2**31, pa.int64(): 2**63, pa.decimal128(38, 0): 10**38}
hashes = st.binary(min_size=32, max_size=32)


def text(value):
    return f"0x{value.hex()}"


def raw(value, **spacing):
    return Raw(json.dumps(value, **spacing).encode())


def decode(function, given, *arguments):
    return function(hexadecimal.concatenate(given), len(given), *arguments)


def values(array):
    array.validate(full=True)
    return array.to_pylist()


@pytest.mark.parametrize("kind", LIMITS, ids=str)
@given(data=st.data())
def test_quantities_are_exact_or_null(kind, data):
    limit = LIMITS[kind]
    number = st.none() | st.integers(0, 2**256 - 1) | st.integers(0, 999) | st.integers(limit - 2, limit + 1)
    numbers = data.draw(st.lists(number))
    texts = [None if each is None else hex(each) for each in numbers]
    expected = [each if each is not None and each < limit else None for each in numbers]
    assert values(decode(hexadecimal.quantities, texts, kind)) == expected


@given(st.lists(st.binary()))
def test_byte_strings_and_their_first_bytes(strings):
    array = decode(hexadecimal.binary, [raw(text(each)) for each in strings])
    assert values(array) == strings
    assert values(first_bytes(pa.chunked_array([array]), 4)) == [
        each[:4] if each[3:] else None for each in strings
    ]


@given(st.lists(st.none() | st.binary()))
def test_optional_byte_strings(strings):
    assert (
        values(decode(hexadecimal.binary, [None if each is None else text(each) for each in strings]))
        == strings
    )


@given(st.lists(st.none() | hashes))
def test_optional_hashes(given_hashes):
    assert (
        values(decode(hexadecimal.fixed_binary, [each and text(each) for each in given_hashes], 32))
        == given_hashes
    )


@given(st.lists(st.lists(hashes, max_size=4)), st.sampled_from([None, 2]))
def test_topics_however_the_node_spaces_them(lists, indent):
    arrays = decode(
        hexadecimal.ragged_binary, [raw([*map(text, each)], indent=indent) for each in lists], 32, 4
    )
    expected = [[each[i] if i < len(each) else None for each in lists] for i in range(4)]
    assert [values(array) for array in arrays] == expected


@pytest.mark.parametrize(
    "convert",
    [
        lambda: decode(hexadecimal.binary, [raw("0x1"), raw("0x234")]),
        lambda: decode(hexadecimal.binary, [raw("0x12"), raw("3456")]),
        lambda: decode(hexadecimal.binary, [raw("0xzz")]),
        lambda: decode(hexadecimal.binary, [raw(""), raw("0x")]),
        lambda: decode(hexadecimal.binary, [raw(None)]),
        lambda: decode(hexadecimal.fixed_binary, ["0x112233", "0x44"], 2),
        lambda: decode(hexadecimal.fixed_binary, ["112233"], 2),
        lambda: decode(hexadecimal.quantities, ["0x1", "25"], pa.int64()),
        lambda: decode(hexadecimal.quantities, ["0x-1"], pa.int64()),
        lambda: decode(hexadecimal.quantities, ["0x1g"], pa.int64()),
        lambda: decode(hexadecimal.ragged_binary, [raw(["0x11", "0x2233"])], 2, 4),
        lambda: decode(hexadecimal.ragged_binary, [raw(["1122"])], 2, 4),
        lambda: decode(hexadecimal.ragged_binary, [raw(["0x1122"] * 5)], 2, 4),
    ],
)
def test_malformed_text_is_refused(convert):
    with pytest.raises(ValueError):
        convert()
