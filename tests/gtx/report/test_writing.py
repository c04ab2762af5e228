import json
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_curve

import gtx
from gtx.etl.store import Store
from gtx.featurestore.scores import save_scores, scores_path
from gtx.report.attacks import _over_time
from gtx.report.charts import round_axis
from gtx.report.quality import calibration_bins, precision_curve
from tests.support import run_gtx


def test_the_command(finished, tmp_path):
    assert "gtx-report.html" in run_gtx(finished.root, "report", cwd=tmp_path).stdout
    assert (tmp_path / "gtx-report.html").read_text().startswith("<!doctype html>")

    written = json.loads(run_gtx(finished.root, "report", "-o", tmp_path / "a/b.html", "--json").stdout)
    assert written["path"] == str(tmp_path / "a/b.html") and "network" in written["parts"]
    assert "is not a file" in run_gtx(finished.root, "report", "-o", tmp_path, ok=False).stderr


def test_an_empty_store_names_the_next_step(store, tmp_path):
    assert "gtx fetch" in run_gtx(store.root, "report", ok=False, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


def test_torch_is_not_imported(finished, tmp_path):
    code = "import gtx, sys; gtx.write_report(sys.argv[1], store=sys.argv[2]); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path / "r.html", finished.root], text=True
    )
    assert "jinja2" in loaded.split() and "torch" not in loaded.split()


def test_a_million_scores_make_a_small_page(finished, tmp_path):
    store = Store(shutil.copytree(finished.root, tmp_path / "store"))
    row = pl.int_range(1_000_000)
    scores = pl.select(
        address="0x" + row.cast(pl.String).str.zfill(40),
        probability=row / 1e6,
        is_attacker=row >= 500_000,
        known_label=pl.lit(None, pl.Int8),
        used_in_training=False,
        verdict=pl.when(row >= 500_000).then(pl.lit("suspected")).otherwise(pl.lit("normal")),
    )
    save_scores(store, scores)

    html = gtx.write_report(tmp_path / "r.html", store=store).path.read_text()

    assert len(html) < 400_000
    assert "500,000" in html and f"0x{999_900:040}" in html and f"0x{999_899:040}" not in html

    scores_path(store).write_bytes(b"damaged")
    with pytest.raises(gtx.GtxError, match="gtx cascade score"):
        gtx.write_report(tmp_path / "r.html", store=store)
    assert (tmp_path / "r.html").read_text() == html


def test_a_labelled_attacker_with_no_history_is_listed(store, tmp_path):
    row = {"address": "0x" + "12" * 20, "known_label": 1, "used_in_training": False, "verdict": "labelled"}
    unscored = {"probability": pl.lit(None, pl.Float64), "is_attacker": pl.lit(None, pl.Boolean)}
    save_scores(store, pl.DataFrame(row).with_columns(**unscored))
    assert row["address"] in gtx.write_report(tmp_path / "r.html", store=store).path.read_text()


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 10)), max_size=60))
def test_the_curve_agrees_with_scikit_learn(pairs):
    rows = pl.DataFrame([(1, 5), *pairs], ["label", "score"], orient="row")
    precision, recall, _ = precision_recall_curve(rows["label"], rows["score"])
    expected = set(zip(recall.round(9), precision.round(9), strict=True))

    drawn = precision_curve(rows, "score").to_numpy().round(9)

    assert set(map(tuple, drawn)) <= expected
    assert set(drawn[:, 0]) | {0} == set(recall.round(9))


def test_calibration_bins():
    rows = pl.DataFrame(
        {"probability": [0.0, 0.01, 0.92, 0.96, 1.0], "label": [0, 0, 1, 1, 0], "bot": [0, 1, 2, 2, 3]}
    )
    np.testing.assert_allclose(calibration_bins(rows).to_numpy(), [[0.005, 0, 2, 2], [0.96, 2 / 3, 3, 2]])


@given(st.integers(0, 10**6), st.integers(0, 10**6), st.sampled_from([1, 1e-6]))
def test_an_axis_holds_its_values(low, width, unit):
    axis = round_axis(low * unit, (low + width) * unit)
    assert 2 <= len(axis.ticks) <= 7
    assert axis.share(low * unit) >= -1e-6 and axis.share((low + width) * unit) <= 1 + 1e-6


@pytest.mark.parametrize(("last_block", "has_gap"), [(3, False), (4, True)])
def test_a_missed_slot_is_no_gap(last_block, has_gap):
    blocks = {"block_number": [1, 2, last_block], "seconds": [12, 24, 48], "attacks": 1, "by_leader": 0}
    assert _over_time(pl.DataFrame(blocks))[2] == has_gap
