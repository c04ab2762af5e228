"""Wrong answers, kills, a full disk and rival fetches."""

import signal
import threading

import pytest

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.sources.block_fetch import MissingBlocks
from gtx.etl.sources.node import workers
from gtx.etl.store.manifest import BLOCKS
from tests.etl.sources.node.proxy import Http, fail, is_call, proxy
from tests.etl.sources.node.recorded import node_rows, stored_rows
from tests.support import GTX, run_gtx
from tests.support.processes import PATIENCE_SECONDS, running, running_gtx

OTHER_HASH = "0x" + "ab" * 32
NOBODY = "0x" + "00" * 20
LOG = {"logIndex": "0x1", "address": NOBODY, "topics": [], "data": "0x"}


def spoil_block(change):
    return lambda call, reply: is_call(call, "eth_getBlockByNumber", 7) and change(reply)


def spoil_receipts(change):
    """Both as a list and singly."""

    def alter(call, reply):
        if call["method"] == "eth_getTransactionReceipt":
            reply["result"] = None
        elif is_call(call, "eth_getBlockReceipts", 7):
            change(reply)

    return alter


WRONG_ANSWERS = {
    "null": spoil_block(lambda reply: reply.update(result=None)),
    "went wrong": spoil_block(lambda reply: fail(reply, -32000, "went wrong")),
    "another block": spoil_block(lambda reply: reply["result"].update(number="0x8")),
    "lists no transactions": spoil_block(lambda reply: reply["result"].update(transactions=[])),
    "malformed: Object missing": spoil_block(lambda reply: reply["result"].pop("hash")),
    "malformed: a byte string": spoil_block(
        lambda reply: reply["result"]["transactions"][0].update(input="0x1")
    ),
    "no receipts": spoil_receipts(lambda reply: reply.update(result=None)),
    "fewer than its transactions": spoil_receipts(lambda reply: reply["result"].clear()),
    "more receipts": spoil_receipts(
        lambda reply: reply["result"].append(reply["result"][0] | {"transactionHash": OTHER_HASH})
    ),
    "belong to another block": spoil_receipts(lambda reply: reply["result"][0].update(blockHash=OTHER_HASH)),
    "lack logs": spoil_receipts(lambda reply: reply["result"][0].update(logs=[LOG])),
}


@pytest.mark.parametrize("reason", WRONG_ANSWERS)
def test_a_wrong_block_is_named_and_a_rerun_fetches_just_that(store, chain, reason):
    with proxy(chain.url, alter=WRONG_ANSWERS[reason]) as node:
        with pytest.raises(MissingBlocks, match=f"Block 7 .*{reason}"):
            gtx.fetch(blocks="1:13", rpc=node.url, store=store)
        assert store.manifest().covered().ranges == ((1, 6), (8, 12))
        node.alter, node.calls = None, []
        fetched = gtx.fetch(blocks="1:13", rpc=node.url, store=store)
    assert (node.blocks_asked_for(), fetched.new_blocks, fetched.already_stored) == ({7}, 1, 11)
    assert stored_rows(store) == node_rows(chain, range(1, 13))


def test_receipts_too_large_for_one_reply_come_singly(store, chain):
    def alter(call, reply):
        if is_call(call, "eth_getBlockReceipts", 7):
            fail(reply, -32003, "response too large")

    with proxy(chain.url, alter=alter) as node:
        gtx.fetch(blocks="1:13", rpc=node.url, store=store)
    assert stored_rows(store) == node_rows(chain, range(1, 13))


@pytest.mark.parametrize("listed_in", ["block", "receipts"])
def test_a_state_sync_listed_on_one_side_only_is_left_out(store, chain, listed_in):
    def alter(call, reply):
        if listed_in == "block" and is_call(call, "eth_getBlockByNumber", 7):
            listed = reply["result"]["transactions"]
            listed.append(listed[0] | {"hash": OTHER_HASH, "from": NOBODY, "gas": "0x0"})
        if listed_in == "receipts" and is_call(call, "eth_getBlockReceipts", 7):
            reply["result"].append(reply["result"][0] | {"transactionHash": OTHER_HASH, "gasUsed": "0x0"})

    with proxy(chain.url, alter=alter) as node:
        gtx.fetch(blocks="7", rpc=node.url, store=store)
    assert stored_rows(store) == node_rows(chain, [7])


def test_blocks_that_do_not_link_are_not_stored(store, chain):
    with proxy(
        chain.url, alter=spoil_block(lambda reply: reply["result"].update(parentHash=OTHER_HASH))
    ) as node:
        with pytest.raises(MissingBlocks, match=r"Blocks 6–7 .*does not link"):
            gtx.fetch(blocks="1:13", rpc=node.url, store=store)
        gtx.fetch(blocks="6", rpc=node.url, store=store)
        with pytest.raises(MissingBlocks, match="Block 7 does not link to block 6"):
            gtx.fetch(blocks="7", rpc=node.url, store=store)
    assert store.manifest().covered().ranges == ((1, 6), (8, 12))
    assert gtx.verify(store=store).stray_files == []


