"""Several models in one store."""

import json

import msgspec
import polars as pl
import pytest

import gtx
from gtx.cascade.registry import model_path
from gtx.cascade.training import holdout
from gtx.etl.errors import InputError
from tests.cascade.toy import as_table, toy_accounts, train_on
from tests.support import run_gtx

pytestmark = pytest.mark.slow

TABLE = as_table(toy_accounts(200, 400))


@pytest.fixture(scope="module")
def models(toy_model):
    return [toy_model, train_on(toy_accounts(200, 400), seed=1)]


@pytest.fixture
def train(models, store, monkeypatch):
    """`gtx.train`, with the fitting done beforehand."""
    monkeypatch.setattr(holdout, "train_model", lambda *given, method: models[given[4]])
    return lambda **options: gtx.train(features=TABLE, store=store, **options)


def seed_in_use(store):
    return gtx.load_model(model_path(store.root)).seed


def test_an_experiment_leaves_the_model_in_use(train, store, tmp_path):
    assert train(output=tmp_path / "first").is_in_use
    assert not train(seed=1, output=tmp_path / "second").is_in_use
    assert not train(seed=1, name="Trial").is_in_use
    assert seed_in_use(store) == 0
    for model in ("trial", "TRIAL", tmp_path / "second"):
        scores = gtx.score(features=TABLE, model=model, store=store).sort("address")
        assert scores["probability"].equals(gtx.load_model(tmp_path / "second").score(TABLE)["probability"])


def test_models_are_listed_and_put_to_use(train, store):
    assert gtx.list_models(store=store).is_empty()
    first, second = train(), train(seed=1, name="trial")
    listed = gtx.list_models(store=store)
    expected = [("default", True, first.cascade.metrics.f1), ("trial", False, second.cascade.metrics.f1)]
    assert listed.select("name", "in_use", "f1").rows() == expected

    run_gtx(store.root, "cascade", "use", "trial")
    printed = json.loads(run_gtx(store.root, "cascade", "list", "--format", "json").stdout)
    assert ([row["in_use"] for row in printed], seed_in_use(store)) == ([False, True], 1)
    assert "Model      trial, in " in run_gtx(store.root, "status").stdout
    table = run_gtx(store.root, "cascade", "list")
    shown = table.stdout.splitlines()[2].split()[2]
    assert len(shown) <= 5 and float(shown) == pytest.approx(first.cascade.metrics.f1, abs=0.00051)
    assert "cascade compare" in table.stderr
    assert train(name="trial").is_in_use
    assert seed_in_use(store) == 0


def test_a_model_from_before_names_outlives_the_use_of_another(train, store, toy_model):
    toy_model.save(model_path(store.root))
    train(seed=1, name="trial")
    gtx.use_model("trial", store=store)
    assert seed_in_use(store) == 1
    gtx.use_model("default", store=store)
    assert seed_in_use(store) == 0


def test_bad_names_and_damaged_models_change_nothing(train, store):
    train()
    for name in ("", "../up", "a/b", ".hidden", "x" * 65):
        with pytest.raises(InputError, match="cannot name a model"):
            train(name=name)
    with pytest.raises(InputError, match=r"no model named 'absent'\. Choose one of: default"):
        gtx.use_model("absent", store=store)
    train(seed=1, name="trial").model.write_bytes(b"damaged")
    with pytest.raises(InputError, match="damaged"):
        gtx.use_model("trial", store=store)
    assert seed_in_use(store) == 0
    assert "trial.safetensors" in run_gtx(store.root, "verify", ok=False).stdout


def test_models_are_compared_on_the_accounts_that_none_learned_from(train, models, store):
    train(), train(seed=1, name="trial")
    both = models[0].held_out.join(models[1].held_out, on="address")
    compared = gtx.compare_models(features=TABLE, store=store)
    found = both.filter(label=1).select("is_attacker", "is_attacker_right").sum().row(0)
    assert compared.select("model", "accounts", "found").rows() == [
        ("default", both.height, found[0]),
        ("trial", both.height, found[1]),
    ]
    with pytest.raises(InputError, match="none of these models learned from"):
        gtx.compare_models(features=TABLE.with_columns(bot_id=pl.col("label").cast(str)), store=store)


def test_a_model_of_few_bots_is_compared_by_its_held_out_answers(trained_store):
    figures = ("f1", "found", "false_alarms")
    listed, compared = gtx.list_models(store=trained_store), gtx.compare_models(store=trained_store)
    assert compared.select(figures).equals(listed.select(figures))


def test_a_model_that_fell_back_is_listed_with_its_first_stages_figures(toy_model, store):
    held_out = toy_model.held_out.with_columns(
        first_stage_is_attacker=pl.col("label") == 1, is_attacker=False
    )
    classifier = msgspec.structs.replace(toy_model.classifier, network=None)
    msgspec.structs.replace(toy_model, classifier=classifier, held_out=held_out).save(model_path(store.root))
    assert gtx.list_models(store=store).select("f1", "found").row(0) == (1, 40)


def test_models_are_compared_on_their_own_labels_where_the_store_has_none(train, toy_model, store, caplog):
    train(), train(seed=1, name="trial")
    caplog.set_level("INFO", "gtx")
    compared = gtx.compare_models(features=TABLE.drop("label"), store=store)
    assert f"Tested on {compared['accounts'][0]} of 600 labelled accounts" in caplog.text
    assert compared.equals(gtx.compare_models(features=TABLE, store=store))

    msgspec.structs.replace(toy_model, accounts=toy_model.accounts[1:]).save(other := store.root / "other")
    with pytest.raises(InputError, match=r"trained on different ones\. Give --labels"):
        gtx.compare_models(["trial", other], features=TABLE.drop("label"), store=store)
