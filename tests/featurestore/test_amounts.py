import duckdb
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gtx

AMOUNTS = "SELECT amount::BIGNUM AS amount, len(amount) AS digits FROM unnest($1::VARCHAR[]) AS given(amount)"


@pytest.fixture(scope="module")
def connection(tmp_path_factory):
    return gtx.connect(tmp_path_factory.mktemp("empty"))


@pytest.mark.slow
@given(st.lists(st.integers(-(2**256), 2**256), min_size=1, max_size=5))
def test_every_reader_of_a_connection_gives_exact_integers(connection, amounts):
    given = [[str(amount) for amount in amounts]]
    relation = connection.sql(AMOUNTS, params=given)
    assert [amount for amount, _ in relation.fetchall()] == amounts
    assert relation.filter("digits > 0").df()["amount"].max() == max(amounts)
    assert connection.cursor().execute(AMOUNTS, given).df()["amount"].sum() == sum(amounts)
    assert connection.cursor().execute(AMOUNTS, given).fetchone()[0] == amounts[0]


def test_a_frame_orders_and_adds_amounts_exactly(store, connection):
    amounts = ["9", "10", str(10**37 + 1)]
    for frame in (gtx.query(AMOUNTS, [amounts], store=store), connection.sql(AMOUNTS, params=[amounts]).pl()):
        assert (frame["amount"].max(), frame["amount"].sum()) == (10**37 + 1, 10**37 + 20)


def test_an_amount_too_wide_for_polars_orders_as_a_float_and_keeps_its_digits(store):
    frame = gtx.query(AMOUNTS, [["9", str(2**255 + 1)]], store=store).sort("amount")
    assert frame.select("amount", "amount_exact").rows() == [(9, "9"), (2.0**255, str(2**255 + 1))]


def test_amounts_in_lists_and_structs_are_numbers_too(store, connection):
    query = "SELECT [{'paid': 10::BIGNUM, 'memo': '7'}, NULL] AS legs"
    legs = [{"paid": 10, "memo": "7"}, None]
    assert connection.sql(query).fetchall() == [(legs,)]
    assert connection.sql(query).df()["legs"][0] == legs
    assert gtx.query(query, store=store).rows() == [(legs,)]


def test_it_is_still_a_duckdb_connection_that_sees_the_callers_frames(connection):
    assert isinstance(connection, duckdb.DuckDBPyConnection)
    mine, theirs = pl.DataFrame({"n": [6]}), pd.DataFrame({"m": [7]})  # noqa: F841
    product = connection.sql("SELECT n * m FROM mine, theirs")  # noqa: F841
    assert connection.sql("FROM product").fetchall() == [(42,)]
    assert connection.cursor().execute("FROM mine").fetchall() == [(6,)]


def test_parameters_stay_values(store):
    text = "'; DROP VIEW blocks; --"
    assert gtx.query("SELECT ? AS a", [text], store=store).item() == text
    assert gtx.query("SELECT $n + 1 AS a", {"n": 41}, store=store).item() == 42
    assert gtx.query("SELECT (? + 1::BIGNUM)::VARCHAR", [2**200], store=store).item() == str(2**200 + 1)
