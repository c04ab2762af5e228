import json
import signal
import tempfile
import threading
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError, SourceError, StoreError
from gtx.etl.sources.etherscan.urls import chain_to_fetch
from gtx.etl.store.coverage import address_coverage
from tests.etl.sources.etherscan.explorer import ALICE, BOB, refusal, rows_in_blocks, serving
from tests.support import run_gtx
from tests.support.processes import running_gtx
from tests.support.servers import closed_port

DAILY_LIMIT = "Max daily rate limit reached. 110000 (100%) of 100000 day/limit"


@pytest.fixture
def explorer():
    with serving() as explorer:
        yield explorer


def fetch(explorer, store, addresses=(ALICE,), **options):
    return gtx.fetch(addresses=addresses, etherscan_url=explorer.url, rate=5000, store=store, **options)


def stored_hashes(store):
    return sorted(gtx.query("SELECT transaction_hash FROM transactions", store=store).to_series())


def hashes(rows):
    return sorted(row["hash"] for row in rows)


def whole_blocks(store, address=ALICE):
    with store.read() as reader:
        return address_coverage(reader)[address].complete


@pytest.mark.slow
@settings(max_examples=25)
@given(st.lists(st.integers(0, 12), min_size=1, max_size=50), st.integers(1, 9))
def test_no_row_is_lost_or_doubled_wherever_pages_end(blocks, cap):
    with serving() as explorer, tempfile.TemporaryDirectory() as store:
        explorer.rows, explorer.cap = rows_in_blocks(blocks), cap
        fetch(explorer, store)
        assert stored_hashes(store) == hashes(explorer.rows)


def test_a_block_past_the_result_window_fails_that_address_alone(explorer, store):
    explorer.rows = rows_in_blocks([5] * 10_001) + rows_in_blocks([7], BOB)
    with pytest.raises(SourceError, match=f"Block 5 holds more transactions of {ALICE}"):
        fetch(explorer, store, [ALICE, BOB])
    assert not whole_blocks(store)
    assert whole_blocks(store, BOB) == BlockSet.between(0, 1000)


def test_a_rerun_asks_only_for_new_blocks(explorer, store):
    explorer.rows = rows_in_blocks([3, 1500])
    fetch(explorer, store)
    explorer.queries.clear()
    assert fetch(explorer, store).already_stored == 1
    assert not explorer.txlist_queries
    explorer.head = 2000
    assert fetch(explorer, store).new_transactions == 1
    assert min(int(query["startblock"]) for query in explorer.txlist_queries) == 1001


def test_a_spent_quota_stops_at_once_and_the_rerun_keeps_the_end_block(explorer, store):
    explorer.rows, explorer.cap = rows_in_blocks([*range(40), 1500]), 5
    explorer.interfere = lambda query: len(explorer.queries) > 4 and refusal(DAILY_LIMIT)
    with pytest.raises(SourceError, match="quota is spent"):
        fetch(explorer, store)
    assert len(explorer.queries) == 5
    assert stored_hashes(store) == hashes(explorer.rows[:12])
    assert not whole_blocks(store)

    explorer.interfere, explorer.head, explorer.queries = lambda query: None, 2000, []
    assert fetch(explorer, store).blocks == whole_blocks(store) == BlockSet.between(0, 1000)
    assert explorer.queries[0]["startblock"] == "12"
    assert stored_hashes(store) == hashes(explorer.rows[:40])


