import warnings

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.ensemble import GradientBoostingClassifier, RandomForestRegressor
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gtx.cascade.accounts import Accounts
from gtx.cascade.calibration import calibrate, sigmoid, weigh_learners, wilson_interval
from gtx.cascade.evaluation.results import measure
from gtx.cascade.stage1.scaling import fit_scaling
from gtx.cascade.stage1.svm import MEAN_SQUARED_DISTANCE, place
from gtx.cascade.stage1.svm_fitting import fit_svm
from gtx.cascade.stage1.tree_fitting import export_trees
from gtx.cascade.stage2.graph import MOST_EDGES, NO_EDGES, Edges, Graph
from gtx.cascade.stage2.network import Neighbourhood
from gtx.cascade.stage2.network_fitting import Attention, TrainingGraph
from gtx.cascade.training.paper import fit_paper_first_stage
from gtx.cascade.training.sampling import MOST_NODES, draw_sample
from gtx.etl.errors import InputError
from tests.cascade.toy import toy_accounts


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.2, 0.5, 0.9]), st.booleans()), min_size=1))
def test_metrics_are_those_of_scikit_learn(rows):
    labels, probabilities, flagged = map(np.array, zip(*rows, strict=True))
    found = measure(labels, probabilities, flagged, flagged)
    options = {"labels": [0, 1], "zero_division": 0, "average": None}
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(labels, flagged, **options)
    assert (found.precision, found.recall, found.f1) == pytest.approx(
        np.mean([precision, recall, f1], axis=1)
    )
    assert (found.attacker_precision, found.attacker_recall) == pytest.approx((precision[1], recall[1]))
    assert found.accuracy == pytest.approx(metrics.accuracy_score(labels, flagged))
    assert found.average_precision == pytest.approx(metrics.average_precision_score(labels, probabilities))


def test_metrics_of_a_case_worked_out_on_paper():
    labels, probabilities = np.array([1, 0, 1, 1, 0, 0, 0]) == 1, np.linspace(0.9, 0.3, 7)
    found = measure(labels, probabilities, probabilities > 0.75, np.arange(7) % 3 == 1)
    assert (found.other_bots, found.false_alarms_among_bots) == (2, 1)
    assert (found.attackers, found.found, found.false_alarms) == (3, 1, 1)
    assert [found.attacker_precision, found.attacker_recall] == pytest.approx([1 / 2, 1 / 3])
    assert [found.precision, found.recall, found.f1] == pytest.approx([11 / 20, 13 / 24, 8 / 15])
    assert found.average_precision == pytest.approx((1 + 2 / 3 + 3 / 4) / 3)


def test_calling_everyone_normal_scores_the_papers_second_row():
    labels = np.arange(367) < 93
    found = measure(labels, np.zeros(367), np.zeros(367, bool), np.zeros(367, bool))
    figures = [found.precision, found.recall, found.f1, found.accuracy]
    assert figures == pytest.approx([0.3733, 0.5, 0.4275, 0.7466], abs=1e-4)


def test_intervals_agree_with_scipy():
    for hits, trials in ((8, 10), (0, 5), (40, 40)):
        expected = binomtest(hits, trials).proportion_ci(method="wilson")
        assert wilson_interval(hits / trials, trials) == pytest.approx(tuple(expected), abs=1e-4)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=40), st.integers(0, 99))
def test_folds_keep_bots_whole_and_share_them_evenly(senders, seed):
    bots = np.concatenate([np.repeat(np.arange(len(senders)), senders), 100 + np.arange(23)])
    folds = Accounts(np.empty((len(bots), 0)), bots < 100, bots).assign_folds(5, seed)
    assert all(len(set(folds[bots == bot])) == 1 for bot in bots)
    for of_class in (bots < 100, bots >= 100):
        assert np.ptp([len(set(bots[of_class & (folds == fold)])) for fold in range(5)]) <= 1


def test_scaling_ranks_values_however_far_out_they_lie():
    values = np.array([0, 0, 0, 0, 1, 2, 3, 1e21], np.float32)[:, None]
    scaling = fit_scaling(values, np.arange(8) % 2 == 0)
    asked = np.array([-5, 0, 1, 1e21, 1e30], np.float32)[:, None]
    assert scaling.transform(asked)[:, 0] + 0.5 == pytest.approx([0, 2 / 8, 4.5 / 8, 7.5 / 8, 1])


def test_the_stored_svm_answers_like_scikit_learns():
    accounts = toy_accounts(60, 90)
    ranks = fit_scaling(accounts.features, accounts.labels).transform(accounts.features)
    svm = fit_svm(ranks, accounts.labels)
    points = place(ranks, svm.projection)
    peer = SVC(C=2, gamma=1 / MEAN_SQUARED_DISTANCE, class_weight={True: 1.5**0.5, False: 1})
    peer.fit(points, accounts.labels)
    assert svm.margins(points) == pytest.approx(peer.decision_function(points), abs=5e-3)


def test_stored_trees_answer_like_scikit_learns():
    known, fresh = toy_accounts(60, 90), toy_accounts(50, 50, seed=1).features
    forest = RandomForestRegressor(7, random_state=0).fit(known.features, known.labels)
    assert export_trees(forest.estimators_, 1 / 7, True).sums(fresh) == pytest.approx(forest.predict(fresh))
    booster = GradientBoostingClassifier(n_estimators=9, init="zero", random_state=0).fit(
        known.features, known.labels
    )
    stored = export_trees(booster.estimators_[:, 0], booster.learning_rate, False)
    assert stored.logits(fresh) == pytest.approx(booster.decision_function(fresh), abs=1e-6)
    assert stored.logits(fresh[:0]).shape == (0,)


