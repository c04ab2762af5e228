"""The wheel, installed outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support import REPOSITORY

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    ignored = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__", "gtx-*")
    source = shutil.copytree(REPOSITORY, folder / "source", ignore=ignored)
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, source], check=True
    )
    (path,) = folder.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """Runs `gtx` from a new environment, which borrows our libraries but not our link to the checkout."""
    home = tmp_path_factory.mktemp("installed")
    venv.create(home / "env")
    pip = [sys.executable, "-m", "pip", "--python", home / "env/bin/python"]
    subprocess.run([*pip, "install", "-q", "--no-deps", wheel], check=True)
    (site,) = home.glob("env/lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    def run(*arguments, **environment):
        command = [home / "env/bin/gtx", *map(str, arguments)]
        done = subprocess.run(command, cwd=home, env=os.environ | environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert not re.search("Warning|Traceback|leaked", done.stderr), "a library's noise reaches the user"
        return done.stdout

    return run


@pytest.mark.slow
def test_the_wheel_holds_every_source_file_under_one_name(wheel):
    expected = {
        str(Path("gtx", "" if layer == "gtx" else layer, path.relative_to(REPOSITORY / layer)))
        for layer in ("gtx", "etl", "sql", "featurestore", "cascade")
        for path in (REPOSITORY / layer).rglob("*.*")
        if path.suffix != ".pyc"
    }
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == expected
    assert "gtx/py.typed" in packed


def test_the_demo_runs(installed):
    assert "simulated" in installed("demo").lower()


def test_the_real_accounts_pipeline_runs(installed, shared, etherscan_url):
    labels = shared / "data/accounts/labels.csv"
    installed(
        "fetch",
        "--addresses",
        labels,
        "--etherscan-url",
        etherscan_url,
        "--rate",
        1000,
        ETHERSCAN_API_KEY="any",
    )
    installed("features", "build")
    installed("cascade", "train", "--labels", labels)
    header, *rows = installed("cascade", "score", "--format", "csv").splitlines()
    assert header.startswith("address,probability,is_attacker")
    assert len(rows) == 2049


@pytest.mark.parametrize(
    ("typed", "offered"), [("gtx fe", ["fetch", "features"]), ("gtx cascade t", ["train"])]
)
def test_shell_completion(installed, typed, offered):
    words = {"COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert installed(_GTX_COMPLETE="bash_complete", **words).split() == [f"plain,{each}" for each in offered]
