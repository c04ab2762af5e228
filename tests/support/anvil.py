"""A real Ethereum node on loopback."""

import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import requests

from tests.support import REPOSITORY, require

NODE_MODULES = REPOSITORY / ".tools/node/node_modules"
_START_SECONDS = 30


class Anvil:
    """Its ten `accounts` are funded and unlocked. Blocks are finalized 64 behind the head."""

    def __init__(self, url):
        self.url = url
        self.session = requests.Session()
        self.accounts = self.call("eth_accounts")

    def call(self, method, *params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = self.session.post(self.url, json=request, timeout=60).json()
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
def anvil(*options, port=0):
    """Start a node that mines only when told to, and yield its `Anvil`."""
    binary = next(NODE_MODULES.glob("@foundry-rs/anvil-*/bin/anvil"), None)
    require(binary, "anvil is not installed: make .tools/node/.installed")
    command = [binary, "--port", port, "--no-mining", "--order", "fifo", *options]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(list(map(str, command)), stdout=log, stderr=log) as node,
    ):
        try:
            yield Anvil(_wait_for_url(node, Path(log.name)))
        finally:
            node.kill()


def _wait_for_url(node, log):
    deadline = time.monotonic() + _START_SECONDS
    while not (listening := re.search(r"Listening on (\S+)\n", log.read_text())):
        assert node.poll() is None and time.monotonic() < deadline, log.read_text()
        time.sleep(0.02)
    return f"http://{listening[1]}"
