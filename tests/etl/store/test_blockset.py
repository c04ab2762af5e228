import duckdb
from hypothesis import given
from hypothesis import strategies as st

from gtx.etl.blockset import BlockSet
from gtx.etl.ranges import parse_blocks
from gtx.sql.text import within

numbers = st.sets(st.integers(0, 120), max_size=80)


@given(numbers, numbers)
def test_algebra_matches_python_sets(left, right):
    a, b = BlockSet.of(left), BlockSet.of(right)
    assert list(a | b) == sorted(left | right)
    assert list(a - b) == sorted(left - right)
    assert list(a & b) == sorted(left & right)
    assert len(a) == len(left)
    assert {n for n in range(-1, 125) if n in a} == left


@given(numbers, st.integers(1, 9))
def test_chunks_keep_every_block_in_order(blocks, size):
    chunks = [list(chunk) for chunk in BlockSet.of(blocks).chunks(size)]
    ordered = sorted(blocks)
    assert chunks == [ordered[start : start + size] for start in range(0, len(ordered), size)]


@given(numbers.filter(bool))
def test_a_printed_option_selects_the_same_blocks(blocks):
    assert set(parse_blocks(BlockSet.of(blocks).as_option(), lambda: 0)) == blocks


@given(numbers)
def test_the_sql_condition_selects_the_same_blocks(blocks):
    rows = duckdb.sql(f"FROM range(125) AS t(block_number) WHERE {within(BlockSet.of(blocks))}").fetchall()
    assert {n for (n,) in rows} == blocks
