"""Point-in-time training sets, and the correlation analysis."""

import polars as pl
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import gtx
from gtx.etl.errors import InputError
from gtx.featurestore.features import compute, engine
from gtx.featurestore.features.correlation import correlate
from tests.featurestore.features.chains import ALICE, BOB, DAVE, add_blocks, add_history, at


def write(tmp_path, text):
    (tmp_path / "rows.csv").write_text(text)
    return tmp_path / "rows.csv"


def test_each_row_equals_a_snapshot_at_its_own_moment(small_store, tmp_path):
    text = f"Address;As of;Label\n{ALICE.upper()};95;1\n{DAVE};2024-01-01 00:01:59;0\n"
    text += f"{ALICE};2024-01-01 00:12;1\n"
    rows = gtx.export_features(write(tmp_path, text), lookback="11m", store=small_store)
    assert rows.select("address", "label", "as_of_block", "tx_count").rows() == [
        (ALICE, "1", 95, 2),
        (DAVE, "0", 9, 0),
        (ALICE, "1", 60, 3),
    ]
    for row in rows.iter_slices(1):
        options = {"addresses": row["address"].to_list(), "as_of": row["as_of"][0], "lookback": "11m"}
        alone = gtx.build_features(**options, store=small_store).snapshot.read()
        assert row.select(alone.columns).equals(alone)


def test_rows_that_reach_into_a_gap_are_named(store, small_chain, tmp_path, caplog):
    add_blocks(store, small_chain, 1, 30)
    add_blocks(store, small_chain, 70, 100)
    gtx.export_features(write(tmp_path, f"address,as_of\n{ALICE},30\n{ALICE},99\n"), store=store)
    assert "1 row reaches into blocks that are not covered (31–69)" in caplog.text


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (f"{BOB},50", "has no complete, finalized history"),
        (f"{ALICE},101", "lies after the last finalized block"),
        (f"{ALICE},2", "chooses no block"),
        (f"{ALICE},", "is no as_of"),
        (f"{ALICE},1/2/2024", "ambiguous"),
        (f"{ALICE},1.7E+07", "not a block number"),
    ],
)
def test_a_row_that_cannot_be_answered_is_named_by_line(store, small_chain, tmp_path, row, message):
    add_history(store, small_chain, [ALICE], 5, 100)
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        gtx.export_features(write(tmp_path, f"address,as_of\n{ALICE},50\n{row}\n"), store=store)


def test_dates_that_a_spreadsheet_turned_into_numbers_are_not_taken_for_blocks(store, small_chain, tmp_path):
    add_history(store, small_chain, [ALICE], 0, 50_000)
    with pytest.raises(InputError, match="line 2: '45292' could be a block, or a date"):
        gtx.export_features(write(tmp_path, f"address,as_of\n{ALICE},45292\n"), store=store)
    rows = gtx.export_features(write(tmp_path, f"address,block_number\n{ALICE},45292\n"), store=store)
    assert rows.select("as_of_block", "tx_count").rows() == [(45292, 4)]


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("date", "20240101"),
        ("Timestamp", "1704067200"),
        ("time", "1704067200000"),
        ("date", "20240101000000"),
    ],
)
def test_digits_under_a_heading_for_times_are_a_time(store, tmp_path, column, cell):
    add_history(store, [at(0, ALICE, BOB), at(9, ALICE, BOB)], [ALICE], 0, 2 * 10**9)
    rows = gtx.export_features(write(tmp_path, f"address,{column}\n{ALICE},{cell}\n"), store=store)
    assert rows.select("as_of", "as_of_block", "tx_count").rows() == [(cell, 0, 1)]


def test_digits_that_could_be_a_block_or_a_date_are_refused(store, small_chain, tmp_path):
    add_history(store, small_chain, [ALICE], 0, 21_000_000)
    for column, cell, message in (
        ("as_of", 20240101, "could be a block, or a date"),
        ("date", 95, "not a date"),
    ):
        with pytest.raises(InputError, match=f"line 2: .*{message}"):
            gtx.export_features(write(tmp_path, f"address,{column}\n{ALICE},{cell}\n"), store=store)
    with pytest.raises(InputError, match="Write 20_240_101 or 2024-01-01"):
        gtx.build_features(as_of="20240101", store=store)
    assert gtx.build_features(as_of="20_240_101", store=store).snapshot.as_of_block == 20_240_101


def test_the_recorded_request_with_a_date_column(store, shared):
    gtx.import_files(shared / "cases/date-column/history.json", store=store)
    rows = gtx.export_features(shared / "cases/date-column/request.csv", store=store)
    assert rows["tx_count"].to_list() == [3]


def test_many_rows_of_one_long_history_are_computed_in_bounded_batches(store, monkeypatch):
    add_blocks(store, [at(block, ALICE, BOB) for block in range(100)], 0, 99)
    monkeypatch.setattr(engine, "BATCH_TRANSACTIONS", 2000)
    frame_of, batches = compute._frame_of, []

    def record(batch):
        number, rows = frame_of(batch)
        batches.append((rows["tx_count"].sum(), batch.memory_limit))
        return number, rows

    monkeypatch.setattr(compute, "_frame_of", record)
    asked = pl.DataFrame({"address": ALICE, "block": range(99, -1, -1)})
    rows = gtx.export_features(asked, set="paper", memory_limit="500MB", store=store)
    assert rows["tx_count"].to_list() == list(range(100, 0, -1))
    assert len(batches) == 3 and all(size <= 2100 and limit == 500_000_000 for size, limit in batches)


def test_correlations_agree_with_scipy_and_find_the_redundant():
    rows = pl.DataFrame(
        {
            "address": list("abcdefgh"),
            "noise": [5, 1, 8, 2, 2, 7, 3, 6],
            "flat": [1] * 8,
            "signal": [1, 2, 3, 5, 4, 6, 6, 8],
            "echo": [-1, -4, -9, -26, -16, -25, -49, -(10**9)],
        }
    )
    labels = rows.select("address", label=pl.Series([0, 0, 0, 0, 1, 1, 1, 1]))
    found = correlate(rows, labels, 0.9).features
    assert found.select("feature", "verdict", "repeats").rows() == [
        ("signal", "keep", None),
        ("echo", "redundant", "signal"),
        ("noise", "keep", None),
        ("flat", "constant", None),
    ]
    for name, correlation, area in found.select("feature", "label_correlation", "auc").rows()[:3]:
        assert correlation == pytest.approx(spearmanr(rows[name], labels["label"]).statistic)
        assert area == pytest.approx(roc_auc_score(labels["label"], rows[name]))
    with pytest.raises(InputError, match="4 attackers and 0 normal"):
        correlate(rows, labels.filter(label=1), 0.9)
