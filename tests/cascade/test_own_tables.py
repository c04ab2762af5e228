"""`--features FILE`, and the evaluation's protocols."""

import re

import numpy as np
import polars as pl
import pytest

import gtx
from gtx.cascade.accounts import Accounts
from gtx.cascade.evaluation.protocols import rotate
from gtx.cascade.training.sampling import draw_plain_sample
from gtx.cli.commands.cascade_text import describe_evaluation, describe_training
from gtx.etl.errors import InputError
from tests.cascade.toy import as_table, toy_accounts
from tests.support import run_gtx


@pytest.mark.slow
def test_a_table_trains_a_model_that_scores_such_tables_anywhere(store, tmp_path):
    as_table(toy_accounts(150, 150, distance=10)).write_csv(table := tmp_path / "table.csv")
    trained = gtx.train(features=table, output=tmp_path / "model", store=store)
    assert "falls back to the first" in describe_training(trained)
    assert "gtx cascade score --features FILE" in describe_training(trained)

    fresh, elsewhere = as_table(toy_accounts(5, 5, distance=10, seed=1)), tmp_path / "elsewhere"
    scores = gtx.score(features=fresh[:, ::-1], model=tmp_path / "model", store=elsewhere)
    assert scores.sort("address")["is_attacker"].to_list() == [True] * 5 + [False] * 5
    with pytest.raises(InputError, match="lacks: gas"):
        gtx.score(features=fresh.drop("gas"), store=store)
    with pytest.raises(InputError, match=r"score --features FILE.*`gtx cascade train --labels FILE`"):
        gtx.score(addresses=fresh["address"], store=store)
    with pytest.raises(InputError, match="cannot support"):
        gtx.score(features=fresh, precision=0.999, store=store)


def test_five_repeats_test_every_bot_once():
    accounts = toy_accounts(60, 40, senders_per_bot=5)
    splits = [rotate(accounts, repeat, seed=0) for repeat in range(10)]
    assert all(not set(trained.bots) & set(tested.bots) for trained, tested in splits)
    for five in (splits[:5], splits[5:]):
        assert sorted(np.concatenate([tested.bots for _, tested in five])) == sorted(accounts.bots)
    assert set(splits[0][1].bots) != set(splits[5][1].bots)


@pytest.mark.slow
def test_evaluation_compares_the_models_on_the_same_accounts(store):
    table = as_table(toy_accounts(100, 200, distance=3))
    # Normal accounts with a bot_id are other bots. These are the ones that look most like attackers.
    table = table.with_columns(bot_id=pl.when(pl.col("gas") * pl.col("value") > 10).then("address"))
    evaluation = gtx.evaluate(features=table, repeats=2, store=store)
    assert evaluation.repeats["other_bots"].is_between(1, 39).all()
    assert evaluation.repeats["false_alarms"].sum() == evaluation.repeats["false_alarms_among_bots"].sum() > 0
    assert "among people" in describe_evaluation(evaluation)
    summary = evaluation.summary()
    stages = ["first stage", "second stage alone", "cascade", "cascade without edges"]
    assert summary["model"].to_list() == [*stages, "SVM", "random forest", "boosted trees"]
    assert set(evaluation.repeats["attackers"]) == {20}
    assert summary["f1"].min() > 0.9
    assert re.search(r"The edges change macro F1 by [-+]0\.\d+ ± ", describe_evaluation(evaluation))


@pytest.mark.slow
def test_the_papers_protocol_says_how_much_its_splits_leak(store, tmp_path):
    as_table(toy_accounts(100, 200, distance=3)).write_parquet(table := tmp_path / "table.parquet")
    options = ("--features", table, "--protocol", "paper", "--repeats", 1)
    printed = run_gtx(store.root, "cascade", "evaluate", *options).stdout
    seen = re.search(r"had trained on (\d+) of the cascade's 60 test accounts", printed)
    assert 30 < int(seen[1]) < 54  # about 70%


@pytest.mark.slow
@pytest.mark.parametrize(("attackers", "normal", "senders"), [(10, 20, 1), (10, 200, 1), (200, 20, 20)])
def test_the_papers_protocol_takes_the_least_that_training_does(attackers, normal, senders, store):
    accounts = toy_accounts(attackers, normal, senders_per_bot=senders)
    table = as_table(accounts).with_columns(
        bot_id=pl.when(pl.col("label") == 1).then(accounts.bots.astype(str)), noise=0
    )
    summary = gtx.evaluate(features=table, protocol="paper", repeats=1, store=store).summary()
    assert summary["model"][-2:].to_list() == ["random forest", "boosted trees"]
    assert summary["attackers"].min() >= 2
    assert summary["f1"].is_between(0, 1).all()


def test_the_papers_sample_keeps_small_bots_beside_a_huge_one():
    bots = np.concatenate([np.zeros(50_000, int), np.arange(1, 5010)])
    accounts = Accounts(np.empty((len(bots), 0)), bots < 10, bots)
    assert accounts[draw_plain_sample(accounts, seed=0)].count_bots() == 10


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        (gtx.train, {"precision": 95}, "between 0 and 1"),
        (gtx.train, {"precision": float("nan")}, "between 0 and 1"),
        (gtx.train, {"seed": -1}, "--seed"),
        (gtx.train, {"method": "svm"}, "no method"),
        (gtx.train, {}, "Run `gtx features build`"),
        (gtx.train, {"features": "a.csv", "snapshot": "b"}, "takes the place of a snapshot"),
        (gtx.evaluate, {"repeats": 0}, "--repeats"),
        (gtx.evaluate, {"protocol": "papr"}, "no protocol"),
        (gtx.evaluate, {"earlier": "a"}, "--protocol time"),
        (gtx.score, {"addresses": "a", "snapshot": "b"}, "Leave out --snapshot"),
        (gtx.score, {"model": "absent"}, "no model file"),
    ],
)
def test_bad_options_are_named(store, call, options, message):
    with pytest.raises(gtx.GtxError, match=message):
        call(**options, store=store)
