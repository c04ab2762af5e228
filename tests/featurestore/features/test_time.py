"""As-of points, lookbacks, and immutability."""

from datetime import datetime, timedelta
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError, StoreError
from gtx.featurestore.snapshots import build
from gtx.featurestore.snapshots.records import find_snapshot
from tests.featurestore.features.chains import (
    ACCOUNTS,
    ALICE,
    BOB,
    CAROL,
    DAVE,
    GENESIS,
    add_blocks,
    add_history,
    at,
    chains,
    new_store,
)
from tests.featurestore.features.reference import assert_matches, history_of


def add(store, chain, first, last, as_histories):
    if as_histories:
        add_history(store, chain, ACCOUNTS[:3], first, last)
    else:
        add_blocks(store, chain, first, last)


def counts(built):
    return dict(built.snapshot.read().select("address", "tx_count").rows())


@pytest.mark.slow
@settings(max_examples=15)
@given(chains(), st.integers(0, 6), st.sampled_from([None, "10m", "3blocks"]), st.booleans())
def test_a_snapshot_ignores_everything_after_its_as_of_block(chain, as_of, lookback, as_histories):
    with new_store() as early, new_store() as late:
        add(early, chain, 0, as_of, as_histories)
        add(late, chain, 0, 7, as_histories)
        assume(early.manifest().rows("histories") or not as_histories)
        one, other = (
            gtx.build_features(as_of=as_of, lookback=lookback, store=each).snapshot for each in (early, late)
        )
        assert one.read().equals(other.read())
        assert one.name == other.name


@pytest.mark.slow
@settings(max_examples=10)
@given(chains(), st.sampled_from([None, "2blocks"]), st.permutations([5, 6, 7]))
def test_a_snapshot_that_starts_from_another_matches_the_reference(chain, lookback, moments):
    with new_store() as store, patch.object(build, "_MOST_CHANGE", 10):
        add_blocks(store, chain, 0, 7)
        for as_of in moments:
            snapshot = gtx.build_features(as_of=as_of, lookback=lookback, store=store).snapshot
            seen, rows = [tx for tx in chain if tx.block in snapshot.blocks], snapshot.read()
            assert rows["address"].to_list() == sorted({tx.sender for tx in seen})
            for row in rows.iter_rows(named=True):
                assert_matches(row, history_of(row["address"], seen))


def test_no_row_is_kept_from_a_snapshot_whose_blocks_were_replaced(store):
    add_blocks(store, [at(1, ALICE, BOB), at(2, CAROL, BOB)], 1, 20)
    gtx.build_features(store=store)
    add_blocks(store, [at(1, ALICE, BOB), at(2, ALICE, BOB), at(21, DAVE, BOB)], 1, 21)
    assert counts(gtx.build_features(store=store)) == {ALICE: 2, DAVE: 1}


def test_building_again_changes_nothing(small_store):
    def files():
        return {path: path.stat().st_mtime_ns for path in small_store.root.rglob("*/*") if path.is_file()}

    first, before = gtx.build_features(store=small_store), files()
    again = gtx.build_features(store=small_store)
    assert (first.is_new, again.is_new, again.snapshot) == (True, False, first.snapshot)
    assert files() == before


def test_later_blocks_leave_a_snapshot_alone(small_store):
    first = gtx.build_features(store=small_store).snapshot
    content = first.path.read_bytes()
    add_blocks(small_store, [at(150, ALICE, BOB)], 101, 200)
    assert counts(gtx.build_features(store=small_store))[ALICE] == 5
    again = gtx.build_features(as_of=100, store=small_store)
    assert (again.is_new, again.snapshot.name, first.path.read_bytes()) == (False, first.name, content)
    assert find_snapshot(small_store).name == first.name


def test_replaced_blocks_make_a_new_snapshot_only_where_rows_differ(small_store, small_chain):
    first = gtx.build_features(set="paper", store=small_store).snapshot
    add_blocks(small_store, small_chain, 1, 100)
    assert not gtx.build_features(set="paper", store=small_store).is_new

    add_blocks(small_store, [tx._replace(success=True) for tx in small_chain], 1, 100)
    second = gtx.build_features(set="paper", store=small_store).snapshot
    assert second.name != first.name
    assert (first.read()["failure_rate"].max(), second.read()["failure_rate"].max()) == (1 / 3, 0)


def test_a_history_that_a_later_fetch_completes_makes_a_new_snapshot(store, small_chain):
    add_history(store, small_chain[1:], [ALICE], 0, 100)
    assert counts(gtx.build_features(set="paper", store=store)) == {ALICE: 3}
    add_history(store, small_chain, [ALICE], 0, 100)
    assert counts(gtx.build_features(set="paper", store=store)) == {ALICE: 4}


def test_unfinalized_blocks_are_only_in_the_live_view(small_store):
    add_blocks(small_store, [at(101, DAVE, BOB)], 101, 101, finalized=False)
    assert DAVE not in counts(gtx.build_features(store=small_store))
    assert DAVE in gtx.query("SELECT address FROM paper_features", store=small_store)["address"]
    with pytest.raises(InputError, match="after block 100, the last finalized"):
        gtx.build_features(as_of=101, store=small_store)


def test_a_store_with_nothing_finalized_has_no_snapshot(store):
    add_blocks(store, [at(1, ALICE, BOB)], 1, 2, finalized=False)
    with pytest.raises(StoreError, match="finalized"):
        gtx.build_features(store=store)


