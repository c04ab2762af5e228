import pyarrow as pa
import pyarrow.compute as pc
import pytest

import gtx
from gtx.etl.errors import SourceError
from tests.support import replay_node

BLOCK, CHUNK = 12914944, 12914000


def transfers(store):
    return gtx.query("FROM ether_transfers ORDER BY ALL", store=store).rows()


pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def node_url():
    with replay_node(chain="more") as url:
        yield url


@pytest.fixture(scope="module")
def from_a_node(node_url, tmp_path_factory):
    gtx.fetch(blocks=BLOCK, traces=True, rpc=node_url, store=(store := tmp_path_factory.mktemp("traced")))
    return transfers(store)


def test_traces_are_added_to_stored_blocks_and_equal_a_nodes(archive, store, from_a_node):
    def with_a_reward_and_duplicates(rows):
        reward = rows[:1].to_pylist()[0] | {"action_type": "reward", "transaction_index": 0, "subtraces": 0}
        return pa.concat_tables([pa.Table.from_pylist([reward], rows.schema), rows, rows])

    archive.change("traces", CHUNK, with_a_reward_and_duplicates)
    gtx.fetch(blocks=BLOCK, archive_url=archive.url, store=store)
    assert not archive.bytes_sent("traces") and len(transfers(store)) < len(from_a_node)
    assert gtx.fetch(blocks=BLOCK, archive_url=archive.url, traces=True, store=store).traced_blocks == 1
    assert transfers(store) == from_a_node


@pytest.mark.parametrize(
    "lost", [pc.field("transaction_index") == 1, pc.field("internal_index") == 2], ids=["transaction", "call"]
)
def test_missing_traces_are_reported_and_a_node_supplies_them(archive, store, node_url, from_a_node, lost):
    archive.change("traces", CHUNK, lambda rows: rows.filter(~lost))
    with pytest.raises(SourceError, match=rf"(?s)lacks traces.*no traces: {BLOCK}"):
        gtx.fetch(blocks=BLOCK, archive_url=archive.url, traces=True, store=store)
    gtx.fetch(blocks=BLOCK, archive_url=archive.url, rpc=node_url, traces=True, store=store)
    assert transfers(store) == from_a_node
