import shutil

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
def real_store(accounts_store, real_labels, tmp_path_factory):
    """The real accounts, with the 13 features and a model. Copy the folder before changing it."""
    store = Store(shutil.copytree(accounts_store.root, tmp_path_factory.mktemp("real") / "store"))
    gtx.build_features(set="paper", store=store)
    gtx.train(labels=real_labels, store=store)
    return store


@pytest.fixture(scope="session")
def real_model(real_store):
    return gtx.load_model(real_store.root / "models/cascade.safetensors")


@pytest.fixture
def chain(trained_store, tmp_path):
    """A copy of the simulated store, which has a model."""
    return Store(shutil.copytree(trained_store.root, tmp_path / "chain"))
