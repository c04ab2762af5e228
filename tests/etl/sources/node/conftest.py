import pytest
from tenacity import wait_none

from gtx.etl.sources.node import client, follow
from tests.support.anvil import anvil


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    """Retries in this process keep their number, and lose their pauses."""
    monkeypatch.setattr(client, "_BACKOFF", wait_none())
    monkeypatch.setattr(follow, "POLL_SECONDS", 0.01)


@pytest.fixture(scope="session")
def chain():
    """A real node that no test changes: blocks 1 to 40 have a transfer each, and the head is 300."""
    with anvil("--slots-in-an-epoch", 2) as node:
        for number in range(1, 41):
            node.send(node.accounts[0], node.accounts[1], value=number)
            node.mine()
        node.mine(260)
        yield node
