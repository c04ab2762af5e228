"""What each released format stored still opens whole."""

import json
import shutil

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


def test_its_views_have_the_rows_that_they_had(released):
    for view, expected in json.loads((released.root.parent / "views.json").read_text()).items():
        assert expected["rows"], view
        assert fingerprint(released, view, expected["columns"]) == expected, view
    run_gtx(released.root, "verify")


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


def test_reading_leaves_it_alone_and_a_write_makes_an_older_gtx_refuse_it(released):
    before = released.manifest_path.read_bytes()
    assert gtx.status(store=released).snapshots and gtx.verify(store=released).sound
    assert released.manifest_path.read_bytes() == before
    with released.edit():
        pass
    assert json.loads(released.manifest_path.read_bytes())["format"] == FORMAT
    test_its_views_have_the_rows_that_they_had(released)
