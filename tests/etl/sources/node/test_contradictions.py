"""Blocks that contradict themselves are refused, and sound ones that look like them are stored."""

import copy
import gzip
import json
from contextlib import contextmanager
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.datasets import conform
from gtx.etl.sources.block_fetch import MissingBlocks
from gtx.etl.sources.node import client
from gtx.etl.sources.node.blocks import get_blocks
from gtx.etl.sources.node.transport import Response
from tests.etl.sources.node.proxy import is_call, proxy
from tests.etl.sources.node.recorded import rows_of, stored_rows
from tests.support import SHARED, replay

CASES = {
    "transactions-cut-short": "header's bloom|header's gas used is not the sum",
    "transaction-doubled": "one transaction twice|header's gas used is not the sum",
    "logs-doubled": "two of its logs have the same index",
    "last-log-dropped": "lack logs that their blooms show",
    "gas-used-zero": "header's gas used is not the sum",
    "gas-price-zero": "gas price is below the base fee",
    "failed-with-logs": "a failed transaction has logs",
}


@contextmanager
def serving(case):
    with replay("replay_node.py", f"../cases/{case}") as url:
        yield url


@cache
def recording(path):
    return json.loads(gzip.decompress((SHARED / f"{path}.json.gz").read_bytes()))


def clean_rows(*numbers, case="clean"):
    return rows_of(recording(f"cases/{case}/{number}") for number in numbers)


@pytest.mark.parametrize("case", CASES)
def test_a_contradiction_is_named_and_the_other_blocks_are_stored(store, case):
    with serving(case) as url, pytest.raises(MissingBlocks, match=f"Block 21000001 from .*({CASES[case]})"):
        gtx.fetch(blocks="21000000:21000003", rpc=url, store=store)
    assert stored_rows(store) == clean_rows(21000000, 21000002)


@pytest.mark.parametrize("case", ["clean", "log-index-restarts"])
def test_log_indexes_are_settled_by_position(store, case):
    with serving(case) as url:
        gtx.fetch(blocks="21000000:21000003", rpc=url, store=store)
    assert stored_rows(store) == clean_rows(21000000, 21000001, 21000002)


def test_gas_after_glamsterdam_need_not_add_up(store):
    with serving("gas-after-glamsterdam") as url:
        gtx.fetch(blocks="27000000:27000002", rpc=url, store=store)
    assert stored_rows(store) == clean_rows(27000000, 27000001, case="gas-after-glamsterdam")
    assert gtx.verify(store=store).sound


def test_a_passing_contradiction_is_asked_for_again(store):
    spoilt = [True, True]

    def alter(call, reply):
        if is_call(call, "eth_getBlockReceipts", 21000001) and spoilt and spoilt.pop():
            reply["result"][0]["gasUsed"] = "0x0"

    with serving("clean") as url, proxy(url, alter=alter) as node:
        gtx.fetch(blocks="21000000:21000003", rpc=node.url, store=store)
    assert not spoilt
    assert stored_rows(store) == clean_rows(21000000, 21000001, 21000002)


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["more", "rebuilt"])
def test_real_blocks_with_fields_left_out_are_stored(store, shared, folder):
    blocks = BlockSet.of(int(path.name.split(".")[0]) for path in (shared / "data/blocks" / folder).iterdir())
    with replay("replay_node.py", f"blocks/{folder}") as url:
        assert gtx.fetch(blocks=blocks, rpc=url, store=store).new_blocks == len(blocks)


def fetched(recorded, chain_id=1):
    """The rows that a node with this one block gives, or else the reason for refusing it."""
    results = {"eth_getBlockByNumber": recorded["block"], "eth_getBlockReceipts": recorded["receipts"]}

    def post(body, _):
        call = json.loads(body)
        return Response(200, json.dumps({"id": call["id"], "result": results[call["method"]]}).encode(), 0)

    node = client.Node("http://unused.invalid")
    node.chain_id, node._transport.post = chain_id, post
    node.wrong_answer_attempts = 1
    rows = get_blocks(node, [int(recorded["block"]["number"], 16)])
    [tables] = rows.pieces
    return next(iter(rows.failures.values()), None) or {
        name: conform(name, tables[name]).to_pylist() for name in tables
    }


def changed(path, change):
    recorded = copy.deepcopy(recording(path))
    change(recorded["block"], recorded["receipts"])
    return recorded


def logs_of(receipts):
    return [log for receipt in receipts for log in receipt["logs"]]


CLEAN = "cases/clean/21000001"
REAL = [
    "data/blocks/ethereum/19463337",
    "data/blocks/ethereum/483920",
    "data/blocks/optimism/107353722",
    CLEAN,
]
NUMBERS = {
    "block": ["gasUsed"],
    "transaction": ["transactionIndex", "gasPrice", "type"],
    "receipt": ["gasUsed", "cumulativeGasUsed", "effectiveGasPrice", "transactionIndex", "type"],
    "log": ["logIndex", "transactionIndex", "blockNumber"],
}
TEXTS = {
    "block": ["hash", "logsBloom"],
    "transaction": ["hash", "from", "to", "blockHash"],
    "receipt": ["transactionHash", "blockHash", "from", "to", "logsBloom"],
    "log": ["transactionHash"],
}