@pytest.mark.slow
def test_blocks_past_the_head_are_a_gap(store, chain):
    done = run_gtx(store.root, "fetch", "--blocks", "298:310", "--rpc", chain.url, ok=False)
    assert "has is 300" in done.stderr
    assert "--blocks 301:310" in done.stderr
    assert store.manifest().covered().ranges == ((298, 300),)


@pytest.mark.slow
def test_a_node_that_lacks_a_long_range_is_soon_given_up(store, node_url, monkeypatch):
    monkeypatch.setattr(workers, "_FEWEST_BLOCKS", 10**9)
    with proxy(node_url) as node, pytest.raises(MissingBlocks, match="blocks in a row"):
        gtx.fetch(blocks="6000001:7000000", rpc=node.url, store=store)
    assert len(node.blocks_asked_for()) < 3000


def test_logs_lost_from_a_blocks_end_are_noticed(store, node_url):
    def lose_later_logs(call, reply):
        if call["method"] == "eth_getTransactionReceipt":
            reply["result"] = None
        elif call["method"] == "eth_getBlockReceipts":
            for receipt in reply["result"][5:]:
                receipt["logs"] = []

    with proxy(node_url, alter=lose_later_logs) as node, pytest.raises(MissingBlocks, match="lack logs"):
        gtx.fetch(blocks=17686115, rpc=node.url, store=store)


def test_imported_blocks_without_logs_are_replaced(store, chain, tmp_path):
    gtx.fetch(blocks="1:6", rpc=chain.url, store=store)
    [part] = store.manifest().parts
    tables = {table: store.load(part, table) for table in ("blocks", "transactions")}
    with store.edit() as edit:
        edit.add_blocks(store.stage(BLOCKS, "import", part.blocks, tables))
    assert gtx.fetch(blocks="2:4", rpc=chain.url, store=store).new_blocks == 2
    assert store.manifest().covered("logs").ranges == ((2, 3),)
    assert stored_rows(store) == node_rows(chain, range(1, 6))


@pytest.mark.slow
def test_worker_processes_give_the_same_rows(store, chain, monkeypatch):
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    assert gtx.fetch(blocks="0:290", rpc=chain.url, store=store).new_blocks == 290
    assert len(store.manifest().parts) > 1
    assert stored_rows(store) == node_rows(chain, range(290))


@pytest.mark.slow
def test_a_throttled_download_goes_on_in_one_process(store, chain):
    refusals = [Http(429, b"")] * 6
    with proxy(chain.url, refuse=lambda calls: len(calls) > 3 and refusals and refusals.pop()) as node:
        gtx.fetch(blocks="0:290", rpc=node.url, store=store)
    assert stored_rows(store) == node_rows(chain, range(290))


def start_fetch(store, blocks, url):
    return running_gtx(store.root, "fetch", "--blocks", blocks, "--rpc", url)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_fetch_keeps_what_it_had(store, chain, stop):
    released = threading.Event()

    def stall(call, _):
        if is_call(call, "eth_getBlockByNumber", 30):
            released.wait(PATIENCE_SECONDS)

    with proxy(chain.url, alter=stall) as node, start_fetch(store, "1:41", node.url) as fetch:
        fetch.wait_until(lambda: store.manifest().covered())
        fetch.stop(stop)
        released.set()
        messages = fetch.messages()
    kept = store.manifest().covered()
    if stop == signal.SIGINT:
        assert f"Stopped. The store keeps {len(kept)} block" in messages
        assert f"({kept}). The same command fetches the rest." in messages
    assert 1 in kept
    assert gtx.verify(store=store).sound
    with proxy(chain.url) as node:
        gtx.fetch(blocks="1:41", rpc=node.url, store=store)
    assert node.blocks_asked_for() == set(BlockSet.between(1, 40) - kept)
    assert stored_rows(store) == node_rows(chain, range(1, 41))


@pytest.mark.slow
@pytest.mark.parametrize("blocks", ["1:41", "1:290"], ids=["here", "in workers"])
def test_a_failed_write_leaves_a_sound_store(store, chain, blocks):
    gtx.fetch(blocks="5", rpc=chain.url, store=store)
    in_2_kb = ("sh", "-c", 'ulimit -f 4 && exec "$@"', "sh")
    command = (GTX, "--store", store.root, "fetch", "--blocks", blocks, "--rpc", chain.url)
    # Python would keep a .pyc that the limit has cut short, and every later import of it would fail.
    with running(*in_2_kb, *command, env={"PYTHONDONTWRITEBYTECODE": "1"}) as fetch:
        assert fetch.finish() == 1
        assert "File too large" in fetch.messages()
    assert gtx.verify(store=store).sound
    assert stored_rows(store) == node_rows(chain, [5])


@pytest.mark.slow
def test_two_fetches_at_once_store_each_row_once(store, chain):
    both_began = threading.Barrier(2, timeout=PATIENCE_SECONDS)

    def meet(call, _):
        if is_call(call, "eth_getBlockReceipts", 20):
            both_began.wait()

    with (
        proxy(chain.url, alter=meet) as node,
        start_fetch(store, "1:31", node.url) as first,
        start_fetch(store, "11:41", node.url) as second,
    ):
        assert first.finish() == second.finish() == 0, first.messages() + second.messages()
    assert gtx.verify(store=store).sound
    assert stored_rows(store) == node_rows(chain, range(1, 41))
