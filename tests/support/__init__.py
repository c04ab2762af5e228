"""What tests share: the reference data, servers on loopback, and the `gtx` command."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("GTX_SHARED", REPOSITORY.parent / "shared"))
GTX = str(Path(sys.executable).with_name("gtx"))


def require(present, reason):
    """Skip a test whose data or tool is absent. In CI that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@contextmanager
def replay(tool, data, *options):
    """Start one of the replay servers, and yield its URL."""
    require(SHARED.is_dir(), f"the recorded data is not at {SHARED}")
    command = [sys.executable, SHARED / "tools" / tool, SHARED / "data" / data, *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), f"{tool} did not start"
            yield url
        finally:
            server.kill()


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
