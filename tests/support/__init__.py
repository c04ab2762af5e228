"""What tests share: the reference data, servers on loopback, and the `gtx` command."""

import os
import subprocess

import pytest

from benchmarks.harness import GTX, REPOSITORY, SHARED, serve

__all__ = ["GTX", "REPOSITORY", "SHARED", "replay", "replay_etherscan", "replay_node", "require", "run_gtx"]


def require(present, reason):
    """Skip a test whose data or tool is absent. In CI that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def replay(tool, data, *options):
    """A context that starts one of the replay servers, and yields its URL."""
    require(SHARED.is_dir(), f"the recorded data is not at {SHARED}")
    return serve(tool, data, *options)


def replay_node(*options, chain="ethereum"):
    return replay("replay_node.py", f"blocks/{chain}", *options)


def replay_etherscan(*options):
    return replay("replay_etherscan.py", "accounts/txlist.csv.gz", *options)


def run_gtx(store, *arguments, ok=True, env=None, **options):
    """Run the command as a user would. It must succeed, or with `ok=False` fail, with no traceback."""
    command = [GTX, "--store", str(store), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    return done
