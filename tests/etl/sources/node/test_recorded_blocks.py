"""Real blocks of five chains, field by field."""

import json

import pytest

import gtx
from gtx.etl.blockset import BlockSet
from tests.etl.sources.node.recorded import recorded_rows, stored_rows
from tests.support import replay_node, run_gtx


@pytest.mark.slow
def test_every_field_equals_the_json(mainnet_store):
    rows = stored_rows(mainnet_store)
    assert [len(table) for table in rows.values()] == [89, 12_100, 37_772]
    assert rows == recorded_rows()


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        ("--fault-every", 5),
        ("--max-batch", 3),
        ("--without", "eth_getBlockReceipts"),
        ("--without", "eth_getBlockReceipts", "--fault-every", 5, "--max-batch", 30),
    ],
    ids=lambda options: " ".join(map(str, options)),
)
def test_an_awkward_node_gives_the_same_rows(store, recorded_blocks, options):
    with replay_node(*options) as url:
        gtx.fetch(blocks=BlockSet.of(recorded_blocks), rpc=url, store=store)
    assert stored_rows(store) == recorded_rows()


@pytest.mark.parametrize(
    ("chain", "chain_id"), [("optimism", 10), ("polygon", 137), ("base", 8453), ("arbitrum", 42161)]
)
def test_other_chains(store, shared, chain, chain_id):
    expected = recorded_rows(chain)
    blocks = BlockSet.of(row["block_number"] for row in expected["blocks"])
    with replay_node("--chain-id", chain_id, chain=chain) as url:
        gtx.fetch(blocks=blocks, rpc=url, chain=chain, store=store)
    assert stored_rows(store) == expected
    assert store.manifest().chain_id == chain_id


@pytest.mark.slow
def test_a_weighted_limit_needs_no_tuning(store):
    with replay_node("--repeat", 12, "--units", 4000) as url:
        fetched = gtx.fetch(blocks="1:13", rpc=url, store=store)
    assert fetched.new_blocks == 12


@pytest.mark.slow
def test_a_dry_run_estimates_and_writes_nothing(store, node_url, tmp_path):
    arguments = ("fetch", "--blocks", "17686110:17686133", "--rpc", node_url, "--json")
    plan = json.loads(run_gtx(store.root, *arguments, "--dry-run").stdout)
    assert not store.root.exists()
    fetched = json.loads(run_gtx(store.root, *arguments).stdout)
    assert (plan["to_fetch"], plan["estimated_requests"], fetched["new_transactions"]) == (23, 46, 4416)
    assert plan["estimated_transactions"] == pytest.approx(4416, rel=0.3)
    assert plan["estimated_bytes"] == pytest.approx(fetched["new_bytes"], rel=0.5)
    assert "To fetch:     0 blocks" in run_gtx(store.root, *arguments[:-1], "--dry-run").stdout
