import json
import shlex
import shutil

import polars as pl
import pytest

import gtx
from gtx.etl.errors import InputError
from gtx.simulation import Scenario, simulate
from tests.support import run_gtx


@pytest.mark.slow
def test_its_next_steps_lead_through_the_pipeline(tmp_path):
    root = tmp_path / 'it\'s my "store" [1]'
    assert "fetch --last 1d" in run_gtx(root, "status").stdout
    assert not root.exists()
    simulate(root, 300, Scenario(accounts=1000, transactions_per_block=20, attacks_per_block=2))
    taken = []
    while "report" not in taken and len(taken) < 6:
        _, _, named, *step = shlex.split(
            run_gtx(root, "status").stdout.partition("Next:\n")[2].splitlines()[0]
        )
        run_gtx(named, *step, cwd=tmp_path)
        taken.append(" ".join(step))
    assert taken == ["label", "features build", "cascade train", "cascade score", "report"]

    gtx.build_features(set="paper", store=root)
    assert gtx.status(store=root).next_steps == ["gtx cascade train"]
    simulate(root, 1)
    assert gtx.status(store=root).next_steps == ["gtx label"]


@pytest.mark.slow
def test_with_few_bots_it_suggests_a_day_of_blocks_and_no_training(mainnet_store, tmp_path):
    root = shutil.copytree(mainnet_store.root, tmp_path / "copy")
    gtx.label(store=root)
    gtx.build_features(store=root)
    gtx.build_features(store=root, as_of=17686312, lookback="300blocks")
    with pytest.raises(InputError, match="Too few"):
        gtx.train(store=root)
    steps = [step.partition("  #")[0].strip() for step in gtx.status(store=root).next_steps]
    assert steps == ["gtx fetch --blocks 17679113:+7200", "gtx report"]


def test_it_says_what_the_scores_are_behind(trained_store, tmp_path):
    root = shutil.copytree(trained_store.root, tmp_path / "copy")
    assert not gtx.status(store=root).behind
    gtx.label(add=pl.DataFrame({"address": ["0x" + "12" * 20], "label": [1]}), store=root)
    found = gtx.status(store=root)
    assert (found.behind, found.next_steps) == (
        {"scores": ["The labels have changed."]},
        ["gtx cascade score"],
    )
    assert "The scores: The labels have changed." in run_gtx(root, "status").stdout


def test_it_counts_histories_and_disk_use(accounts_store):
    found = json.loads(run_gtx(accounts_store.root, "status", "--json").stdout)
    assert found["chain"] == "ethereum"
    assert found["histories"].items() >= {"whole": 2049, "cut_off": 0, "transactions": 94_497}.items()
    on_disk = sum(path.stat().st_size for path in (accounts_store.root / "data").rglob("*.parquet"))
    assert found["bytes_on_disk"]["data"] == on_disk


@pytest.mark.parametrize("pattern", ["data/histories/*", "data/coverage/*", "features/*.parquet"])
def test_it_notices_a_deleted_file(pattern, accounts_store, tmp_path):
    root = shutil.copytree(accounts_store.root, tmp_path / "copy")
    gtx.build_features(set="paper", store=root)
    assert not gtx.status(store=root).missing_files
    (path := min(root.glob(pattern))).unlink()
    said = run_gtx(root, "status").stdout
    assert f"1 file, still counted below: {path.relative_to(root)}" in said
    assert " verify " in said.partition("Next:")[2]
