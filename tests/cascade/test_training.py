import dataclasses

import numpy as np
import polars as pl
import pytest
import torch
from scipy.stats import norm
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

import gtx
from gtx.cascade.accounts import Accounts, feature_matrix
from gtx.cascade.evaluation.results import CASCADE, metrics_by_fold, stage_result
from gtx.cascade.explanation import reasons
from gtx.cascade.training.fitting import add_second_stage, fit_first_stage
from gtx.etl.errors import InputError
from tests.cascade.toy import as_bytes, as_table, toy_accounts, train_on

pytestmark = pytest.mark.slow


def test_it_comes_near_the_best_possible_accuracy(toy_model):
    fresh = toy_accounts(3000, 6000, seed=1)
    probabilities = toy_model.classifier.probabilities(fresh.features)
    best_possible = norm.cdf(1.5)  # two shifts of 1.5 are one of 1.5·√2, and the area is Φ(shift / √2)
    assert best_possible - 0.03 < roc_auc_score(fresh.labels, probabilities) < best_possible + 0.01
    assert probabilities.mean() == pytest.approx(1 / 3, abs=0.03)


def test_shuffled_labels_score_at_chance():
    accounts = toy_accounts(400, 800, distance=3)
    shuffled = dataclasses.replace(accounts, labels=np.random.default_rng(0).permutation(accounts.labels))
    held_out = train_on(shuffled).held_out
    assert roc_auc_score(held_out["label"], held_out["probability"]) == pytest.approx(0.5, abs=0.1)
    assert stage_result(held_out, CASCADE).metrics.f1 < 0.57


def test_the_test_accounts_leave_no_trace_in_the_model(toy_model):
    accounts = toy_accounts(200, 400)
    folds = accounts.assign_folds(5, seed=0)
    assert (toy_model.accounts["used_in_training"].to_numpy() == (folds != 0)).all()
    accounts.labels[folds == 0] ^= True
    accounts.features[folds == 0] *= 1000
    changed = train_on(accounts, folds=folds)
    assert as_bytes(changed.classifier) == as_bytes(toy_model.classifier)
    assert changed.typical.equals(toy_model.typical)


def test_the_same_seed_gives_the_same_file_and_leaves_torch_as_it_was(toy_model, tmp_path):
    state, threads = torch.manual_seed(123).get_state(), torch.get_num_threads()
    train_on(toy_accounts(200, 400)).save(tmp_path / "again")
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads
    toy_model.save(tmp_path / "first")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "first").read_bytes()
    assert as_bytes(train_on(toy_accounts(200, 400), seed=1).classifier) != as_bytes(toy_model.classifier)


@pytest.mark.parametrize("name", ["default", "paper"])
def test_an_account_scores_the_same_alone_as_in_a_crowd(name, real_store):
    model = gtx.load_model(real_store.root / f"models/named/{name}.safetensors")
    features = feature_matrix(gtx.export_features(store=real_store), model.features)
    in_crowd = model.classifier.probabilities(np.vstack([features[::-1], features]))[len(features) :]
    alone = [model.classifier.probabilities(row[None])[0] for row in features[::5]]
    assert alone == pytest.approx(in_crowd[::5], abs=1e-12)


def test_the_network_corrects_the_first_stage_where_near_neighbours_share_a_label():
    random = np.random.default_rng(0)
    clusters = random.integers(0, 120, 1800)
    features = random.normal(size=(120, 2))[clusters] + 0.01 * random.normal(size=(1800, 2))
    accounts = Accounts(features.astype(np.float32), clusters < 40, np.arange(1800))
    cascade, fresh = add_second_stage(fit_first_stage(accounts[:900], seed=0)), accounts[900:]
    first, both = (each.probabilities(fresh.features) for each in (cascade.first_stage(), cascade))
    assert log_loss(fresh.labels, both) < 0.9 * log_loss(fresh.labels, first)
    assert [cascade.probabilities(row[None])[0] for row in fresh.features[:50]] == pytest.approx(
        both[:50], abs=1e-12
    )


def test_it_keeps_up_with_trees_where_a_rule_hides_among_many_weak_features():
    random = np.random.default_rng(0)
    features = np.exp(3 * random.normal(size=(2400, 60))).astype(np.float32)
    labels = (features[:, 0] > 2) & (features[:, 1] < 5) ^ (random.random(2400) < 0.05)
    known, fresh = (
        Accounts(features, labels, np.arange(2400))[rows] for rows in (slice(400), slice(400, None))
    )
    forest = RandomForestClassifier(random_state=0).fit(known.features, known.labels)
    ours = fit_first_stage(known, seed=0).classifier.probabilities(fresh.features)
    theirs = forest.predict_proba(fresh.features)[:, 1]
    assert average_precision_score(fresh.labels, ours) > average_precision_score(fresh.labels, theirs) - 0.005


