"""Users' own `.sql` files."""

import msgspec
import polars as pl
import pytest

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError
from gtx.featurestore.features.custom import load_own_features
from gtx.featurestore.features.definitions import Column, FeatureDefinition, OwnFeatures, define
from tests.featurestore.features.chains import ALICE, BOB, CAROL, compute_features

RECEIVED = """-- What came in.
--   incoming: Transactions received [transactions]
WITH received AS (FROM transactions WHERE to_address IS NOT NULL)
SELECT to_address AS address, count(*) AS incoming
FROM received
GROUP BY ALL; -- that's all
"""


@pytest.fixture
def write(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "mine.sql").write_bytes(text.encode(encoding))
        return tmp_path / "mine.sql"

    return write


def test_they_join_the_snapshot_and_see_only_its_blocks(small_store, write):
    snapshot = gtx.build_features(sql=write(RECEIVED), as_of=50, store=small_store).snapshot
    assert snapshot.definition.columns[-1] == Column("incoming", "transactions", "Transactions received")
    found = gtx.query("SELECT address, incoming FROM features", store=small_store)
    assert found.rows() == [(ALICE, 0), (BOB, 1)]


def test_they_can_read_swaps(mainnet_store, write):
    sql = """
        SELECT from_address AS address, count(*) AS swaps_made
        FROM swaps JOIN transactions USING (block_number, transaction_index)
        GROUP BY ALL
    """
    with mainnet_store.read() as reader:
        definition = define("paper", own=(load_own_features(reader, write(sql)),))
    query = "SELECT DISTINCT from_address FROM transactions WHERE block_number = 17686110"
    senders = gtx.query(query, store=mainnet_store)["from_address"]
    rows = compute_features(mainnet_store, definition, BlockSet.of([17686110]), senders)
    in_block = gtx.query(
        "SELECT count(*) FROM swaps WHERE block_number = 17686110", store=mainnet_store
    ).item()
    assert rows["swaps_made"].sum() == in_block > 0


def test_a_training_set_runs_them_as_of_each_row(small_store, write):
    rows = pl.DataFrame({"address": [BOB, CAROL, BOB], "as_of": [100, 19, 19]})
    assert gtx.export_features(rows, sql=write(RECEIVED), store=small_store)["incoming"].to_list() == [
        2,
        0,
        1,
    ]


def test_an_edit_makes_a_new_definition_and_leaves_the_old_one(small_store, write):
    old = gtx.build_features(sql=write(RECEIVED), store=small_store).snapshot
    kept = msgspec.json.decode(msgspec.json.encode(old.definition), type=FeatureDefinition)
    new = gtx.build_features(
        sql=write(RECEIVED.replace("count(*)", "2 * count(*)")), store=small_store
    ).snapshot
    assert new.definition.digest != old.definition.digest
    assert new.read()["incoming"].to_list() == [2, 4, 2]
    assert compute_features(small_store, kept, old.blocks, [ALICE, BOB, CAROL])["incoming"].to_list() == [
        1,
        2,
        1,
    ]


def test_saving_it_on_windows_is_no_edit(small_store, write):
    gtx.build_features(sql=write(RECEIVED), store=small_store)
    resaved = write(RECEIVED.replace("\n", "\r\n"), "utf-8-sig")
    assert not gtx.build_features(sql=resaved, store=small_store).is_new


@pytest.mark.parametrize(
    ("second_line", "message"),
    [
        ("gas_usd AS x FROM transactions", r"line 2: .*gas_usd"),
        ("1 AS x FRM transactions", "line 2: .*syntax error"),
        ("from_address::INT AS x FROM transactions", "line 2: .*Could not convert"),
        ("to_address AS x FROM transactions", "line 2: `x` is VARCHAR"),
        ("1 AS tx_count FROM transactions", "line 2: there is already a feature"),
        ("count(*) FROM transactions GROUP BY 1", "cannot be named"),
        ("1 AS last_block FROM transactions GROUP BY 1", "cannot be named `last_block`"),
        ("1 AS x FROM transactions", "more than one row"),
        ("1 / 0 AS x FROM transactions GROUP BY 1", "line 2: .*(finite|zero)"),
        ("1 AS x FROM transactions JOIN labels ON true", "line 2: a feature cannot read `labels`"),
        ("1 AS x FROM transactions; SELECT 2", "exactly one SELECT"),
    ],
)
def test_errors_name_the_file_and_line(small_store, write, second_line, message):
    with pytest.raises(InputError, match=rf"mine\.sql.*{message}"):
        gtx.build_features(sql=write(f"SELECT from_address AS address,\n{second_line}"), store=small_store)
    assert not list((small_store.root / "features").glob("*.*"))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 'a' AS address, count(*) AS x FROM read_text('{folder}/mine.sql')",
        "SELECT 'a' AS address, count(*) AS x FROM '{data}'",
        "SELECT 'a' AS address, (SELECT count(*) FROM query('FROM ''{data}''')) AS x",
        "SELECT 'a' AS address, count(*) AS x FROM (WITH \"{data}\" AS (SELECT 1) SELECT 1), '{data}'",
        "COPY (SELECT 1) TO '{folder}/written.csv'",
        "SELECT 'a' AS address, 1 AS x; COPY (SELECT 1) TO '{folder}/written.csv'",
    ],
)
def test_sql_from_a_model_reaches_no_file(small_store, write, sql):
    folder = write("").parent
    data = next((small_store.root / "data/transactions").iterdir())
    own = OwnFeatures("theirs.sql", sql.format(folder=folder, data=data), (Column("x", "", ""),))
    with pytest.raises(InputError, match=r"cannot read|exactly one SELECT"):
        compute_features(small_store, define(own=(own,)), BlockSet.between(1, 100), [ALICE])
    assert not (folder / "written.csv").exists()
