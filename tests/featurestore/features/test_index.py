"""The activity index makes reading quick, and never changes a result."""

import errno
import gc
import shutil
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from filelock import FileLock
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.store.merge import merge_small_parts
from gtx.featurestore.db import workspace
from gtx.featurestore.features import engine, index, segments
from gtx.featurestore.features.definitions import define
from tests.featurestore.features.chains import (
    ACCOUNTS,
    ALICE,
    BOB,
    DAVE,
    add_blocks,
    add_history,
    at,
    chains,
    compute_features,
    new_store,
)
from tests.featurestore.features.reference import assert_matches, history_of

COUNT_ALICE = f"SELECT tx_count FROM paper_features WHERE address = '{ALICE.upper()}'"


@pytest.fixture(autouse=True, scope="module")
def tiny_segments():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "FEWEST_ROWS", 1)
        patch.setattr(index, "MOST_ROWS", 20)
        yield


def segments_of(store):
    return {path.name for path in store.root.glob("index/*/")}


def counts(store, **options):
    shutil.rmtree(store.root / "features", ignore_errors=True)
    return dict(
        gtx.build_features(set="paper", store=store, **options).snapshot.read()["address", "tx_count"].rows()
    )


@pytest.mark.slow
@settings(max_examples=12)
@given(chains(), st.lists(st.tuples(st.integers(0, 7), st.integers(0, 3), st.booleans()), max_size=4))
def test_any_sequence_of_fetches_and_refetches_matches_the_reference(chain, fetches):
    with new_store() as store:
        add_history(store, chain, ACCOUNTS, 0, 7)
        index.update_index(store)
        for number, (first, length, updates) in enumerate(fetches, start=1):
            last = min(7, first + length)
            chain = [tx._replace(gas=tx.gas + number) if first <= tx.block <= last else tx for tx in chain]
            add_blocks(store, chain, first, last)
            if updates:
                index.update_index(store)
        live = gtx.query("FROM paper_features", store=store)
        seen = store.manifest().covered() or BlockSet.between(0, 7)
        for row in live.iter_rows(named=True):
            assert_matches(row, history_of(row["address"], [tx for tx in chain if tx.block in seen]))
        for row in compute_features(store, define(), BlockSet.between(0, 7), ACCOUNTS).iter_rows(named=True):
            assert_matches(row, history_of(row["address"], chain))


def test_new_blocks_extend_it_and_a_reorganisation_replaces_only_its_own_segment(small_store):
    counts(small_store)
    (first,) = segments_of(small_store)
    add_blocks(small_store, [at(105, DAVE, BOB)], 101, 110)
    assert counts(small_store)[DAVE] == 2  # with what it received long before it first sent
    extended = segments_of(small_store)
    add_blocks(small_store, [at(105, ALICE, BOB)], 105, 110)
    assert gtx.query(COUNT_ALICE, store=small_store).item() == 5
    gc.collect()  # ends the earlier readers' holds on the index
    assert DAVE not in counts(small_store)
    assert extended & segments_of(small_store) == {first}


@pytest.mark.slow
def test_segments_stay_few_as_blocks_trickle_in_and_are_merged(store):
    for block in range(12):
        add_blocks(store, [at(block, ALICE, BOB)], block, block)
        merge_small_parts(store)
        index.update_index(store)
        assert 1 <= len(segments_of(store)) <= 3
    assert counts(store) == {ALICE: 12}


def test_one_account_is_read_from_the_index_alone(small_store):
    index.update_index(small_store)
    with small_store.read() as reader:
        assert "/data/" not in index.indexed_activity(reader, None)
    plan = gtx.connect(small_store).execute(f"EXPLAIN (FORMAT json) {COUNT_ALICE}").fetchall()[0][1]
    assert plan.count(f"(address = '{ALICE}')") == 2, "the filter reaches both scans of the addresses"


@pytest.mark.parametrize("name", ["segment.json", "addresses.parquet", "activity.parquet"])
@pytest.mark.parametrize("is_lost", [False, True])
def test_a_damaged_or_unfinished_segment_is_passed_over_and_rebuilt(small_store, name, is_lost):
    expected = counts(small_store)
    (path,) = small_store.root.glob(f"index/*/{name}")
    intact = path.read_bytes()
    path.unlink()
    if not is_lost:
        path.write_bytes(intact[:30] + bytes([intact[30] ^ 1]) + intact[31:])
    assert gtx.connect(small_store).execute(COUNT_ALICE).fetchall() == [(4,)]
    assert counts(small_store) == expected
    assert path.read_bytes() == intact


