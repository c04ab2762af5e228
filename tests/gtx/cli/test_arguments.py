import pytest

from gtx.cli.arguments import tidy
from tests.support import run_gtx
from tests.support.servers import closed_port


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("label --store here --json", ["--store", "here", "label", "--json"]),
        ("label --store=here", ["--store", "here", "label"]),
        ("fetch --blocks 7 9 20:30 --rate 5", ["fetch", "--rate", "5", "--blocks", "7 9 20:30"]),
        ("fetch -b -7200: --blocks=17M:+5", ["fetch", "--blocks", "-7200: 17M:+5"]),
        ("fetch --blocks", ["fetch", "--blocks"]),
    ],
)
def test_common_ways_of_typing_are_understood(typed, meant):
    assert tidy(typed.split()) == meant


@pytest.mark.parametrize("before", [["--blocks", "1"], ["--blocks"], ["--rcp"], ["--addresses"]])
def test_a_misplaced_url_is_not_echoed(store, before):
    with closed_port() as nobody:
        done = run_gtx(store.root, "fetch", *before, f"http://{nobody}/v2/SECRETKEY", ok=False)
    assert "--rpc" in done.stderr
    assert "secretkey" not in (done.stdout + done.stderr).lower()


def test_a_second_list_does_not_silently_replace_the_first(store):
    assert "twice" in run_gtx(store.root, "fetch", "--addresses", "a", "--addresses", "b", ok=False).stderr


def test_a_command_without_its_group_is_pointed_to_it(store):
    assert "Try `gtx cascade train`" in run_gtx(store.root, "train", ok=False).stderr
