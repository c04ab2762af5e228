import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import gtx
from gtx.cascade.stage1 import tree_fitting
from gtx.cascade.stage2 import network_fitting
from tests.cascade.toy import NAMES, toy_accounts

pytestmark = pytest.mark.slow


def test_it_works_in_pipelines_and_cross_validation():
    accounts = toy_accounts(60, 100, distance=3)
    pipeline = make_pipeline(SimpleImputer(), gtx.Cascade(random_state=1))
    assert is_classifier(pipeline)
    assert cross_val_score(pipeline, accounts.features, accounts.labels, cv=2, scoring="roc_auc").min() > 0.95


def test_it_takes_frames_named_classes_and_groups():
    accounts = toy_accounts(60, 100, distance=3, senders_per_bot=2)
    frame, names = pd.DataFrame(accounts.features, columns=NAMES), np.where(accounts.labels, "yes", "no")
    fitted = gtx.Cascade(random_state=np.random.RandomState(0)).fit(
        frame, names, groups=accounts.bots.astype(str)
    )
    assert fitted.classes_.tolist() == ["no", "yes"]
    assert fitted.score(frame, names) > 0.95
    assert fitted.predict_proba(frame).sum(axis=1) == pytest.approx(1)
    with pytest.raises(ValueError, match="feature names"):
        fitted.predict(frame[NAMES[::-1]])
    with pytest.raises(NotFittedError):
        clone(fitted).predict(frame)


def test_it_refuses_what_it_cannot_learn():
    accounts = toy_accounts(60, 100, senders_per_bot=20)
    with pytest.raises(ValueError, match="Only binary"):
        gtx.Cascade().fit(accounts.features, np.arange(160) % 3)
    with pytest.raises(gtx.GtxError, match="504 features"):
        gtx.Cascade().fit(np.tile(accounts.features, 126), accounts.labels)
    with pytest.raises(gtx.GtxError, match="60 attackers from 3 bots"):
        gtx.Cascade().fit(accounts.features, accounts.labels, groups=accounts.bots)


def test_it_passes_scikit_learns_checks(monkeypatch):
    monkeypatch.setattr(tree_fitting, "FOREST_TREES", 12)
    monkeypatch.setattr(tree_fitting, "BOOSTING_ROUNDS", 3)
    monkeypatch.setattr(network_fitting, "_MOST_ROUNDS", 1)
    results = check_estimator(gtx.Cascade(), on_fail=None, on_skip=None)
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []
    assert sum(each["status"] == "passed" for each in results) > 50
