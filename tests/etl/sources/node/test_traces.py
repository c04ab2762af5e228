"""Ether that moves inside transactions, from a real node in both formats and from recorded traces."""

import csv
from unittest.mock import patch

import pytest

import gtx
from gtx.api.fetching import fetch_traces
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import SourceError
from gtx.etl.sources.node import traces
from gtx.etl.sources.trace_store import traced_places
from tests.etl.sources.node.proxy import fail, proxy
from tests.support import replay, run_gtx
from tests.support.anvil import anvil

PAYEE = "0x" + "aa" * 20


def without(*prefixes):
    return lambda call, reply: call["method"].startswith(prefixes) and fail(reply, -32601, "no such method")


def call(to, value):
    """CALL(gas, to, value, 0, 0, 0, 0), whatever its result."""
    return f"5f5f5f5f60{value:02x}73{to[2:]}5af150"


@pytest.fixture(scope="module")
def scene():
    """A node whose block 1 has six transactions, and the moves of ether in them, worked out by hand."""
    with anvil("--slots-in-an-epoch", 1) as node:
        sender = node.accounts[0]
        pays, reverts, catches, delegates, idle, destroys, creates = (
            f"0x{n:02x}" + "cc" * 19 for n in range(7)
        )
        for address, code in {
            pays: call(PAYEE, 7) + call(pays, 1),
            reverts: call(PAYEE, 3) + "5f5ffd",
            catches: call(reverts, 5) + call(pays, 9),
            delegates: f"5f5f5f5f73{idle[2:]}5af450",
            idle: "00",
            destroys: f"73{PAYEE[2:]}ff",
            creates: "5f5f6004f050",
        }.items():
            # A contract that calls itself stops at once.
            node.call("anvil_setCode", address, f"0x3033146100{len(code) // 2 + 8:02x}57{code}5b")
        targets = (pays, reverts, catches, delegates, destroys, creates)
        hashes = [node.send(sender, target, value=100, gas=500_000) for target in targets]
        node.mine(4)
        [created] = [each["result"]["address"] for each in node.call("trace_transaction", hashes[5])[1:]]
        moves = [
            *[(0, sender, pays, 100), (0, pays, PAYEE, 7)],
            *[(2, sender, catches, 100), (2, catches, pays, 9), (2, pays, PAYEE, 7)],
            (3, sender, delegates, 100),
            *[(4, sender, destroys, 100), (4, destroys, PAYEE, 100)],
            *[(5, sender, creates, 100), (5, creates, created, 4)],
        ]
        yield node, hashes, moves


def stored_moves(store):
    columns = "transaction_index, from_address, to_address, amount"
    return gtx.query(f"SELECT {columns} FROM ether_transfers ORDER BY 1, transfer_index", store=store).rows()


def traced(store):
    return traced_places(store, store.manifest(), BlockSet.between())


@pytest.mark.parametrize("lacking", ["debug_", "trace_"])
def test_both_formats_give_the_moves_that_were_not_reverted(store, scene, lacking):
    node, _, moves = scene
    with proxy(node.url, alter=without(lacking)) as front:
        assert gtx.fetch(blocks="1:3", traces=True, rpc=front.url, store=store).traced_blocks == 2
        front.calls = []
        assert gtx.fetch(blocks="1:3", traces=True, rpc=front.url, store=store).traced_blocks == 0
    assert not [each for each in front.calls if "trace" in each["method"]]
    assert stored_moves(store) == moves
    assert gtx.verify(store=store).sound


@pytest.mark.parametrize("lacking", [("debug_",), ("trace_",), ("debug_", "trace_transaction")])
def test_some_transactions_are_traced_and_then_their_block(store, scene, lacking):
    node, hashes, moves = scene
    gtx.fetch(blocks=1, rpc=node.url, store=store)
    assert stored_moves(store) == [move for move in moves if move[1] == node.accounts[0]]
    with proxy(node.url, alter=without(*lacking)) as front:
        assert fetch_traces(store, [(1, 2, hashes[2]), (1, 3, hashes[3])], front.url) == 2
        assert fetch_traces(store, [(1, 2, hashes[2]), (1, 1, hashes[1])], front.url) == 1
    assert traced(store) == {(1, 1), (1, 2), (1, 3)}
    assert stored_moves(store) == [move for move in moves if move[1] == node.accounts[0] or move[0] == 2]
    gtx.fetch(blocks=1, traces=True, rpc=node.url, store=store)
    assert stored_moves(store) == moves


