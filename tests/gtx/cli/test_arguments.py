import subprocess

import pytest

from gtx.cli.arguments import join_ranges, with_store_first
from gtx.etl.errors import InputError
from tests.support import GTX, run_gtx
from tests.support.servers import closed_port


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("label --store here --json", ["--store", "here", "label", "--json"]),
        ("label --store=here", ["--store", "here", "label"]),
        ("--blocks 7 9 20:30 --rate 5", ["--blocks", "7 9 20:30", "--rate", "5"]),
        ("-b -7200: --blocks=17M:+5", ["--blocks", "-7200: 17M:+5"]),
        ("-b 1:5 export -b 7:9", ["--blocks", "1:5 7:9", "export"]),
        ("sql --store here -- --store=x", ["--store", "here", "sql", "--", "--store=x"]),
        ("fetch --blocks", ["fetch", "--blocks"]),
    ],
)
def test_common_ways_of_typing_are_understood(typed, meant):
    assert join_ranges(with_store_first(typed.split())) == meant


@pytest.mark.parametrize("before", [["--blocks", "1"], ["--blocks"], ["--rcp"], ["--addresses"]])
def test_a_misplaced_url_is_not_echoed(store, before):
    with closed_port() as nobody:
        done = run_gtx(store.root, "fetch", *before, f"http://{nobody}/v2/SECRETKEY", ok=False)
    assert "--rpc" in done.stderr
    assert "secretkey" not in (done.stdout + done.stderr).lower()


@pytest.mark.parametrize(
    "start", ["--rpc http://", "--rpchttp://", "rpc=http://", "–rpc=http://", "-bhttp://", "", "--rpc:"]
)
def test_a_url_in_a_mistyped_word_is_not_echoed(store, start):
    with closed_port() as nobody:
        done = run_gtx(store.root, "fetch", f"{start}{nobody}/v2/SECRETKEY", ok=False)
    assert done.stderr and "secretkey" not in (done.stdout + done.stderr).lower()


@pytest.mark.parametrize("line", ["status --store", "status --store --json", "--store= status"])
def test_a_store_needs_its_folder(line):
    with pytest.raises(InputError, match="Give it a folder"):
        with_store_first(line.split())


@pytest.mark.parametrize("line", ["fetch --addresses a --addresses b", "sql -o a.csv --output b.csv"])
def test_a_second_value_does_not_silently_replace_the_first(store, line):
    assert "twice" in run_gtx(store.root, *line.split(), ok=False).stderr


@pytest.mark.slow
def test_an_output_may_be_named_like_another_word_of_the_line(store, tmp_path):
    for name in ("sql", "csv"):
        (tmp_path / name).write_text("old")
        run_gtx(store.root, "sql", "SELECT 1 AS n", "--format", "csv", "-o", name, cwd=tmp_path)
        assert (tmp_path / name).read_text() == "n\n1\n"


def test_a_message_cannot_command_the_terminal(store):
    said = run_gtx(store.root, "sql", "SELECT error(chr(27) || '[2Jgone')", ok=False).stderr
    assert "\\x1b[2Jgone" in said and "\x1b" not in said


def test_no_arguments_give_the_whole_help():
    bare, asked = (subprocess.run([GTX, *words], capture_output=True, text=True) for words in ([], ["-h"]))
    assert bare.stderr == asked.stdout != ""


def test_a_command_without_its_group_is_pointed_to_it(store):
    assert "Try `gtx cascade train`" in run_gtx(store.root, "train", ok=False).stderr
