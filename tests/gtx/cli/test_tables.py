from hypothesis import given
from hypothesis import strategies as st

from gtx.cli.output.text_table import render

ALICE, BOB = "0x" + "a" * 36 + "1234", "0x" + "b" * 36 + "5678"


def test_the_first_address_and_numbers_stay_whole_and_the_rest_is_accounted_for():
    rows = [(ALICE, BOB, 10**18, 1, 2)] * 2
    assert render(["sender", "recipient", "wei", "nonce", "gas"], rows, width=78).splitlines()[3:] == [
        f"{ALICE}  0xbbbbbb…5678  1000000000000000000",
        "No room for nonce, gas. Long values are shortened. Use --format csv for all.",
    ]


def test_sentences_wrap_and_lose_nothing():
    rows = [("a", "one two three four five six seven eight nine"), ("b", "ten")]
    assert render(["view", "description"], rows, width=40).splitlines()[2:] == [
        "a     one two three four five six seven",
        "      eight nine",
        "b     ten",
    ]


def test_one_wide_row_gets_a_line_for_each_column():
    lines = render(["sender", "recipient", "wei"], [(ALICE, BOB, 5)], width=80).splitlines()
    assert [line.split() for line in lines[2:]] == [["sender", ALICE], ["recipient", BOB], ["wei", "5"]]


def test_cut_rows_do_not_hide_that_values_are_cut_too():
    assert "100 rows are shown. Long values are shortened." in render(["input"], [("f" * 200,)] * 101)


cells = st.one_of(st.none(), st.integers(0, 2**256), st.text("ab ", max_size=200), st.just(ALICE))


@given(st.lists(st.tuples(cells, cells, cells), max_size=3), st.integers(10, 200))
def test_no_line_is_wider_than_the_terminal(rows, width):
    assert max(map(len, render(["a", "b" * 25, "c"], rows, width=width).splitlines())) <= width
