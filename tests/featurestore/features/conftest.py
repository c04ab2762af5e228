import shutil

import pytest

from gtx.etl.store import Store
from tests.featurestore.features.chains import ALICE, BOB, CAROL, DAVE, add_blocks, at


@pytest.fixture
def small_chain():
    return [
        at(10, ALICE, BOB, gas=30_000, value=10**18),
        at(10, ALICE, DAVE, index=2, gas=50_000),
        at(20, BOB, CAROL, value=2 * 10**18),
        at(60, ALICE, BOB, success=False),
        at(95, CAROL, ALICE, value=10**17),
    ]


@pytest.fixture
def small_store(store, small_chain):
    """Whole blocks 1 to 100. Alice, Bob and Carol send; Dave only receives."""
    add_blocks(store, small_chain, 1, 100)
    return store


@pytest.fixture
def copy_of(tmp_path):
    return lambda store: Store(shutil.copytree(store.root, tmp_path / "copy"))
