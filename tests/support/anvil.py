"""A real Ethereum node on loopback."""

import re
from contextlib import contextmanager

import requests

from tests.support import REPOSITORY, require
from tests.support.processes import PATIENCE_SECONDS, running

NODE_MODULES = REPOSITORY / ".tools/node/node_modules"


class Anvil:
    """Its ten `accounts` are funded and unlocked. Blocks are finalized 64 behind the head."""

    def __init__(self, url):
        self.url = url
        self.session = requests.Session()
        self.accounts = self.call("eth_accounts")

    def call(self, method, *params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = self.session.post(self.url, json=request, timeout=PATIENCE_SECONDS).json()
        assert "error" not in reply, reply
        return reply["result"]

    def send(self, sender, to=None, **fields):
        """Submit a transaction and return its hash. Fields are JSON-RPC's, and may be integers."""
        fields = {name: hex(value) if isinstance(value, int) else value for name, value in fields.items()}
        return self.call("eth_sendTransaction", {"from": sender, "to": to, **fields})

    def mine(self, blocks=1):
        """Mine the waiting transactions, in the order sent, and return the new head's number."""
        self.call("anvil_mine", hex(blocks))
        return int(self.call("eth_blockNumber"), 16)


@contextmanager
def anvil(*options):
    """Start a node that mines only when told to, and yield its `Anvil`."""
    binary = next(NODE_MODULES.glob("@foundry-rs/anvil-*/bin/anvil"), None)
    require(binary, "anvil is not installed: make .tools/node/.installed")
    with running(binary, "--port", 0, "--no-mining", "--order", "fifo", *options) as node:
        listening = node.wait_until(lambda: re.search(r"Listening on (\S+)\n", node.output()))
        yield Anvil(f"http://{listening[1]}")