def test_reasons_name_the_features_that_matter_beside_typical_values(toy_model):
    typical = {label: toy_model.typical.filter(label=label)["median"][0] for label in (0, 1)}
    table = pl.DataFrame(
        {
            "address": ["suspect", "cleared"],
            "gas": [5e6, 1e-3],
            "value": [typical[1], 1],
            "noise": 1,
            "more_noise": 1,
        }
    )
    suspect, cleared = reasons(toy_model, table)["reasons"].to_list()
    beside = f"A typical normal account has {typical[0]:.3g}, and a typical attacker {typical[1]:.3g}."
    assert suspect[0] == f"gas: 5,000,000. {beside}"
    assert [each.partition(":")[0] for each in suspect] == ["gas", "value"]
    assert cleared[0].startswith("gas: 0.001.")
    assert reasons(toy_model, table.clear()).shape == (0, 2)


def test_with_few_bots_each_is_held_out_once():
    accounts = toy_accounts(60, 200, distance=3, senders_per_bot=5)
    model = train_on(accounts)
    assert model.accounts["used_in_training"].all()
    assert model.held_out["address"].sort().equals(model.accounts["address"])
    assert model.held_out.group_by("bot").agg(pl.col("fold").n_unique())["fold"].max() == 1
    assert metrics_by_fold(model.held_out).filter(model=CASCADE)["attackers"].sum() == 60
    # Twelve bots are twelve trials, however many senders they have: 12 / (12 + 1.96²) at best.
    assert stage_result(model.held_out, CASCADE).recall_interval[0] < 0.76


def test_bots_that_share_nothing_are_not_learned_through_their_siblings():
    random = np.random.default_rng(0)
    bots = np.repeat(np.arange(400), 4)
    features = random.normal(size=(400, 4))[bots] + random.normal(0, 0.01, (1600, 4))
    model = train_on(Accounts(features.astype(np.float32), bots < 160, bots))
    assert roc_auc_score(model.held_out["label"], model.held_out["probability"]) < 0.65
    assert model.classifier.calibration.assured_precisions.max() < 0.7


def test_probabilities_follow_the_real_share_of_rare_attackers():
    classifier = add_second_stage(fit_first_stage(toy_accounts(100, 50_000, distance=2.5), seed=0))
    fresh = toy_accounts(100, 50_000, distance=2.5, seed=1)
    assert classifier.probabilities(fresh.features).sum() == pytest.approx(100, rel=0.3)


def test_attackers_that_the_rule_missed_are_not_learned_as_normal():
    accounts = toy_accounts(60, 600, distance=3)
    missed = np.arange(660) < 10

    def suspicion(labels_are_derived):
        given = Accounts(accounts.features, accounts.labels & ~missed, accounts.bots, labels_are_derived)
        return fit_first_stage(given, seed=0).classifier.probabilities(accounts.features[missed])

    assert (suspicion(True) > 0.5).sum() >= 8
    assert suspicion(True).mean() > suspicion(False).mean()


def test_a_precision_that_is_asked_for_holds_on_fresh_accounts(toy_model):
    fresh = toy_accounts(3000, 6000, seed=1)
    probabilities = toy_model.classifier.probabilities(fresh.features)
    usual, strict = (
        fresh.labels[probabilities >= toy_model.classifier.aiming_at(precision).threshold].mean()
        for precision in (None, 0.88)
    )
    assert usual < 0.88 <= strict


def test_a_precision_beyond_the_data_is_refused():
    with pytest.raises(InputError, match=r"cannot support a precision of 0\.99"):
        train_on(toy_accounts(20, 100), precision=0.99)


def test_it_falls_back_where_the_network_has_nothing_to_add():
    assert add_second_stage(fit_first_stage(toy_accounts(50, 100, distance=10), seed=0)).network is None


@pytest.mark.parametrize("columns", [1, 3])
def test_constant_features_give_everyone_the_share_of_attackers(columns):
    accounts = Accounts(np.ones((80, columns), np.float32), np.arange(80) < 20, np.arange(80))
    classifier = add_second_stage(fit_first_stage(accounts, seed=0))
    assert classifier.probabilities(accounts.features) == pytest.approx(0.25, abs=0.02)


def test_no_accounts_and_accounts_without_history(toy_model):
    table = as_table(toy_accounts(1, 1)).with_columns(tx_count=pl.Series([0, 3]))
    assert toy_model.score(table.clear()).shape == (0, 3)
    assert toy_model.score(table).null_count().row(0) == (0, 1, 1)


@pytest.mark.parametrize("value", [None, float("nan"), float("inf"), 1e300])
def test_a_feature_that_is_no_number_is_named(toy_model, value):
    table = as_table(toy_accounts(1, 1)).with_columns(noise=pl.Series([1.0, value]))
    with pytest.raises(InputError, match=r"noise of 0x0+1 is empty, infinite"):
        toy_model.score(table)
