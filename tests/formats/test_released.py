"""What each released format stored still opens whole."""

import json
import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import gtx
from gtx.etl.store import Store
from gtx.etl.store.manifest import FORMAT
from tests.formats.released import FOLDER, fingerprint
from tests.support import run_gtx


@pytest.fixture(params=sorted(FOLDER.glob("format_*.zip")), ids=lambda path: path.stem)
def released(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return Store(tmp_path / "store")


@pytest.mark.slow
def test_its_views_have_the_rows_that_they_had(released):
    for view, expected in json.loads((released.root.parent / "views.json").read_text()).items():
        assert expected["rows"], view
        found = fingerprint(released, view, expected["columns"])
        if view in ("sandwiches", "labels"):  # A later rule may find more, and count the money anew.
            assert found["rows"] >= expected["rows"], view
        else:
            assert found == expected, view
    run_gtx(released.root, "verify")


@pytest.mark.slow
@pytest.mark.parametrize("released", [FOLDER / "format_1.zip"], indirect=True, ids=["format_1"])
def test_its_attacks_stay_and_labelling_adds_their_losses_with_no_fetch(released):
    verdicts = pl.read_parquet(released.root / "data/verdicts").filter(verdict="sandwich")
    then = {(block, f"0x{sender.hex()}") for block, sender in verdicts["block_number", "front_sender"].rows()}
    query = "SELECT block_number, attacker FROM sandwiches JOIN labels ON address = attacker"
    waiting = set(gtx.query(query, store=released).rows())
    assert gtx.label(store=released).new_blocks == released.manifest().covered()
    assert set(gtx.query(query, store=released).rows()) == waiting >= then != set()
    assert gtx.query("SELECT min(loss_share) FROM victims", store=released).item() > 0
    assert not released.manifest().parts_with("verdicts")


@pytest.mark.slow
def test_its_model_scores_as_it_did(released):
    query = "SELECT address, probability FROM scores ORDER BY address"
    then = gtx.query(query, store=released)
    shutil.rmtree(released.root / "scores")
    gtx.score(store=released)
    assert_frame_equal(gtx.query(query, store=released), then, abs_tol=1e-4)


def test_its_features_mean_what_they_meant(released):
    then = gtx.export_features(store=released)
    shutil.rmtree(released.root / "features")
    assert_frame_equal(gtx.build_features(store=released).snapshot.read(), then, rel_tol=1e-9)


@pytest.mark.slow
def test_reading_leaves_it_alone_and_a_write_makes_an_older_gtx_refuse_it(released):
    before = released.manifest_path.read_bytes()
    assert gtx.status(store=released).snapshots and gtx.verify(store=released).sound
    assert released.manifest_path.read_bytes() == before
    with released.edit():
        pass
    assert json.loads(released.manifest_path.read_bytes())["format"] == FORMAT
    test_its_views_have_the_rows_that_they_had(released)