@pytest.mark.parametrize(
    "reply",
    [
        refusal("Max calls per sec rate limit reached (30/sec)"),
        refusal("Max rate limit reached, please use API Key for higher rate limit"),
        refusal("Free API access is temporarily unavailable due to unusually high network activity"),
        (429, "Too Many Requests"),
        (403, "<html>Forbidden</html>"),
        (502, "<html>Bad Gateway</html>"),
        (200, '{"status":"1","resu'),
    ],
)
def test_passing_failures_are_retried(explorer, store, reply):
    explorer.rows = rows_in_blocks([1, 2, 3])
    explorer.interfere = lambda query: len(explorer.queries) == 2 and reply
    fetch(explorer, store)
    assert stored_hashes(store) == hashes(explorer.rows)


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (
            refusal("Community Free API limit reached. Resets 2026-06-24 12:00:00 UTC. For higher limits"),
            "2026-06-24 12:00:00 UTC.*shared by all free keys",
        ),
        (refusal("Invalid API Key (#err2)"), "valid key"),
        (refusal("Too many invalid api key attempts, please try again later"), "wait a minute"),
        (refusal("Missing or unsupported chainid parameter (required for v2 api)"), "Check --chain"),
        (refusal("Free API access is not supported for this chain. Please upgrade"), "paid plan"),
        (refusal("You are using a deprecated V1 endpoint, switch to Etherscan API V2."), "/v2/api"),
        ({"status": "0", "message": "chain not supported", "result": None}, "Check --chain"),
    ],
)
def test_lasting_refusals_stop_after_one_call(explorer, store, reply, remedy):
    explorer.interfere = lambda query: reply
    with pytest.raises(SourceError, match=remedy):
        fetch(explorer, store)
    assert len(explorer.queries) == 1
    assert not store.root.exists()


def test_a_lasting_403_ends_the_fetch_after_a_few_calls(explorer, store):
    explorer.interfere = lambda query: query["action"] == "txlist" and (403, "Forbidden")
    with pytest.raises(SourceError, match="HTTP 403"):
        fetch(explorer, store)
    assert len(explorer.txlist_queries) == 3


@pytest.mark.slow
@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_kept_to(explorer, store, status):
    times = []

    def busy_once(_):
        times.append(time.monotonic())
        return len(times) == 1 and (status, "Busy", ("Retry-After", "1"))

    explorer.interfere = busy_once
    fetch(explorer, store)
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize("path", ["/8453/api", "/v2/network/mainnet/evm/8453/etherscan/api"])
def test_a_url_names_its_chain(explorer, store, tmp_path, path):
    fetch(explorer, store)
    explorer.url = explorer.url.removesuffix("/api") + path
    with pytest.raises(StoreError, match="holds ethereum, not base"):
        fetch(explorer, store)
    with pytest.raises(InputError, match="is for base, not polygon"):
        fetch(explorer, tmp_path / "new", chain="polygon")
    fetch(explorer, tmp_path / "new")
    assert gtx.status(store=tmp_path / "new").chain == "base"


def test_a_blockscout_host_names_its_chain():
    assert chain_to_fetch("https://base.blockscout.com/api", None, 1) == 8453
    assert chain_to_fetch("https://api.blockscout.com/v2/api", None, 10) == 10
    assert chain_to_fetch("https://celo.blockscout.com/api", 42220, None) == 42220
    with pytest.raises(InputError, match="--chain"):
        chain_to_fetch("https://celo.blockscout.com/api", None, 1)


@pytest.mark.parametrize("spelling", ["occurred", "occured"])
def test_a_query_timeout_halves_the_range(explorer, store, spelling):
    timeout = {"status": "0", "message": f"Query Timeout {spelling}. Please select", "result": None}
    explorer.rows = rows_in_blocks(range(0, 1001, 50))
    explorer.interfere = lambda q: int(q.get("endblock", 0)) - int(q.get("startblock", 0)) > 200 and timeout
    fetch(explorer, store)
    assert stored_hashes(store) == hashes(explorer.rows)


@pytest.mark.parametrize("empty", [None, {"status": "1", "message": "OK", "result": []}])
def test_an_empty_history_is_whole(explorer, store, empty):
    explorer.interfere = lambda query: query["action"] == "txlist" and empty
    assert fetch(explorer, store).new_transactions == 0
    assert whole_blocks(store) == BlockSet.between(0, 1000)


def test_blockscout_has_no_proxy_module_and_no_method_ids(explorer, store):
    explorer.rows = [rows_in_blocks([5])[0] | {"input": "0xa9059cbb00", "methodId": "0x"}]
    explorer.interfere = lambda query: {
        "proxy": (400, {"status": "0", "message": "Unknown module", "result": None}),
        "block": {"jsonrpc": "2.0", "result": hex(1000), "id": 1},
    }.get(query["module"])
    assert fetch(explorer, store).blocks.last == 900
    assert gtx.query("SELECT method_id FROM transactions", store=store).item() == "0xa9059cbb"


