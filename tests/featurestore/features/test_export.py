"""Point-in-time training sets, and the correlation analysis."""

import polars as pl
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import gtx
from gtx.etl.errors import InputError
from gtx.featurestore.features.correlation import correlate
from tests.featurestore.features.chains import ALICE, BOB, DAVE, add_blocks, add_history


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
        (f"{BOB},50", "has no whole, finalized history"),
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