def test_an_open_connection_keeps_its_segments(small_store):
    index.update_index(small_store)
    old, connection = segments_of(small_store), gtx.connect(small_store)
    add_blocks(small_store, [at(5, ALICE, BOB)], 1, 100)
    assert counts(small_store) == {ALICE: 1}
    assert connection.execute(COUNT_ALICE).fetchall() == [(4,)]
    del connection
    gc.collect()
    add_blocks(small_store, [at(105, ALICE, BOB)], 101, 110)
    index.update_index(small_store)
    assert not old & segments_of(small_store)


def test_builds_at_the_same_time_share_one_index(small_store):
    def build(minutes):
        return gtx.build_features(set="paper", window=f"{minutes}m", store=small_store).snapshot.read()

    with ThreadPoolExecutor(4) as pool:
        assert [rows["tx_count"].to_list() for rows in pool.map(build, range(1, 5))] == [[4, 3, 2]] * 4
    assert len(segments_of(small_store)) == 1


def test_a_store_that_cannot_be_written_to_needs_no_index(small_store, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(segments, "write_segment", refuse)
    rows = compute_features(small_store, define(), BlockSet.between(1, 100), [ALICE])
    assert (rows["tx_count"].item(), segments_of(small_store)) == (4, set())


def test_transactions_of_gives_an_accounts_rows_once_from_blocks_and_histories(store, small_chain):
    chain = [*small_chain, at(96, ALICE, ALICE), at(97, BOB, None, created=ALICE), at(97, BOB, DAVE, index=1)]
    add_history(store, chain, [ALICE], 0, 100)
    add_blocks(store, chain, 50, 100)
    involved = (
        f"FROM transactions WHERE '{ALICE}' IN (from_address, to_address, contract_address) ORDER BY ALL"
    )
    expected = gtx.query(involved, store=store)
    assert expected.height == 6 and not segments_of(store)
    assert gtx.query("FROM transactions_of(?) ORDER BY ALL", [ALICE.upper()], store=store).equals(expected)
    assert len(segments_of(store)) == 2, "a query that reads the index brings it up to date"


def test_a_transaction_is_found_by_its_hash_in_any_letter_case(store, small_chain):
    add_history(store, small_chain, [ALICE], 0, 100)
    add_blocks(store, small_chain, 50, 100)
    rows = gtx.query("FROM transactions ORDER BY block_number", store=store)
    find = "FROM transaction_with_hash(?)"
    for row in (rows.head(1), rows.tail(1)):  # of a history, and of a whole block
        assert gtx.query(find, [row["transaction_hash"].item().upper()], store=store).equals(row)
    assert gtx.query(find, ["0xnothing"], store=store).is_empty()


def test_addresses_that_share_a_hash_stay_apart(small_store, monkeypatch):
    open_database = workspace.open_database
    monkeypatch.setattr(
        workspace, "open_database", lambda: open_database().execute("CREATE MACRO hash(x) AS 1")
    )
    assert list(counts(small_store).values()) == [4, 3, 2] and segments_of(small_store)


def test_a_query_does_not_wait_for_another_update(small_store):
    with FileLock(small_store.root / "index.lock"):
        assert gtx.query(COUNT_ALICE, store=small_store).item() == 4
    assert not segments_of(small_store)


@pytest.mark.slow
def test_a_cluster_builds_the_same_index_and_snapshot(store, copy_of, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(engine, "BATCH_TRANSACTIONS", 30)
    for block in range(3):
        transactions = [at(block, ACCOUNTS[i % 5], ACCOUNTS[i % 3], i, gas=i * i) for i in range(25)]
        add_blocks(store, transactions, block, block)
    shared = copy_of(store)
    expected = gtx.build_features(store=store).snapshot.read()
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        built = gtx.build_features(scheduler=cluster.scheduler_address, store=shared)
        tasks = sum(worker.state.executed_count for worker in cluster.workers.values())
    assert built.snapshot.read().equals(expected)
    assert tasks >= 3 + 3, "the workers wrote the segments and the batches"
    assert len(segments_of(shared)) == 3 and segments_of(shared) == segments_of(store)
    for path in store.root.glob("index/*/*.parquet"):
        theirs = pl.read_parquet(shared.root / path.relative_to(store.root))
        assert_frame_equal(theirs, pl.read_parquet(path), check_row_order=False)