def test_a_node_without_traces(store, scene, caplog):
    node, hashes, _ = scene
    with proxy(node.url, alter=without("debug_", "trace_")) as front:
        with pytest.raises(SourceError, match=r"(?s)neither trace_block.*1 has no traces"):
            gtx.fetch(blocks=1, traces=True, rpc=front.url, store=store)
        assert fetch_traces(store, [(1, 0, hashes[0])], front.url) == 0
    assert "No traces for 1 transaction" in caplog.text
    assert fetch_traces(store, [(1, 0, hashes[0])]) == 0
    assert (store.manifest().covered(), traced(store)) == (BlockSet.of([1]), set())


@pytest.mark.parametrize(
    ("method", "spoil"),
    [
        ("trace_block", lambda traces: traces.clear()),
        ("trace_block", lambda traces: traces.pop()),
        ("trace_block", lambda traces: traces.append(traces[1])),
        ("debug_traceBlockByNumber", lambda traces: traces[2].pop("result")),
        ("debug_traceBlockByNumber", lambda traces: traces.reverse()),
    ],
)
def test_incomplete_traces_cover_nothing(store, scene, method, spoil):
    def alter(call, reply):
        if call["method"] == method:
            spoil(reply["result"])
        else:
            without("trace_", "debug_")(call, reply)

    with proxy(scene[0].url, alter=alter) as front, pytest.raises(SourceError, match="leaves out"):
        gtx.fetch(blocks=1, traces=True, rpc=front.url, store=store)
    assert not traced(store)


@pytest.mark.slow
def test_traces_follow_the_head_and_go_with_a_reorganised_block(store):
    with anvil() as node:
        snapshot = node.call("evm_snapshot")
        node.send(node.accounts[0], PAYEE, value=1), node.send(node.accounts[0], PAYEE, value=2), node.mine()
        updates = gtx.follow(traces=True, rpc=node.url, store=store)
        next(updates)
        assert traced(store) == {(1, 0), (1, 1)}
        node.call("evm_revert", snapshot), node.send(node.accounts[0], PAYEE, value=3), node.mine()
        next(updates)
    assert traced(store) == {(1, 0)}


@pytest.mark.slow
def test_recorded_traces_show_each_attacks_payment_to_the_builder(store, shared):
    with (shared / "data/attacks.csv").open() as listed:
        attacks = [row for row in csv.DictReader(listed) if row["builder_payment_wei"]]
    with replay("replay_node.py", "blocks/rebuilt") as url:
        done = run_gtx(
            store.root, "fetch", "-b", "12775690,13601096,13699765,14659109", "--traces", "--rpc", url
        )
    assert "Traced 4 blocks." in done.stdout
    with replay("replay_node.py", "blocks/more") as url:
        gtx.fetch(blocks=12914944, traces=True, rpc=url, store=store)
    assert len(attacks) >= 3
    for attack in attacks:
        paid = gtx.query(
            f"""SELECT coalesce(sum(amount), 0) FROM ether_transfers JOIN blocks USING (block_number)
            WHERE block_number = {attack["block_number"]} AND to_address = fee_recipient
            AND transaction_index IN ({attack["leg_indexes"].replace(" ", ",")})""",
            store=store,
        )
        assert paid.item() == int(attack["builder_payment_wei"])


def test_after_glamsterdam_logs_show_the_moves_and_a_transactions_own_counts_once(store, shared):
    with replay("replay_node.py", "../cases/eip-7708") as url:
        gtx.fetch(blocks="27000000:27000002", rpc=url, store=store)
    logged = gtx.query(
        "SELECT block_number, transaction_index, topic1, topic2, data FROM logs "
        f"WHERE address = '0x{'ff' * 19}fe' ORDER BY block_number, log_index",
        store=store,
    ).rows()
    found = gtx.query(
        "SELECT block_number, transaction_index, from_address, to_address, amount FROM ether_transfers "
        "ORDER BY 1, 2, transfer_index",
        store=store,
    ).rows()
    assert logged
    assert found == [(*place, f"0x{a[-40:]}", f"0x{b[-40:]}", int(data, 16)) for *place, a, b, data in logged]


@pytest.mark.slow
def test_labelling_keeps_the_traces_of_a_node_that_has_only_old_ones(store, shared, tmp_path):
    recorded = shared / "data/blocks"
    for path in [recorded / "rebuilt/12775690.json.gz", *recorded.glob("ethereum/176861*")]:
        (tmp_path / path.name).symlink_to(path)
    with replay("replay_node.py", tmp_path) as url:
        gtx.fetch(blocks="12775690,17686110:17686133", rpc=url, store=store)
        with patch.object(traces, "_MOST_FAILURES_IN_A_ROW", 1):
            gtx.label(rpc=url, store=store)
    paid = "SELECT block_number, builder_payment_ether FROM attacks WHERE builder_payment_ether IS NOT NULL"
    assert gtx.query(paid, store=store).rows() == [(12775690, pytest.approx(0.031720597566128908))]
