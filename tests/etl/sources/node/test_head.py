"""Following a real node through reorganisations and restarts."""

import json
import threading

import pytest

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import SourceError
from gtx.etl.sources.node import finality
from gtx.etl.store.merge import FEWEST_TO_MERGE
from tests.etl.sources.node.proxy import Http, is_call, proxy
from tests.etl.sources.node.recorded import node_rows, stored_rows
from tests.support.anvil import anvil
from tests.support.processes import PATIENCE_SECONDS, running_gtx


@pytest.fixture
def node():
    """Blocks are finalized 8 behind the head."""
    with anvil("--slots-in-an-epoch", 4) as node:
        yield node


def grow(node, blocks, value=1):
    for _ in range(blocks):
        node.send(node.accounts[0], node.accounts[1], value=value)
        node.mine()


def grow_for_a_while(node, blocks):
    """Return a function that takes these blocks back."""
    snapshot = node.call("evm_snapshot")
    grow(node, blocks)
    return lambda: node.call("evm_revert", snapshot)


@pytest.mark.parametrize("new_blocks", [3, 5], ids=["as long", "longer"])
def test_following_through_a_reorganisation(store, node, new_blocks):
    grow(node, 4)
    take_back = grow_for_a_while(node, 3)
    updates = gtx.follow(blocks="1:", rpc=node.url, store=store)
    assert next(updates).added == BlockSet.between(1, 7)
    take_back()
    grow(node, new_blocks, value=2)
    update = next(updates)
    assert (update.withdrawn, update.added) == (BlockSet.between(5, 7), BlockSet.between(5, 4 + new_blocks))
    assert stored_rows(store) == node_rows(node, range(1, 5 + new_blocks))


def test_a_reorganisation_to_a_shorter_chain(store, node):
    grow(node, 2)
    take_back = grow_for_a_while(node, 3)
    updates = gtx.follow(blocks="1", rpc=node.url, store=store)
    next(updates)
    take_back()
    grow(node, 1, value=2)
    assert next(updates).withdrawn == BlockSet.between(3, 5)
    assert stored_rows(store) == node_rows(node, range(1, 4))


@pytest.mark.slow
def test_a_reorganisation_in_the_middle_of_a_fetch(store, node):
    grow(node, 2)
    take_back, changing, changed = grow_for_a_while(node, 4), threading.Lock(), threading.Event()

    def hold_back_the_last_block(calls):
        if is_call(calls[0], "eth_getBlockReceipts", 6):
            changed.wait(PATIENCE_SECONDS)

    def alter(call, _):
        with changing:  # other replies wait, or their retries could run out on the half-grown chain
            if is_call(call, "eth_getBlockReceipts", 4) and not changed.is_set():
                take_back()
                grow(node, 4, value=2)
                changed.set()

    with proxy(node.url, refuse=hold_back_the_last_block, alter=alter) as front:
        gtx.fetch(blocks="1:7", rpc=front.url, rate=7, store=store)
    assert stored_rows(store) == node_rows(node, range(1, 7))


def test_a_replaced_block_never_becomes_final(store, node):
    grow(node, 2)
    take_back = grow_for_a_while(node, 2)
    gtx.fetch(blocks="1:5", rpc=node.url, store=store)
    assert store.manifest().finalized == 0
    take_back()
    grow(node, 20, value=2)
    assert gtx.fetch(blocks="10", rpc=node.url, store=store).withdrawn == BlockSet.between(3, 4)
    assert store.manifest().finalized == 14
    assert stored_rows(store) == node_rows(node, [1, 2, 3, 4, 10])


@pytest.mark.parametrize("blocks", ["1:5", "5:9"], ids=["the same", "the next"])
def test_a_final_block_that_is_orphaned_is_replaced(store, node, blocks):
    grow(node, 2)
    take_back = grow_for_a_while(node, 12)
    gtx.fetch(blocks="1:5", rpc=node.url, store=store)
    assert store.manifest().finalized > 4
    take_back()
    grow(node, 18, value=2)
    fetched = gtx.fetch(blocks=blocks, rpc=node.url, store=store)
    assert fetched.withdrawn == BlockSet.between(3, 4)
    assert stored_rows(store) == node_rows(node, range(1, fetched.blocks.last + 1))


@pytest.mark.parametrize("gap", ["1:3", "5:7"], ids=["below", "above"])
def test_an_orphan_is_replaced_when_its_neighbour_is_fetched(store, node, gap):
    take_back = grow_for_a_while(node, 16)
    gtx.fetch(blocks="3:5", rpc=node.url, store=store)
    take_back()
    grow(node, 18, value=2)
    gtx.fetch(blocks="8", rpc=node.url, store=store.for_lookups())  # which checks no final block
    fetched = gtx.fetch(blocks=gap, rpc=node.url, store=store)
    assert stored_rows(store) == node_rows(node, sorted([3, 4, 8, *fetched.blocks]))


def test_a_node_on_another_chain_does_not_empty_the_store(store, node, monkeypatch):
    monkeypatch.setattr(finality, "_MOST_ORPHANED_BLOCKS", 3)
    take_back = grow_for_a_while(node, 14)
    gtx.fetch(blocks="1:5", rpc=node.url, store=store)
    take_back()
    grow(node, 14, value=2)
    with pytest.raises(SourceError, match="disagree about blocks 1–4"):
        gtx.fetch(blocks="5", rpc=node.url, store=store)
    assert store.manifest().covered() == BlockSet.between(1, 4)


@pytest.mark.slow
def test_following_survives_a_restart_of_the_node(store, tmp_path, caplog):
    with anvil() as first, proxy(first.url) as front:
        grow(first, 3)
        updates = gtx.follow(blocks="1", rpc=front.url, store=store)
        next(updates)
        with anvil() as second:
            second.call("anvil_loadState", first.call("anvil_dumpState"))
            grow(second, 2)
            outage = [Http(502, b"")] * 25
            front.upstream, front.refuse = second.url, lambda _: outage and outage.pop()
            assert next(updates).added == BlockSet.between(4, 5)
            assert stored_rows(store)["blocks"][3:] == node_rows(second, [4, 5])["blocks"]
    assert caplog.text.count("stopped answering") == 1


def test_following_stops_for_a_spent_quota(store, node):
    with proxy(node.url) as front:
        updates = gtx.follow(rpc=front.url, store=store)
        next(updates)
        front.refuse = lambda _: Http(402, b"")
        with pytest.raises(SourceError, match="quota"):
            next(updates)


@pytest.mark.slow
def test_following_resumes_where_it_stopped_and_piles_up_no_files(store, node):
    grow(node, 3)
    assert next(gtx.follow(rpc=node.url, store=store)).added == BlockSet.of([3])
    grow(node, 3)
    updates = gtx.follow(rpc=node.url, store=store)
    assert next(updates).added == BlockSet.between(4, 6)
    for number in range(7, 30):
        grow(node, 1)
        assert next(updates).added == BlockSet.of([number])
    assert len(list(store.root.glob("data/logs/*"))) <= FEWEST_TO_MERGE
    assert stored_rows(store) == node_rows(node, range(3, 30))


@pytest.mark.slow
def test_the_command_prints_each_update_until_ctrl_c(store, node):
    with running_gtx(store.root, "fetch", "--follow", "--json", "--rpc", node.url) as follower:
        follower.wait_until(follower.output)
        grow(node, 1)
        follower.wait_until(lambda: follower.output().count("\n") == 2)
        follower.stop()
        update = json.loads(follower.output().splitlines()[1])
    assert (update["added"], update["transactions"]) == ([{"first": 1, "last": 1}], 1)
