import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gtx
from gtx.api.fetching.histories import look_up_histories
from gtx.etl.blockset import BlockSet
from gtx.etl.sources import history_lookup
from gtx.etl.store import Store
from gtx.etl.store.coverage import Coverage
from tests.etl.sources.etherscan.explorer import ALICE, BOB, refusal, rows_in_blocks, serving


@pytest.fixture
def explorer():
    with serving() as explorer:
        yield explorer


def look_up(explorer, store, *addresses):
    explorer.queries.clear()
    return look_up_histories(store, list(addresses), etherscan_url=explorer.url, rate=5000)


def covered(store, address=ALICE):
    with store.read() as reader:
        return Coverage(reader).blocks_of(address)


def stored_blocks(store):
    return gtx.query("SELECT block_number FROM transactions ORDER BY 1", store=store).to_series().to_list()


def test_a_busy_address_costs_one_page_and_a_rerun_only_newer_blocks(explorer, store):
    explorer.rows, explorer.head = rows_in_blocks([*range(3000), 3500]), 3000
    assert look_up(explorer, store, ALICE) == {}
    assert len(explorer.txlist_queries) == 1
    assert covered(store) == BlockSet.between(2001, 3000)
    look_up(explorer, store, ALICE)
    assert not explorer.txlist_queries
    explorer.head = 4000
    look_up(explorer, store, ALICE)
    assert {query["startblock"] for query in explorer.txlist_queries} <= {"3001", "3500"}
    assert stored_blocks(store) == [*range(2001, 3000), 3500]


@pytest.mark.slow
@settings(max_examples=20)
@given(st.lists(st.integers(0, 12), max_size=40), st.integers(1, 9), st.integers(1, 30))
def test_exactly_the_covered_blocks_are_stored_wherever_pages_end(blocks, cap, enough):
    with serving() as explorer, tempfile.TemporaryDirectory() as root, pytest.MonkeyPatch.context() as patch:
        patch.setattr(history_lookup, "ENOUGH_TRANSACTIONS", enough)
        explorer.rows, explorer.cap = rows_in_blocks(blocks), cap
        look_up(explorer, store := Store(root), ALICE)
        seen = covered(store)
        assert stored_blocks(store) == sorted(block for block in blocks if block in seen)
        assert seen.last == 1000 and len(stored_blocks(store)) >= min(enough, len(blocks))


def test_a_lookup_fills_a_short_history_and_changes_no_default(explorer, store):
    explorer.rows = rows_in_blocks([5, 150, 900])
    gtx.fetch(addresses=[ALICE], blocks="100:200", etherscan_url=explorer.url, rate=5000, store=store)
    before = store.manifest().data_version
    look_up(explorer, store, ALICE, BOB)
    assert (stored_blocks(store), covered(store)) == ([5, 150, 900], BlockSet.between(0, 1000))
    assert store.manifest().data_version == before
    with store.read() as reader:
        default = Coverage(reader).without_lookups
        assert (list(default.histories), default.blocks_of(ALICE)) == ([ALICE], BlockSet.between(100, 199))


def test_a_failing_address_does_not_stop_the_rest(explorer, store):
    explorer.rows = rows_in_blocks([7], BOB)
    explorer.interfere = lambda query: query.get("address") == ALICE and refusal("Error! No such thing")
    failed = look_up(explorer, store, ALICE, BOB)
    assert list(failed) == [ALICE] and "No such thing" in failed[ALICE]
    assert stored_blocks(store) == [7] and not covered(store)


def test_a_spent_quota_is_not_tried_for_every_address(explorer, store):
    explorer.interfere = lambda query: "address" in query and refusal("Max daily rate limit reached")
    addresses = [f"0x{number:040x}" for number in range(200)]
    failed = look_up(explorer, store, *addresses)
    assert sorted(failed) == addresses and all("quota" in reason for reason in failed.values())
    assert len(explorer.txlist_queries) < 50
