import gzip
import json
import re
import shutil
from base64 import b64decode

import pytest
from polars.testing import assert_frame_equal

import gtx
from gtx.simulation import Scenario, simulate
from tests.featurestore.features.chains import assert_close
from tests.support import replay, run_gtx

pytestmark = pytest.mark.slow


def test_from_an_empty_store_to_the_report_with_too_few_bots_to_train(store, shared, tmp_path):
    with replay("replay_archive.py", "archive") as url:
        arguments = ("run", "--blocks", "17686122:17686124", "--archive-url", url)
        assert "To fetch:" in run_gtx(store.root, *arguments, "--dry-run", cwd=tmp_path).stdout
        assert not (tmp_path / "gtx-report.html").exists()
        first = run_gtx(store.root, *arguments, cwd=tmp_path).stdout
        again = json.loads(run_gtx(store.root, *arguments, "--json", cwd=tmp_path).stdout)
    listed = (shared / "data/attacks.csv").read_text()
    attacks = listed.count("\n17686122,") + listed.count("\n17686123,")
    assert f"{attacks} attack" in first and "No accounts were scored" in first
    assert (again["fetched"]["new_blocks"], again["labels"]["new_blocks"]) == (0, [])
    assert (tmp_path / "gtx-report.html").stat().st_size


def test_a_rerun_does_only_what_is_new(store, tmp_path):
    simulate(store, 200, Scenario(accounts=1000, transactions_per_block=20, attacks_per_block=2))
    page, scores = tmp_path / "page.html", store.root / "scores/scores.parquet"
    first = gtx.run(output=page, store=store)
    assert first.trained and first.not_scored is None

    scored_at = scores.stat().st_mtime_ns
    again = gtx.run(output=page, store=store)
    assert (again.trained, again.snapshot, scores.stat().st_mtime_ns) == (None, first.snapshot, scored_at)

    simulate(store, 2)
    later = gtx.run(output=page, store=store)
    assert (later.trained, len(later.labels.new_blocks)) == (None, 2)
    assert gtx.query("SELECT DISTINCT behind FROM scores", store=store).item() is None
    assert scores.stat().st_mtime_ns > scored_at


def test_a_rerun_equals_a_run_from_nothing_with_the_same_model(trained_store, tmp_path):
    again, afresh = (shutil.copytree(trained_store.root, tmp_path / name) for name in ("again", "afresh"))
    for derived in ("features", "scores"):
        shutil.rmtree(afresh / derived)
    for root in (again, afresh):
        simulate(root, 3)
        assert gtx.run(output=root / "page.html", store=root).not_scored is None
    assert_close(*(gtx.export_features(store=root) for root in (again, afresh)))
    assert_frame_equal(*(gtx.query("FROM scores", store=root) for root in (again, afresh)), check_exact=True)
    assert unpacked(again / "page.html") == unpacked(afresh / "page.html")


def unpacked(page):
    """Its lines, but for the time of writing and the last digits of sums."""
    text = re.sub(
        r"H4sI[\w+/=]+", lambda packed: gzip.decompress(b64decode(packed[0])).decode(), page.read_text()
    )
    text = re.sub(r"\d+\.\d{9,}", lambda number: f"{float(number[0]):.6g}", text)
    return re.sub(r"\d\d:\d\d UTC", "", text).splitlines()


def test_a_model_that_the_user_trained_stays_in_use(trained_store, store, tmp_path):
    shutil.copytree(trained_store.root, store.root)
    model = (store.root / "models/cascade.safetensors").read_bytes()
    simulate(store, 60)
    assert gtx.run(output=tmp_path / "page.html", store=store).not_scored is None
    assert (store.root / "models/cascade.safetensors").read_bytes() == model


def test_an_empty_store_needs_something_to_fetch(store):
    with pytest.raises(gtx.GtxError, match="gtx run --last 1d"):
        gtx.run(store=store)
