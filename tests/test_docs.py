"""The docs' examples run, and the docs name every command and option.

A page runs from top to bottom in one folder, which starts with a trained, simulated `gtx-store`. A shell
block that begins with `gtx fetch` or `gtx run` starts from an empty store instead.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import gtx
from gtx.cli import app
from tests.support import GTX, REPOSITORY, replay
from tests.support.simulated_node import write_replies
from tests.support.terminal import on_a_terminal

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def examples(page):
    blocks = re.findall(r"^```(sh|sql|python)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return [
        (language, code) for language, code in blocks if language != "sh" or re.search(r"(?m)^gtx ", code)
    ]


def commands(command=app, name="gtx"):
    if not hasattr(command, "list_commands"):
        return {name: command}
    groups = (
        commands(command.get_command(None, each), f"{name} {each}") for each in command.list_commands(None)
    )
    return {name: each for group in groups for name, each in group.items()}


@pytest.fixture(scope="module")
def simulated_node_url(trained_store, tmp_path_factory):
    write_replies(trained_store, folder := tmp_path_factory.mktemp("replies"))
    with replay("replay_node.py", folder) as url:
        yield url


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, trained_store, shared, simulated_node_url, etherscan_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(GTX).parent), prepend=os.pathsep)
    monkeypatch.setenv("ETH_RPC_URL", simulated_node_url)
    monkeypatch.setenv("GTX_ETHERSCAN_URL", etherscan_url)
    monkeypatch.setenv("ETHERSCAN_API_KEY", "any")
    shutil.copytree(trained_store.root, "gtx-store")
    gtx.query("SELECT address, label FROM labels").write_csv("accounts.csv")
    names = {}
    for language, code in examples(page):
        if code.startswith(("gtx fetch", "gtx run")):
            shutil.rmtree("gtx-store", ignore_errors=True)
            header, *rows = (shared / "data/accounts/labels.csv").read_text().splitlines()
            few = [row for label in "01" for row in [row for row in rows if row.endswith(label)][:22]]
            Path("accounts.csv").write_text("\n".join([header, *few]))
        if language == "python":
            exec(code, names)
        elif language == "sql":
            assert gtx.query(code).height, f"no rows from:\n{code}"
        else:
            done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.slow
def test_the_readme_shows_real_output(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sessions = re.findall(r"^\$ gtx (.*)\n((?:[^$`…].*\n)+)", PAGES[0].read_text(), re.MULTILINE)
    assert sessions
    with replay("replay_archive.py", "archive") as url:
        monkeypatch.setenv("GTX_ARCHIVE_URL", url)
        for arguments, output in sessions:
            with on_a_terminal(store, *shlex.split(arguments)) as (command, expect):
                expect("", r"\s+".join(map(re.escape, output.split())))
                assert command.wait() == 0


def test_the_reference_lists_every_command_and_option():
    rows = (REPOSITORY / "docs/commands.md").read_text().splitlines()
    for name, command in commands().items():
        (row,) = [row for row in rows if re.match(rf"\| `{name}[ `]", row)]
        options = {parameter.opts[0] for parameter in command.params if parameter.opts[0].startswith("--")}
        assert set(re.findall(r"--[a-z-]+", row)) == options - {"--json", "--format", "--output"}, name
        assert set(re.findall(r"`gtx\.(\w+)", row)) <= set(gtx.__all__)
        assert f"Example: {name}" in command.epilog


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in re.findall(r"\]\((?!http)([^)#]*)(#([^)]*))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
