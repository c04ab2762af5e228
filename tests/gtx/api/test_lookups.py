import pytest

from gtx.api.lookups import open_lookups
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError
from tests.etl.sources.node.proxy import proxy
from tests.etl.sources.node.recorded import recorded_rows

UNKNOWN = "0x" + "ab" * 32


@pytest.mark.slow
def test_one_hash_costs_five_calls_and_each_further_block_two(store, node_url):
    row = next(row for row in recorded_rows()["transactions"] if row["block_number"] == 17686115)
    known = f"0x{row['transaction_hash'].hex()}"
    with proxy(node_url) as node, open_lookups(store, node.url) as chain:
        assert (chain.span("5:7"), node.calls) == (BlockSet.between(5, 6), [])
        assert chain.blocks_of([known]) == {known: 17686115}
        assert (chain.fetch(BlockSet.of([17686115])), len(node.calls)) == ({}, 5)
        assert (chain.fetch(BlockSet.of([17686115, 17686116])), len(node.calls)) == ({}, 7)
        assert "does not know it" in chain.blocks_of([UNKNOWN])[UNKNOWN]
        assert "no block" in chain.fetch(BlockSet.of([5]))[5]
    assert (len(store.manifest().covered()), store.manifest().requested_blocks()) == (2, BlockSet())


def test_what_needs_a_node_says_so(store):
    with open_lookups(store) as chain:
        assert "--rpc" in chain.blocks_of([UNKNOWN])[UNKNOWN]
        with pytest.raises(InputError, match="--rpc"):
            chain.resolve("vitalik.eth")
