"""Which accounts get a row, and over which blocks."""

import pytest

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError, StoreError
from gtx.etl.store.coverage import LOOKED_UP
from gtx.featurestore.checks.accounts import latest_callers
from gtx.featurestore.features.compute import Stretch, compute_stretches, latest_stretches
from gtx.featurestore.features.definitions import define
from tests.featurestore.features.chains import (
    ALICE,
    BOB,
    CAROL,
    DAVE,
    ERIN,
    add_blocks,
    add_history,
    at,
    compute_features,
)


def counts(rows):
    return rows.select("address", "tx_count").rows()


def test_whole_blocks_give_their_senders_even_beside_histories(store, small_chain):
    add_history(store, small_chain, [ALICE, DAVE], 0, 100)
    add_blocks(store, small_chain, 15, 70)
    snapshot = gtx.build_features(store=store).snapshot
    assert (snapshot.blocks, counts(snapshot.read())) == (BlockSet.between(15, 70), [(ALICE, 1), (BOB, 2)])

    listed = gtx.build_features(addresses=[ALICE.upper(), DAVE], store=store).snapshot
    assert (listed.blocks, counts(listed.read())) == (BlockSet.between(0, 100), [(ALICE, 4), (DAVE, 1)])


def test_histories_give_their_owners_and_no_counterparty(store, small_chain, caplog):
    add_history(store, small_chain, [ALICE, ERIN], 0, 100)
    rows = gtx.build_features(store=store).snapshot.read()
    assert counts(rows) == [(ALICE, 4), (ERIN, 0)]
    assert set(rows.drop("address").row(1)) == {0}
    assert "1 account has no transaction" in caplog.text
    with pytest.raises(InputError, match=f"gtx fetch --addresses {BOB}"):
        gtx.show_features(BOB, store=store)

    gtx.build_features(as_of=5, store=store)
    assert "No account has a transaction in blocks 0–5" in caplog.text


def test_histories_fetched_a_little_apart_are_seen_over_the_blocks_that_all_cover(store, small_chain):
    add_history(store, small_chain, [ALICE], 0, 97)
    add_history(store, small_chain, [BOB, CAROL], 0, 100)
    snapshot = gtx.build_features(store=store).snapshot
    assert (snapshot.blocks, snapshot.accounts) == (BlockSet.between(0, 97), 3)


@pytest.mark.parametrize("addresses", [None, [ALICE, BOB]])
@pytest.mark.parametrize(("first", "last"), [(15, 70), (0, 30), (90, 110), (150, 160)])
def test_a_history_over_a_short_range_is_left_out_and_named(
    store, small_chain, caplog, addresses, first, last
):
    add_history(store, small_chain, [ALICE], 0, 100)
    add_history(store, small_chain, [BOB], first, last)
    built = gtx.build_features(addresses=addresses, store=store)
    assert (built.snapshot.blocks, counts(built.snapshot.read())) == (BlockSet.between(0, 100), [(ALICE, 4)])
    assert built.too_short == [BOB]
    assert f"1 history lacks many of blocks 0–100, over which the others are seen: {BOB}" in caplog.text
    assert counts(gtx.query("FROM paper_features", store=store)) == [(ALICE, 4)]


def test_a_short_history_counts_where_it_is_typical_or_has_the_blocks_asked_for(store, small_chain):
    add_history(store, small_chain, [ALICE], 0, 100)
    add_history(store, small_chain, [BOB], 15, 70)
    narrow = gtx.build_features(as_of=70, lookback="56blocks", store=store).snapshot
    assert counts(narrow.read()) == [(ALICE, 1), (BOB, 2)]
    add_history(store, small_chain, [CAROL], 15, 70)
    assert counts(gtx.build_features(store=store).snapshot.read()) == [(ALICE, 1), (BOB, 2), (CAROL, 1)]


