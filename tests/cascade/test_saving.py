"""What the commands write, and where they may not."""

import io
import os
import shutil
import subprocess

import polars as pl
import pytest

import gtx
from tests.cascade.toy import as_table, toy_accounts
from tests.support import GTX, require, run_gtx


@pytest.fixture
def table(tmp_path):
    as_table(toy_accounts(150, 150, distance=3)).write_parquet(path := tmp_path / "table.parquet")
    return path


@pytest.fixture
def run_read_only(chain):
    """Run a command of `gtx cascade` that may not write to the simulated store, or to one folder of it."""
    prefix = []
    if os.geteuid() == 0:
        require(shutil.which("setpriv"), "setpriv is not on PATH")
        prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]

    def run(*arguments, folder="."):
        subprocess.run(["chmod", "-R", "a-w", chain.root / folder], check=True)
        command = [*prefix, GTX, "--store", chain.root, "cascade", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    yield run
    subprocess.run(["chmod", "-R", "u+w", chain.root], check=True)


@pytest.mark.parametrize("folder", [".", "scores"])
def test_a_read_only_store_is_scored(folder, chain, run_read_only):
    done = run_read_only("score", "--format", "csv", folder=folder)
    assert "is read-only, so it does not keep these scores" in done.stderr
    printed = pl.read_csv(io.StringIO(done.stdout), schema_overrides={"address": pl.String})
    assert printed["address", "verdict"].equals(gtx.query("SELECT address, verdict FROM scores", store=chain))


def test_a_read_only_store_answers_for_an_address(chain, run_read_only):
    address = gtx.query("SELECT min(attacker) FROM sandwiches", store=chain).item()
    assert "proven" in run_read_only("score", "--addresses", address).stdout
    assert "is a proven attacker" in run_read_only("explain", address).stdout


def test_a_read_only_store_costs_no_evaluation_and_no_model(table, run_read_only, tmp_path):
    assert "boosted trees" in run_read_only("evaluate", "--features", table, "--repeats", "1").stdout
    trained = run_read_only("train", "--features", table, "--output", tmp_path / "model", "--name", "trial")
    assert "does not keep this model" in trained.stderr
    assert f"Saved {tmp_path / 'model'}" in trained.stdout


@pytest.mark.slow
def test_training_leaves_no_temporary_file(table, store, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    run_gtx(store.root, "cascade", "train", "--features", table, env={"TMPDIR": str(temporary)})
    assert [path for path in temporary.rglob("*") if path.is_file()] == []


def test_an_output_that_is_no_file_is_refused_before_training(store, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for output in (tmp_path, tmp_path / "pipe"):
        with pytest.raises(gtx.GtxError, match="is not a file"):
            gtx.train(output=output, store=store)


def test_a_models_path_may_begin_at_home(toy_model, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    toy_model.save(tmp_path / "model")
    assert gtx.load_model("~/model").features == toy_model.features