@pytest.mark.slow
@settings(max_examples=150)
@given(st.sampled_from(REAL), st.sampled_from(list(NUMBERS)), st.data())
def test_one_damaged_field_gives_the_clean_rows_or_a_refusal(shared, path, owner, data):
    def damage(block, receipts):
        # A deposit's price is the one field here that nothing else determines.
        ordinary = [receipt for receipt in receipts if receipt.get("type") != "0x7e"]
        items = {
            "block": [block],
            "transaction": block["transactions"],
            "receipt": ordinary,
            "log": logs_of(receipts),
        }
        item = items[owner][data.draw(st.integers(0, len(items[owner]) - 1))]
        field = data.draw(st.sampled_from([each for each in NUMBERS[owner] + TEXTS[owner] if item.get(each)]))
        if field == "type":  # of Ethereum's, since gtx accepts any type that it does not know
            item[field] = hex(data.draw(st.integers(0, 4))) if int(item[field], 16) <= 4 else item[field]
        elif field in NUMBERS[owner]:
            value = int(item[field], 16)
            item[field] = hex(
                data.draw(st.sampled_from([0, 1, abs(value - 1), value + 1, 2**32 - 4, 2**200]))
            )
        else:
            item[field] = "0x" + data.draw(st.sampled_from("0f")) * (len(item[field]) - 2)

    rows = fetched(changed(path, damage), chain_id=10 if "optimism" in path else 1)
    assert isinstance(rows, str) or rows == rows_of([recording(path)])


@given(st.data())
def test_a_dropped_or_doubled_log_or_transaction_is_refused(shared, data):
    def damage(block, receipts):
        lists = data.draw(
            st.sampled_from(
                [[block["transactions"], receipts], *([r["logs"]] for r in receipts if r["logs"])]
            )
        )
        place, copies = data.draw(st.integers(0, len(lists[0]) - 1)), data.draw(st.sampled_from([0, 2]))
        for each in lists:
            each[place : place + 1] = [each[place]] * copies

    assert isinstance(fetched(changed(CLEAN, damage)), str)


@pytest.mark.parametrize("start", [2**30, 2**32 - 4, 2**64])
def test_huge_log_indexes_are_renumbered_unless_logs_are_doubled(shared, start):
    def offset(_, receipts):
        for log in logs_of(receipts):
            log["logIndex"] = hex(start + int(log["logIndex"], 16))

    assert fetched(changed(CLEAN, offset)) == rows_of([recording(CLEAN)])
    assert "same index" in fetched(changed("cases/logs-doubled/21000001", offset))


def test_restarted_indexes_do_not_hide_a_log_lost_from_the_middle(shared):
    recorded = changed("cases/log-index-restarts/21000001", lambda _, receipts: receipts[1]["logs"].pop())
    assert "lack logs" in fetched(recorded)


def test_logs_lost_together_with_their_receipts_bloom(shared):
    def prune(_, receipts):
        for receipt in receipts[5:]:
            receipt.update(logs=[], logsBloom="0x" + "00" * 256)

    assert "header's bloom" in fetched(changed("data/blocks/ethereum/17686115", prune))


def test_gas_used_that_is_cumulative_is_refused_after_glamsterdam_too(shared):
    def accumulate(_, receipts):
        for receipt in receipts:
            receipt["gasUsed"] = receipt["cumulativeGasUsed"]

    assert "cumulative gas" in fetched(changed("cases/gas-after-glamsterdam/27000000", accumulate))


def test_a_wrong_address_for_a_created_contract(shared):
    def move(_, receipts):
        next(receipt for receipt in receipts if receipt["contractAddress"])["contractAddress"] = (
            "0x" + "11" * 20
        )

    assert "created contract" in fetched(changed("data/blocks/ethereum/1150000", move))


def test_a_contract_named_for_a_call(shared):
    recorded = changed(CLEAN, lambda _, receipts: receipts[0].update(contractAddress="0x" + "11" * 20))
    assert "with a recipient creates" in fetched(recorded)


def test_zksyncs_blocks(shared):
    def empty(block, receipts):
        block.update(transactions=[], gasUsed="0x0")
        receipts.clear()

    def without_totals_or_blooms(block, receipts):
        block["logsBloom"] = "0x" + "ff" * 256
        for receipt in receipts:
            receipt.update(cumulativeGasUsed="0x0", logsBloom="0x" + "00" * 256)

    assert [len(rows) for rows in fetched(changed(CLEAN, empty), 324).values()] == [1, 0, 0]
    assert fetched(changed(CLEAN, without_totals_or_blooms), 324) == rows_of([recording(CLEAN)])


@pytest.mark.parametrize(("chain_id", "is_stored"), [(100, True), (1, False)])
def test_gnosis_carries_some_transactions_for_nothing(shared, chain_id, is_stored):
    def waive(block, receipts):
        block["transactions"][0].update(gasPrice="0x0", maxFeePerGas="0x0", maxPriorityFeePerGas="0x0")
        receipts[0]["effectiveGasPrice"] = "0x0"

    assert isinstance(fetched(changed(CLEAN, waive), chain_id), dict) == is_stored


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda block, _: block.update(timestamp="0x0"), "its time is 0"),
        (lambda _, receipts: receipts[1].pop("status"), "lacks its status"),
    ],
)
def test_a_field_that_was_blanked_is_refused(shared, change, reason):
    assert reason in fetched(changed(CLEAN, change))
