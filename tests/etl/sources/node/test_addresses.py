"""Histories from a node, by its index and by a scan."""

import csv
import gzip
import json

import pytest
from eth_abi import encode
from eth_account import Account

import gtx
from gtx.api.fetching.histories import look_up_histories
from gtx.etl.errors import InputError, SourceError
from gtx.etl.store.coverage import address_coverage
from tests.etl.sources.node.proxy import fail, is_call, proxy
from tests.support import replay, run_gtx
from tests.support.anvil import anvil

SHARED_COLUMNS = """
    transaction_hash, block_number, block_time, transaction_index, nonce, from_address, to_address,
    contract_address, value_wei, gas_limit, gas_used, gas_price_wei, success, method_id, input
"""
UNIVERSAL_RESOLVER = "0xeEeEEEeE14D718C2B47D9923Deab1335E144EeEe"


def rows(store, columns=SHARED_COLUMNS):
    return gtx.connect(store=store).sql(f"SELECT {columns} FROM transactions ORDER BY 1").fetchall()


def hashes(store):
    return {each for (each,) in rows(store, "transaction_hash")}


def without_index(call, reply):
    if call["method"].startswith("ots_"):
        fail(reply, -32603, "unimplemented")


@pytest.fixture(scope="module")
def scene():
    """A node, and the hashes of the transactions in each account's `txlist`."""
    with anvil("--slots-in-an-epoch", 1) as node:
        alice, bob, carol = node.accounts[:3]
        of_alice = [node.send(bob, alice, value=10**19 * 3), node.send(alice, alice, value=1)]
        node.mine()
        # A contract that passes what it gets on to alice: CALL(gas, alice, callvalue, 0, 0, 0, 0).
        code = f"5f5f5f5f3473{alice[2:]}5af100"
        creation = node.send(bob, data=f"0x7c{code}5f52601d6003f3", gas=200_000)
        node.mine()
        contract = node.call("eth_getTransactionReceipt", creation)["contractAddress"]
        of_contract = [creation, node.send(carol, contract, value=5, gas=100_000)]
        of_alice.append(node.send(alice, data="0xfe", gas=100_000))  # a creation that fails
        node.mine()
        for _ in range(20):  # more than two pages
            of_alice += [node.send(alice, bob, value=1, data="0x12345678ff") for _ in range(3)]
            node.send(bob, carol, value=1)
            node.mine()
        node.mine(4)
        yield node, {alice: set(of_alice), contract: set(of_contract)}


@pytest.mark.slow
def test_a_lookup_reads_the_index_backwards(store, scene):
    node, histories = scene
    with proxy(node.url, alter=without_index) as front:
        assert list(look_up_histories(store, list(histories), rpc=front.url)) == list(histories)
    assert look_up_histories(store, list(histories), rpc=node.url) == {}
    assert hashes(store) == set().union(*histories.values())
    with store.read() as reader:
        assert [each.complete.first for each in address_coverage(reader).values()] == [0, 0]


@pytest.mark.parametrize("alter", [None, without_index], ids=["index", "scan"])
@pytest.mark.parametrize("whose", [0, 1], ids=["account", "contract"])
def test_a_history_holds_just_the_txlist(store, scene, alter, whose):
    node, histories = scene
    address, expected = list(histories.items())[whose]
    with proxy(node.url, alter=alter) as front:
        assert gtx.fetch(addresses=[address], blocks=":", rpc=front.url, store=store).new_transactions == len(
            expected
        )
        assert bool(front.blocks_asked_for()) == bool(alter)
        front.calls = []
        assert gtx.fetch(addresses=[address], blocks=":", rpc=front.url, store=store).already_stored == 1
    assert not front.blocks_asked_for()
    assert hashes(store) == expected
    assert not store.manifest().covered()


