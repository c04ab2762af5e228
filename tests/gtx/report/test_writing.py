import base64
import gzip
import json
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_curve

import gtx
from gtx.featurestore.scores import save_scores, scores_path
from gtx.report import page
from gtx.report.charts import round_axis
from gtx.report.quality import calibration_bins, precision_curve
from gtx.report.timeline import describe_timeline
from tests.support import run_gtx


@pytest.mark.slow
def test_the_command(finished, tmp_path):
    assert "gtx-report.html" in run_gtx(finished.root, "report", cwd=tmp_path).stdout
    assert (tmp_path / "gtx-report.html").read_text().startswith("<!doctype html>")

    written = json.loads(run_gtx(finished.root, "report", "-o", tmp_path / "a/b.html", "--json").stdout)
    assert written["path"] == str(tmp_path / "a/b.html") and "network" in written["parts"]
    assert "is not a file" in run_gtx(finished.root, "report", "-o", tmp_path, ok=False).stderr


@pytest.mark.slow
def test_an_empty_store_names_the_next_step(store, tmp_path):
    assert "gtx fetch" in run_gtx(store.root, "report", ok=False, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_torch_is_not_imported(finished, tmp_path):
    code = "import gtx, sys; gtx.write_report(sys.argv[1], store=sys.argv[2]); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path / "r.html", finished.root], text=True
    )
    assert "jinja2" in loaded.split() and "torch" not in loaded.split()


def packed(html, name):
    return gzip.decompress(base64.b64decode(re.search(f'id="{name}">([^<]*)', html)[1])).decode()


def test_of_too_many_scores_the_likeliest_are_kept(store, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_RECORDS", 100)
    monkeypatch.setattr(page, "MOST_ORDINARY_ACCOUNTS", 300)
    row = pl.int_range(1000)
    scores = pl.select(
        address="0x" + row.cast(pl.String).str.zfill(40),
        probability=row / 1000,
        is_attacker=row >= 500,
        known_label=pl.lit(None, pl.Int8),
        used_in_training=False,
        verdict=pl.when(row >= 500).then(pl.lit("suspected")).otherwise(pl.lit("normal")),
    )
    save_scores(store, scores)

    html = gtx.write_report(tmp_path / "r.html", store=store).path.read_text()

    suspects = [row["address"] for row in json.loads(packed(html, "records"))["accounts"]]
    assert sorted(suspects) == scores["address"][900:].to_list()
    assert (
        sorted(re.findall(r"0x\d+", packed(html, "ordinary-accounts")))
        == scores["address"][200:500].to_list()
    )
    assert "leaves out the details of 600 accounts" in html

    scores_path(store).write_bytes(b"damaged")
    with pytest.raises(gtx.GtxError, match="gtx cascade score"):
        gtx.write_report(tmp_path / "r.html", store=store)
    assert (tmp_path / "r.html").read_text() == html


def test_a_labelled_attacker_with_no_history_is_listed(store, tmp_path):
    row = {"address": "0x" + "12" * 20, "known_label": 1, "used_in_training": False, "verdict": "labelled"}
    unscored = {"probability": pl.lit(None, pl.Float64), "is_attacker": pl.lit(None, pl.Boolean)}
    save_scores(store, pl.DataFrame(row).with_columns(**unscored))
    html = gtx.write_report(tmp_path / "r.html", store=store).path.read_text()
    [account] = json.loads(packed(html, "records"))["accounts"]
    assert (account["address"], account["is_suspect"]) == (row["address"], True)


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
    assert describe_timeline(pl.DataFrame(blocks)).has_gaps == has_gap