@pytest.mark.slow
def test_the_papers_first_stage_is_a_grid_searched_svm_on_standard_scores():
    accounts = toy_accounts(40, 60)
    accounts = Accounts(np.log(accounts.features), accounts.labels, accounts.bots)
    stored = fit_paper_first_stage(accounts, np.ones(100, bool), seed=0).classifier
    grid = {"C": [0.1, 1, 10, 100], "gamma": [0.01, 0.1, 1], "class_weight": [None, "balanced"]}
    scaled = StandardScaler().fit_transform(accounts.features)
    peer = GridSearchCV(
        SVC(), grid, scoring="precision_macro", cv=PredefinedSplit(accounts.assign_folds(5, 0))
    )
    with warnings.catch_warnings(action="ignore"):  # some settings flag nobody
        peer.fit(scaled, accounts.labels)
    margins = stored.svm.margins(stored.svm.place(stored.scaling.transform(accounts.features)))
    assert margins == pytest.approx(peer.decision_function(scaled), abs=2e-3)
    assert (stored.trees, stored.threshold) == (None, 0.5)


def test_learners_leave_equal_shares_only_as_evidence_grows():
    random = np.random.default_rng(0)
    scores = random.normal(size=(20_000, 2))
    labels = random.random(20_000) < sigmoid(scores[:, 0] - 1)
    few, many = (weigh_learners(scores[:n], labels[:n], np.ones(n)) for n in (30, 20_000))
    assert few[1] > 0.3 * few[0]
    assert many[1] < 0.05 * many[0]


def test_edges_join_only_suspects_that_are_close_in_both_senses():
    nodes = np.array([[0], [1], [2], [50]], np.float32)
    graph = Graph(nodes, np.array([0.9, 0.1, 0.3, 0.9]), suspicion=0.2, radius=10)
    asked, probabilities = np.array([[1], [1], [1]], np.float32), np.array([0.95, 0.15, 0.6])

    def pairs(*bots):
        edges = graph.link(asked, probabilities, *bots)
        return set(zip(edges.sources.tolist(), edges.targets.tolist(), strict=True))

    assert pairs() == {(0, 0), (0, 2), (2, 2)}
    assert pairs((np.array([7, 8, 9]), np.array([7, 1, 9, 3]))) == {(0, 2)}


def test_an_account_is_linked_to_its_nearest_few():
    graph = Graph(np.arange(100, dtype=np.float32)[:, None], np.full(100, 0.9), suspicion=0.5, radius=1000)
    edges = graph.link(np.zeros((1, 1), np.float32), np.array([0.9]))
    assert sorted(edges.sources) == list(range(MOST_EDGES))


@pytest.mark.parametrize("linked", [True, False])
def test_numpy_repeats_the_forward_pass_of_torch_geometric(linked):
    random = np.random.default_rng(0)
    edges = Edges(np.array([1, 2, 3, 0]), np.array([0, 0, 0, 2]), random.normal(size=(4, 2)))
    seen = Neighbourhood(random.normal(size=(4, 5)), edges if linked else NO_EDGES)
    heads = np.ones((4, 3), bool)
    graph = TrainingGraph(seen, random.normal(size=(4, 2)), np.zeros(4), np.ones(4, bool), heads, heads)
    model = Attention(graph, hidden=6, dropout=0.5, device=torch.device("cpu")).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.copy_(torch.tensor(random.normal(size=parameter.shape)))
        _, (_, attention) = model.layer((model.sent, model.inputs), model.edges, model.gaps, None, True)
        assert model.export().logits(seen) == pytest.approx(model().numpy(), abs=1e-4)
    assert model.export().attention(seen) == pytest.approx(attention.numpy(), abs=1e-5)


def test_calibration_recovers_the_true_probabilities_from_a_weighted_sample():
    random = np.random.default_rng(0)
    scores = random.normal(size=(200_000, 1))
    labels = random.random(200_000) < sigmoid(2 * scores[:, 0] - 6)
    kept = labels | (np.arange(200_000) % 20 == 0)
    accounts = Accounts(scores, labels, np.arange(200_000))[kept]
    found = calibrate(scores[kept], np.ones(1), accounts, np.where(labels[kept], 1.0, 20.0))
    assert (found.slopes[0], found.intercept) == pytest.approx((2, -6), abs=0.15)


@pytest.mark.parametrize(("bots", "supported"), [(60, True), (12, False)])
def test_a_precision_is_assured_by_bots_and_not_by_their_senders(bots, supported):
    labels = np.arange(600) < 60
    senders_of = np.where(labels, np.arange(600) % bots, np.arange(600))
    scores = np.where(labels, 1.0, -1.0)[:, None]
    calibration = calibrate(scores, np.ones(1), Accounts(scores, labels, senders_of), np.ones(600))
    if supported:
        calibration.require(0.95)
    else:
        # Twelve of twelve assure 12 / (12 + 1.645²).
        with pytest.raises(InputError, match=r"cannot support a precision of 0.95.* is 0.81"):
            calibration.require(0.95)


def test_a_sample_of_many_accounts_stands_for_them_all():
    accounts = toy_accounts(300, 40_000, distance=2.5, senders_per_bot=100)
    sample = draw_sample(accounts, seed=0)
    nodes, drawn = accounts[sample.rows[: sample.nodes]], accounts[sample.rows]
    assert len(nodes) <= MOST_NODES
    assert len(set(sample.rows)) == len(sample.rows)
    assert np.bincount(nodes.bots[nodes.labels]).tolist() == [50, 50, 50]
    assert np.bincount(drawn.labels, sample.weights) == pytest.approx([40_000, 300])
    likeness = np.log(accounts.features[:, :2]).sum(axis=1) * ~accounts.labels
    assert np.isin(np.argsort(-likeness)[:20], sample.rows[: sample.nodes]).all()