@pytest.mark.slow
def test_the_index_within_ranges_equals_whole_blocks(store, scene, tmp_path):
    node, histories = scene
    alice = next(iter(histories))
    run_gtx(store.root, "fetch", "--addresses", alice, "--blocks", "3,6:19", env={"ETH_RPC_URL": node.url})
    gtx.fetch(blocks="3,6:19", rpc=node.url, store=tmp_path / "whole")
    expected = [row for row in rows(tmp_path / "whole", "*") if row[0] in histories[alice]]
    assert len(expected) == 40
    assert rows(store, "*") == expected


def test_a_smaller_page_cap_is_heeded(store, scene):
    def alter(call, reply):
        if call["method"].startswith("ots_") and call["params"][2] > 4:
            fail(reply, -32000, "max allowed page size: 4")

    node, histories = scene
    with proxy(node.url, alter=alter) as front:
        gtx.fetch(addresses=list(histories), rpc=front.url, store=store)
    assert hashes(store) == set.union(*histories.values())


@pytest.mark.parametrize("state", ["pruned", "unknown", "kept"])
def test_a_history_that_a_pruned_node_has_shortened_is_not_complete(store, scene, state):
    def prune(call, reply):
        if call["method"].startswith("ots_"):
            reply["result"]["txs"] = [
                each for each in reply["result"]["txs"] if int(each["blockNumber"], 16) > 5
            ]
        elif (
            call["method"] == "eth_getTransactionCount"
            and int(call["params"][1], 16) <= 5
            and state != "kept"
        ):
            fail(reply, -32000, "old data not available due to pruning" if state == "pruned" else "error")

    node, histories = scene
    alice = next(iter(histories))
    with proxy(node.url, alter=prune) as front:
        with pytest.raises(SourceError, match="lacks the oldest transactions"):
            gtx.fetch(addresses=[alice], rpc=front.url, store=store)
        with store.read() as reader:
            assert not address_coverage(reader)[alice].complete
        assert gtx.fetch(addresses=[alice], blocks="7:", rpc=front.url, store=store).new_transactions == 51


def test_a_nonce_that_an_authorization_raised_is_no_sign_of_pruning(store):
    with anvil("--slots-in-an-epoch", 1) as node:
        signer, sponsor = Account.from_key(b"\x01" * 32), node.accounts[0]
        signed = signer.sign_authorization({"chainId": 0, "address": "0x" + "11" * 20, "nonce": 0})
        fields = {"chainId": 0, "nonce": 0, "yParity": signed.y_parity, "r": signed.r, "s": signed.s}
        authorization = {name: hex(value) for name, value in fields.items()} | {"address": "0x" + "11" * 20}
        node.send(sponsor, signer.address, value=10**18, gas=200_000, authorizationList=[authorization])
        node.mine(3)
        node.call("anvil_impersonateAccount", signer.address)
        node.send(signer.address, sponsor, value=1)
        node.mine(4)
        gtx.fetch(addresses=[signer.address], rpc=node.url, store=store)
    assert sorted(rows(store, "nonce")) == [(0,), (1,)]


def test_histories_by_time(store, scene):
    node, histories = scene
    assert gtx.fetch(addresses=list(histories), last="1d", rpc=node.url, store=store).blocks.first == 1


def test_with_no_index_and_no_range_the_choices_are_explained(store, node_url):
    with pytest.raises(InputError, match=r"--blocks.*erigon.*ETHERSCAN_API_KEY"):
        gtx.fetch(addresses=["0x" + "11" * 20], rpc=node_url, store=store)


def test_a_scan_with_a_gap_is_not_whole_until_a_rerun(store, scene):
    def alter(call, reply):
        without_index(call, reply)
        if is_call(call, "eth_getBlockByNumber", 9):
            reply["result"] = None

    node, histories = scene
    alice = next(iter(histories))
    with proxy(node.url, alter=alter) as front:
        with pytest.raises(SourceError, match="Block 9"):
            gtx.fetch(addresses=[alice], blocks=":", rpc=front.url, store=store)
        with store.read() as reader:
            assert not address_coverage(reader)[alice].complete
        front.alter, front.calls = without_index, []
        fetched = gtx.fetch(addresses=[alice], blocks=":", rpc=front.url, store=store)
    assert front.blocks_asked_for() == {9}
    assert hashes(store) == histories[alice]
    with store.read() as reader:
        assert address_coverage(reader)[alice].complete == fetched.blocks