def test_a_service_that_ignores_the_order_is_refused(explorer, store):
    newest_first = {"status": "1", "message": "OK", "result": rows_in_blocks([1, 2])[::-1]}
    explorer.interfere = lambda query: query["action"] == "txlist" and newest_first
    with pytest.raises(SourceError, match="ignores the order"):
        fetch(explorer, store)


def test_a_recorded_genesis_row(explorer, store, shared):
    explorer.rows = json.loads((shared / "data/etherscan/v1_txlist_genesis.json").read_text())["result"]
    explorer.head, address = 7_000_000, explorer.rows[0]["to"]
    assert fetch(explorer, store, [address]).new_transactions == len(explorer.rows)
    genesis = "SELECT from_address, to_address, value_wei, success FROM transactions WHERE block_number = 0"
    assert gtx.query(genesis, store=store).rows() == [(None, address, 10**22, True)]


def test_a_long_history_is_announced_and_can_be_bounded(explorer, store, caplog):
    explorer.rows, explorer.cap = rows_in_blocks(range(200)), 5
    assert fetch(explorer, store, blocks="100:180").new_transactions == 80
    assert whole_blocks(store) == BlockSet.between(100, 179)
    assert f"{ALICE} has a long history" in caplog.text


def test_a_bad_address_is_reported_with_its_line_before_any_call(explorer, store, tmp_path):
    (tmp_path / "list.txt").write_text(f"{ALICE}\n\n{BOB[:-1]}\n")
    with pytest.raises(InputError, match="line 3"):
        fetch(explorer, store, tmp_path / "list.txt")
    assert not explorer.queries


@pytest.mark.slow
def test_the_key_is_sent_but_never_shown_or_stored(explorer, store):
    key = "SECRETKEY123"
    explorer.interfere = lambda query: query["action"] == "txlist" and refusal(f"Bad call: {query}")
    with closed_port() as nobody:
        for url in (explorer.url, f"http://{nobody}/api"):
            options = ("--addresses", ALICE, "--etherscan-url", url)
            done = run_gtx(store.root, "fetch", *options, ok=False, env={"ETHERSCAN_API_KEY": key})
            assert key not in done.stdout + done.stderr
    assert explorer.queries[0]["apikey"] == key
    assert not [path for path in store.root.rglob("*.*") if key.encode() in path.read_bytes()]


@pytest.mark.parametrize("saved", [[*range(100)], [0, 1, 5, 6]])
def test_a_saved_reply_that_lacks_rows_is_cut_off(store, tmp_path, saved):
    rows = rows_in_blocks(range(150))
    (path := tmp_path / f"{ALICE}.json").write_text(json.dumps([rows[index] for index in saved]))
    with pytest.raises(InputError, match="more probably exist"):
        gtx.import_files(path, store=store)
    assert not whole_blocks(store)


def test_a_fetch_adds_the_rows_that_an_imported_history_lacked(explorer, store, tmp_path):
    explorer.rows = rows_in_blocks(range(20))
    (path := tmp_path / f"{ALICE}.json").write_text(json.dumps(explorer.rows[:7]))
    gtx.import_files(path, store=store)
    assert fetch(explorer, store).new_transactions == 13
    assert stored_hashes(store) == hashes(explorer.rows)


@pytest.mark.slow
def test_ctrl_c_does_not_wait_for_a_stalled_request_and_says_what_is_kept(explorer, store):
    explorer.rows = rows_in_blocks([1, 2, 3], BOB)
    fetch(explorer, store, [BOB])
    asked, released = threading.Event(), threading.Event()

    def stall(query):
        if query["action"] == "txlist":
            asked.set()
            released.wait()

    explorer.interfere = stall
    with running_gtx(store.root, "fetch", "--addresses", ALICE, "--etherscan-url", explorer.url) as fetching:
        try:
            fetching.wait_until(asked.is_set)
            fetching.send_signal(signal.SIGINT)
            assert fetching.wait(80) == 130  # the request's own limit is 90 s
        finally:
            released.set()
        assert fetching.messages().splitlines()[1:] == [
            "Stopped. The store keeps 3 transactions of histories. The same command fetches the rest."
        ]