@pytest.mark.parametrize(
    ("as_of", "lookback", "first", "last"),
    [
        ("2024-01-01 00:12:00", None, 1, 60),
        ("2024-01-01T01:11:59+01:00", None, 1, 59),
        (datetime(2024, 1, 1, 0, 12), "10m", 11, 60),
        ("60", "601 seconds", 10, 60),
        (None, "1m", 96, 100),
        (None, timedelta(minutes=2), 91, 100),
        (60, "41 blocks", 20, 60),
    ],
)
@pytest.mark.parametrize("as_histories", [False, True])
def test_dates_and_lookbacks_choose_blocks(store, small_chain, as_histories, as_of, lookback, first, last):
    add(store, small_chain, 1, 100, as_histories)
    built = gtx.build_features(set="paper", as_of=as_of, lookback=lookback, store=store)
    assert (built.snapshot.blocks, built.snapshot.as_of_block) == (BlockSet.between(first, last), last)
    assert not built.gaps


@pytest.mark.slow
@pytest.mark.parametrize(
    ("as_of", "lookback", "expected"),
    [
        (1000, "2h", 6),  # 200 blocks after its last one are taken as 40 minutes, which leaves 80
        (None, "2h", 2),
        (800, "2h", 8),  # a block of its own, whose time is known
        ("2024-01-01 04:00", "1h", 2),
        ("2024-01-01 04:00", "420blocks", 4),
    ],
)
def test_an_account_is_cut_by_its_own_times_whoever_else_is_stored(as_of, lookback, expected):
    def slow(block, sender):  # a block every 15 seconds, where the chain's usual pace is 12
        return at(block, sender, DAVE)._replace(time=GENESIS + 15 * block)

    chain = [slow(block, ALICE) for block in range(20, 801, 60)] + [slow(999, BOB), slow(1290, BOB)]
    for stored in ([ALICE], [ALICE, BOB]):
        with new_store() as store:
            add_history(store, chain, stored, 0, 1300)
            built = gtx.build_features(set="paper", as_of=as_of, lookback=lookback, store=store)
            asked = pl.DataFrame({"address": [ALICE, stored[-1]], "as_of": str(as_of or 1300)})
            exported = gtx.export_features(asked, set="paper", lookback=lookback, store=store)
            assert counts(built)[ALICE] == exported["tx_count"][0] == expected


def test_scattered_blocks_bring_no_advice_to_fetch_all_between_them(store, caplog):
    for block in (10, 90_000):
        add_blocks(store, [at(block, ALICE, BOB)], block, block)
    gtx.build_features(store=store)
    assert "89,989 blocks are not covered" in caplog.text and "gtx fetch" not in caplog.text


def test_gaps_are_reported_and_not_counted_as_seen(store, small_chain, caplog):
    add_blocks(store, small_chain, 15, 30)
    add_blocks(store, small_chain, 90, 100)
    built = gtx.build_features(lookback="95blocks", store=store)
    assert built.gaps == BlockSet([(6, 14), (31, 89)])
    assert (built.snapshot.span, counts(built)) == (27, {BOB: 1, CAROL: 2})
    assert "gtx fetch --blocks 6:15,31:90" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"as_of": "2023-12-31"}, "covers none of the blocks"),
        ({"as_of": "2024-02-01"}, "lies after block 100"),
        ({"as_of": "03/04/2024"}, "ambiguous"),
        ({"as_of": "-5"}, "not a block number"),
        ({"lookback": "1M"}, "minutes or months"),
        ({"lookback": "7"}, "7200blocks"),
        ({"window": "0m"}, "--window '0m' is not a length of time"),
        ({"window": "10 months"}, "--window"),
        ({"set": "al"}, "Choose paper or full"),
        ({"memory_limit": "4"}, "such as 4GB"),
        ({"memory_limit": "4MB"}, "at least 500MB"),
    ],
)
def test_bad_options_are_explained(small_store, options, message):
    with pytest.raises(InputError, match=message):
        gtx.build_features(store=small_store, **options)


def test_a_short_lookback_in_a_quiet_stretch_of_slow_blocks_gives_zeros(store):
    first = at(0, ALICE, BOB)
    a_day_later = first._replace(block=5760, time=first.time + 86_400)  # a block every 15 seconds
    add_history(store, [first, a_day_later], [ALICE], 0, 6000)
    built = gtx.build_features(as_of="2024-01-01 23:00", lookback="1h", store=store)
    assert built.snapshot.blocks == BlockSet.between(22 * 240 + 1, 23 * 240)
    assert built.snapshot.read()["tx_count"].to_list() == [0]


@pytest.mark.parametrize("as_histories", [False, True])
def test_no_snapshot_is_built_from_a_damaged_file(store, small_chain, as_histories):
    add(store, small_chain, 1, 100, as_histories)
    (path,) = store.root.glob(f"data/{'histories' if as_histories else 'transactions'}/*")
    pl.read_parquet(path).with_columns(pl.col("gas_used") + 1).write_parquet(path)
    with pytest.raises(StoreError, match="is damaged"):
        gtx.build_features(set="paper", store=store)

    gtx.verify(mend=True, store=store)
    add(store, small_chain, 1, 100, as_histories)
    assert gtx.status(store=store).next_steps == ["gtx features build"]
    rows = gtx.build_features(set="paper", store=store).snapshot.read()
    assert rows.filter(address=BOB)["avg_gas"].item() == 24_000


def test_status_asks_for_a_build_until_one_has_seen_the_newest_data(store, small_chain):
    def is_due():
        return gtx.status(store=store).next_steps == ["gtx features build"]

    add_history(store, small_chain, [ALICE], 0, 100)
    gtx.build_features(store=store)
    assert not is_due()
    add_history(store, small_chain, [BOB], 0, 100)
    assert is_due()
    assert not gtx.build_features(addresses=[ALICE], store=store).is_new
    assert not is_due()