@pytest.mark.parametrize("as_histories", [False, True])
@pytest.mark.parametrize("options", [{}, {"as_of": "2024-01-01 00:11", "lookback": "50blocks"}])
def test_what_was_only_looked_up_changes_no_default_snapshot(store, small_chain, as_histories, options):
    if as_histories:
        add_history(store, small_chain, [ALICE, BOB], 0, 70)
    else:
        add_blocks(store, small_chain, 1, 70)
    before = gtx.build_features(store=store, **options).snapshot
    live = counts(gtx.query("FROM paper_features ORDER BY address", store=store))

    add_blocks(store.for_lookups(), small_chain, 60, 60)
    add_blocks(store.for_lookups(), small_chain, 90, 100)
    add_history(store, small_chain, [ALICE, CAROL], 0, 100, tag=LOOKED_UP)
    again = gtx.build_features(store=store, **options)
    assert (again.is_new, again.snapshot.name) == (False, before.name)
    assert counts(gtx.query("FROM paper_features ORDER BY address", store=store)) == live


def test_a_cut_off_history_is_named_and_gets_no_row(store, small_chain, caplog):
    add_history(store, small_chain, [BOB], 0, 15, whole=False)
    with pytest.raises(StoreError, match=f"cut off: {BOB}"):
        gtx.build_features(store=store)
    add_history(store, small_chain, [ALICE], 0, 100)
    built = gtx.build_features(store=store)
    assert (built.cut_off, counts(built.snapshot.read())) == ([BOB], [(ALICE, 4)])
    assert f"1 history is cut off: {BOB}. Run the same `gtx fetch" in caplog.text
    assert latest_stretches(store, [BOB], 10) == []


def test_what_the_store_lacks_is_refused(store, small_chain):
    with pytest.raises(StoreError, match="holds no transactions"):
        gtx.build_features(store=store)
    assert not store.root.exists()
    add_history(store, small_chain, [ALICE], 0, 50)
    with pytest.raises(StoreError, match=f"no history of 1 address: {BOB}"):
        gtx.build_features(addresses=[ALICE, BOB], store=store)
    with pytest.raises(StoreError, match="does not cover blocks 51–60"):
        compute_features(store, define(), BlockSet.between(0, 60), [ALICE])


def test_views_of_an_empty_store_have_columns_and_no_rows(store):
    assert gtx.query("FROM paper_features", store=store).shape == (0, 14)
    assert gtx.query("FROM features", store=store).columns == ["address", *define().names]


def test_a_recent_stretch_ends_at_the_last_activity(small_store):
    assert latest_stretches(small_store, [BOB, ERIN, DAVE], 41) == [
        Stretch(BOB, BlockSet.between(20, 60)),
        Stretch(DAVE, BlockSet.between(1, 41)),  # it goes on past block 10, to be as long
    ]


def test_hundreds_of_scattered_stretches(store):
    add_blocks(store, [at(block, ALICE, BOB) for block in range(1000)], 0, 999)
    stretches = [
        Stretch(ALICE, BlockSet.of(range(first, first + first % 3 + 1))) for first in range(0, 995, 5)
    ]
    stretches.append(Stretch(BOB, BlockSet.of([0, 3, 998])))
    rows = compute_stretches(store, define("paper"), stretches)
    assert rows["tx_count"].to_list() == [len(stretch.blocks) for stretch in stretches]


def test_each_stretch_sees_its_own_blocks(small_store):
    stretches = [
        Stretch(CAROL, BlockSet.between(1, 100)),
        Stretch(ALICE, BlockSet([(1, 15), (90, 100)])),
        Stretch(ALICE, BlockSet.between(11, 60)),
        Stretch(ALICE, BlockSet()),
    ]
    rows = compute_stretches(small_store, define(), stretches)
    assert counts(rows) == [(CAROL, 2), (ALICE, 3), (ALICE, 1), (ALICE, 0)]
    for position, (address, blocks) in enumerate(stretches):
        assert rows[position].equals(compute_features(small_store, define(), blocks, [address]))


def test_a_contracts_callers_do_not_depend_on_who_else_is_asked_about(store):
    calls = [at(block, caller, DAVE, method="0x00000001") for block, caller in ((10, ALICE), (90, BOB))]
    add_blocks(store, [*calls, at(95, DAVE, ERIN)], 1, 100)
    early, other = Stretch(DAVE, BlockSet.between(1, 50)), Stretch(CAROL, BlockSet.between(51, 100))
    assert latest_callers(store, [early]).rows() == [(DAVE, ALICE, 1)]
    assert latest_callers(store, [early, other]).rows() == [(DAVE, ALICE, 1)]
    assert latest_callers(store, [Stretch(DAVE, BlockSet.between(1, 100))]).is_empty()