def txlist_rows(recording, address):
    """A recorded block's transactions as Etherscan's documentation describes them."""
    block = recording["block"]
    for transaction, receipt in zip(block["transactions"], recording["receipts"], strict=True):
        if address in (transaction["from"], transaction.get("to")):
            numbers = {name: transaction[name] for name in ("nonce", "transactionIndex", "value", "gas")}
            numbers |= {"blockNumber": block["number"], "timeStamp": block["timestamp"]}
            numbers |= {"gasPrice": receipt["effectiveGasPrice"], "gasUsed": receipt["gasUsed"]}
            yield {
                **{name: int(value, 16) for name, value in numbers.items()},
                **{name: transaction.get(name) or "" for name in ("hash", "from", "to", "input")},
                "contractAddress": receipt.get("contractAddress") or "",
                "isError": int(receipt["status"] == "0x0"),
            }


@pytest.mark.slow
def test_a_scan_of_real_blocks_equals_etherscan(store, shared, node_url, tmp_path):
    router, numbers = "0x7a250d5630b4cf539739df2c5dacb4c659f2488d", range(17686110, 17686133)
    recordings = ((shared / f"data/blocks/ethereum/{number}.json.gz").read_bytes() for number in numbers)
    listed = [
        row for recording in recordings for row in txlist_rows(json.loads(gzip.decompress(recording)), router)
    ]
    with gzip.open(tmp_path / "txlist.csv.gz", "wt", newline="") as file:
        writer = csv.DictWriter(file, listed[0])
        writer.writeheader()
        writer.writerows(listed)
    with replay("replay_etherscan.py", tmp_path / "txlist.csv.gz") as url:
        options = ("--addresses", router, "--blocks", "17686110:17686133", "--etherscan-url", url)
        run_gtx(tmp_path / "etherscan", "fetch", *options, env={"ETHERSCAN_API_KEY": "any"})
    gtx.fetch(addresses=[router], blocks=numbers, rpc=node_url, store=store)
    assert len(rows(store)) == len(listed) > 100
    assert rows(store) == rows(tmp_path / "etherscan")


def test_ens_names(store, scene):
    def resolve_all_to(address):
        reply = encode(["bytes", "address"], [encode(["address"], [address]), address])
        # CODECOPY the 128 bytes after this code, and RETURN them.
        node.call("anvil_setCode", UNIVERSAL_RESOLVER, f"0x6080600a5f3960805ff3{reply.hex()}")

    node, histories = scene
    alice = next(iter(histories))
    with pytest.raises(InputError, match="has no ENS"):
        gtx.fetch(addresses="alice.eth", rpc=node.url, store=store)
    resolve_all_to("0x" + "00" * 20)
    with pytest.raises(InputError, match="has no address"):
        gtx.fetch(addresses="alice.eth", rpc=node.url, store=store)
    resolve_all_to(alice)
    assert gtx.fetch(addresses=f"Alice.eth,{alice}", rpc=node.url, store=store).addresses == 1
    assert hashes(store) == histories[alice]


def test_a_dry_run_of_histories_writes_nothing(store, scene):
    node, histories = scene
    plan = gtx.fetch(addresses=list(histories), rpc=node.url, dry_run=True, store=store)
    assert (plan.to_fetch, plan.blocks.last) == (2, 25)
    assert not store.root.exists()


def test_an_empty_url_never_falls_back_to_the_environment(store, scene, monkeypatch):
    node, histories = scene
    with proxy(node.url) as front:
        monkeypatch.setenv("ETH_RPC_URL", front.url)
        monkeypatch.setenv("GTX_ETHERSCAN_URL", front.url)
        for option in ("rpc", "etherscan_url"):
            with pytest.raises(InputError, match="is empty"):
                gtx.fetch(addresses=list(histories), store=store, **{option: ""})
    assert not front.calls
