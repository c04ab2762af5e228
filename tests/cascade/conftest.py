import shutil

import polars as pl
import pytest

import gtx
from gtx.etl.store import Store
from tests.cascade.toy import toy_accounts, train_on


@pytest.fixture(scope="session")
def toy_model():
    return train_on(toy_accounts(200, 400))


@pytest.fixture(scope="session")
def real_labels(shared):
    return shared / "data/accounts/labels.csv"


@pytest.fixture(scope="session")
def real_store(accounts_store, real_labels, filled_once):
    """The real accounts, with the 13 features and a model. Copy the folder before changing it."""

    def fill(store):
        shutil.copytree(accounts_store.root, store.root)
        gtx.build_features(set="paper", store=store)
        gtx.train(labels=real_labels, store=store)
        few = pl.read_csv(real_labels, schema_overrides={"address": pl.String}).group_by("label").head(160)
        gtx.train(labels=few, method="paper", name="paper", store=store)

    return filled_once("real", fill)


@pytest.fixture(scope="session")
def real_model(real_store):
    return gtx.load_model(real_store.root / "models/cascade.safetensors")


@pytest.fixture
def chain(trained_store, tmp_path):
    """A copy of the simulated store, which has a model."""
    return Store(shutil.copytree(trained_store.root, tmp_path / "chain"))


def pytest_collection_modifyitems(items):
    for item in items:
        if "toy_model" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
