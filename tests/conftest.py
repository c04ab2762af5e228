import os
import socket

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

import gtx
from gtx.etl.store import Store
from gtx.simulation import Scenario, simulate
from tests.support import SHARED, replay_etherscan, replay_node, require, run_gtx

UNTIMED = {"deadline": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("gtx", derandomize=True, database=None, max_examples=50, **UNTIMED)
settings.load_profile("gtx")

# A developer's own node, key or store must never be reached from a test.
for name in ("ETH_RPC_URL", "ETHERSCAN_API_KEY", "GTX_ETHERSCAN_URL", "GTX_STORE"):
    os.environ.pop(name, None)
# Nor may the public archive, which is the default source. This port is ours, and refuses connections.
_NO_ARCHIVE = socket.socket()
_NO_ARCHIVE.bind(("127.0.0.1", 0))
os.environ["GTX_ARCHIVE_URL"] = f"http://127.0.0.1:{_NO_ARCHIVE.getsockname()[1]}"


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture(scope="session")
def shared():
    require(SHARED.is_dir(), f"the recorded data is not at {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def node_url():
    with replay_node() as url:
        yield url


@pytest.fixture(scope="session")
def etherscan_url():
    with replay_etherscan() as url:
        yield url


@pytest.fixture(scope="session")
def recorded_blocks(shared):
    """The numbers of the recorded mainnet blocks."""
    return sorted(int(path.name.split(".")[0]) for path in (shared / "data/blocks/ethereum").iterdir())


@pytest.fixture(scope="session")
def filled_once(tmp_path_factory):
    """Gives a store that `fill` has filled. Parallel workers share it, so only the first does the work."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def get(name, fill):
        store, done = Store(folder / name), folder / f"{name}.done"
        with FileLock(folder / f"{name}.lock"):
            if not done.exists():
                fill(store)
                done.touch()
        return store

    return get


@pytest.fixture(scope="session")
def mainnet_store(filled_once, recorded_blocks):
    """Every recorded mainnet block. Copy the folder before changing it."""

    def fill(store):
        with replay_node() as url:
            run_gtx(store.root, "fetch", "--blocks", ",".join(map(str, recorded_blocks)), "--rpc", url)

    return filled_once("mainnet", fill)


@pytest.fixture(scope="session")
def accounts_store(filled_once, shared):
    """The histories of the real labelled accounts. Copy the folder before changing it."""

    def fill(store):
        with replay_etherscan() as url:
            options = (
                "--addresses",
                shared / "data/accounts/labels.csv",
                "--etherscan-url",
                url,
                "--rate",
                1000,
            )
            run_gtx(store.root, "fetch", *options, env={"ETHERSCAN_API_KEY": "any"})

    return filled_once("accounts", fill)


@pytest.fixture(scope="session")
def trained_store(filled_once):
    """300 simulated blocks, taken through every step up to scoring. Copy the folder before changing it."""

    def fill(store):
        simulate(store, 300, Scenario(accounts=3000, transactions_per_block=40, attacks_per_block=2))
        for step in (gtx.label, gtx.build_features, gtx.train, gtx.score):
            step(store=store)

    return filled_once("trained", fill)


def pytest_collection_modifyitems(items):
    for item in items:
        if {"trained_store", "accounts_store"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
