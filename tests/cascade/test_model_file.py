import pickle

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

import gtx
from gtx.cascade import model_file
from gtx.etl.errors import InputError
from tests.cascade.toy import as_table, toy_accounts


@pytest.fixture(scope="module")
def saved(toy_model, tmp_path_factory):
    toy_model.save(path := tmp_path_factory.mktemp("model") / "it's a model.safetensors")
    return path


def test_a_loaded_model_scores_as_the_trained_one(toy_model, saved):
    table, loaded = as_table(toy_accounts(50, 50, seed=2)), gtx.load_model(saved)
    assert loaded.score(table).equals(toy_model.score(table))
    assert loaded.held_out.equals(toy_model.held_out)


@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_a_changed_or_cut_file_is_refused(saved, place, cut):
    content = bytearray(saved.read_bytes())
    position = int(place**3 * len(content))  # often in the header
    content[position] ^= 1
    (damaged := saved.with_name("damaged")).write_bytes(content[:position] if cut else content)
    with pytest.raises(InputError, match="damaged or is not a gtx model"):
        gtx.load_model(damaged)


def test_foreign_files_are_refused(tmp_path):
    foreign = {
        "pickled": pickle.dumps({"weights": [1, 2]}),
        "text": b"address,label\n",
        "another's": safetensors.numpy.save({"weight": np.ones(3)}),
    }
    for name, content in foreign.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match="not a gtx model"):
            gtx.load_model(tmp_path / name)
    for absent in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match="no model file"):
            gtx.load_model(absent)


def test_a_later_format_is_named(toy_model, tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(model_file, "FORMAT", 99)
        toy_model.save(tmp_path / "later")
    with pytest.raises(InputError, match="its format is 99"):
        gtx.load_model(tmp_path / "later")
