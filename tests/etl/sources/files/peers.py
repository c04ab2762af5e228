"""cryo and ethereum-etl, each in an environment of its own. Running this module installs them."""

import json
import signal
import subprocess

from benchmarks.harness import CACHE, peer_environment
from tests.support import require

_FREEZE = """
import cryo, json, sys
for options in json.loads(sys.argv[1]):
    assert not cryo.freeze(options.pop("tables"), verbose=False, **options)["n_errored"]
"""


def cryo(url, runs):
    """Run cryo once for each dict of options."""
    defaults = {"rpc": url, "tables": ["blocks", "transactions", "logs"]}
    _run("cryo", "python", "-c", _FREEZE, json.dumps([defaults | run for run in runs], default=str))


def ethereum_etl(url, first, last, folder, ending):
    def export(command, *tables):
        outputs = [word for name in tables for word in (f"--{name}-output", folder / f"{name}.{ending}")]
        _run("ethereum-etl", "ethereumetl", *command, "-p", url, *outputs)

    hashes = folder / "hashes.txt"
    export(["export_blocks_and_transactions", "-s", first, "-e", last], "blocks", "transactions")
    field = ("-i", folder / f"transactions.{ending}", "-f", "hash", "-o", hashes)
    _run("ethereum-etl", "ethereumetl", "extract_field", *field)
    export(["export_receipts_and_logs", "-t", hashes], "receipts", "logs")


def _run(peer, program, *arguments):
    path = CACHE / "peers" / peer / "bin" / program
    require(path.exists(), f"{peer} is not installed: run `python -m tests.etl.sources.files.peers`")
    for _ in range(3):  # cryo's Python binding now and then segfaults
        done = subprocess.run([path, *map(str, arguments)], capture_output=True, text=True)
        if done.returncode != -signal.SIGSEGV:
            break
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    for name in ("cryo", "ethereum-etl"):
        peer_environment(name)
