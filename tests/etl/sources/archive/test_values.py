import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtx.etl.datasets import Type
from gtx.etl.sources.archive.values import decode


@given(st.lists(st.none() | st.binary(max_size=40)), st.integers(0, 3))
def test_hex_text_gives_its_bytes(values, skipped):
    texts = pa.array([None if each is None else f"0x{each.hex()}" for each in values], pa.string())
    assert decode(texts[skipped:], Type.BYTES).to_pylist() == [each or b"" for each in values[skipped:]]


@given(st.lists(st.none() | st.integers(0, 10**37) | st.integers(10**38, 2**256 - 1)), st.integers(0, 3))
def test_an_amount_is_exact_or_null(values, skipped):
    words = pa.array(
        [None if each is None else each.to_bytes(32, "little") for each in values], pa.binary(32)
    )
    expected = [each if each is not None and each < 10**38 else None for each in values[skipped:]]
    assert decode(words[skipped:], Type.WEI).to_pylist() == expected


@pytest.mark.parametrize("text", ["0x123", "12" * 21, "0x" + "zz" * 20, "0x" + "12" * 19])
def test_a_malformed_address_is_refused(text):
    with pytest.raises(ValueError):
        decode(pa.array([text]), Type.ADDRESS)
