import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.datasets import schema
from gtx.etl.errors import InputError, StoreError
from gtx.etl.store import Store
from gtx.etl.store.edit import ChainBreak
from gtx.etl.store.histories import add_histories
from gtx.etl.store.merge import merge_small_parts
from tests.support.chain import add_blocks, transaction


def stored_numbers(store):
    return gtx.query("SELECT block_number FROM transactions ORDER BY 1", store=store).to_series().to_list()


def files_on_disk(store, table="transactions"):
    return list((store.root / "data" / table).iterdir())


def add_history(store, *rows):
    with store.edit() as edit:
        return add_histories(edit, pa.Table.from_pylist(list(rows), schema("histories")), [])


def test_overlapping_writes_store_each_block_once(store):
    add_blocks(store, range(10))
    add_blocks(store, range(4, 6))
    add_blocks(store, range(8, 14))
    assert stored_numbers(store) == list(range(14))
    assert store.manifest().covered() == BlockSet.between(0, 13)


@pytest.mark.parametrize(("forked", "child"), [(range(10, 12), 10), (range(3, 5), 5), (range(7, 8), 7)])
def test_blocks_that_do_not_link_change_nothing(store, forked, child):
    add_blocks(store, range(5, 10))
    with pytest.raises(ChainBreak, match=f"Block ({child}|{child + 1}) does not link"):
        add_blocks(store, forked, fork=1)
    assert stored_numbers(store) == [5, 6, 7, 8, 9]


def test_the_nodes_row_wins_over_a_history(store):
    assert add_history(store, transaction(3, nonce=7), transaction(3, nonce=7), transaction(20, nonce=7)) == 2
    assert add_history(store, transaction(20, nonce=7)) == 0
    add_blocks(store, [3])
    rows = gtx.query("SELECT block_number, nonce FROM transactions ORDER BY 1", store=store).rows()
    assert rows == [(3, 0), (20, 7)]


def test_wide_amounts_are_exact_for_any_parquet_reader(store):
    wei = 10**37 + 1
    add_history(store, transaction(1, value_wei=Decimal(wei)))
    (path,) = files_on_disk(store, "histories")
    assert duckdb.sql(f"SELECT value_wei FROM '{path}'").fetchall() == [(wei,)]


@pytest.mark.slow
def test_a_merge_keeps_an_open_readers_files_until_it_closes(store):
    for number in range(9):
        add_blocks(store, [number])
    reader = gtx.connect(store)
    merge_small_parts(store)
    add_blocks(store, [9])
    assert reader.sql("SELECT count(*) FROM transactions").fetchall() == [(9,)]
    assert len(files_on_disk(store)) == 11
    del reader
    add_blocks(store, [10])
    assert len(files_on_disk(store)) == 3
    assert stored_numbers(store) == list(range(11))


def test_readers_see_each_row_once_while_two_writers_add_and_merge(store):
    def write(numbers):
        for number in numbers:
            add_blocks(store, [number])
            merge_small_parts(store)

    add_blocks(store, [0])
    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(write, range(start, 40, 2)) for start in (1, 2)]
        seen = []
        while not all(writer.done() for writer in writers):
            before, seen = seen, stored_numbers(store)
            assert len(seen) == len(set(seen))
            assert set(before) <= set(seen)
        for writer in writers:
            writer.result()
    assert stored_numbers(store) == list(range(40))


@pytest.mark.slow
def test_a_query_on_one_range_opens_few_files(store):
    for number in range(140):
        add_blocks(store, [number])
    connection = gtx.connect(store)
    for part in store.manifest().parts[1:64]:
        (store.root / part.path("transactions")).write_text("opening this would fail")
    query = "SELECT count(*) FROM transactions WHERE block_number BETWEEN 70 AND 79"
    assert connection.sql(query).fetchall() == [(10,)]


def test_a_store_is_for_one_chain(store):
    with store.edit() as edit:
        edit.claim_chain(1)
    with pytest.raises(StoreError, match="holds ethereum, not base"), store.edit() as edit:
        edit.claim_chain(8453)


def test_a_moved_store_opens_under_any_name(store, tmp_path):
    add_blocks(store, [1, 2])
    moved = shutil.move(store.root, tmp_path / 'it\'s "mine" [1] *?=x')
    assert stored_numbers(Store(moved)) == [1, 2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest: manifest | {"format": 3}, "Upgrade gtx"),
        (lambda manifest: {"name": "a web app"}, "not a gtx manifest"),
        (lambda manifest: manifest | {"retired": [{"paths": ["../x"], "born": 0, "until": 1}]}, "outside"),
        (lambda manifest: manifest | {"parts": [manifest["parts"][0] | {"name": "../../x"}]}, "outside"),
    ],
)
def test_a_foreign_manifest_is_refused(store, change, cause):
    add_blocks(store, [1])
    store.manifest_path.write_text(json.dumps(change(json.loads(store.manifest_path.read_text()))))
    with pytest.raises(StoreError, match=cause):
        store.read()


@pytest.mark.parametrize("url", ["s3://bucket/x", "https://key@example.org/x", Path("gs://bucket/x")])
def test_a_url_is_not_taken_for_a_folder(url):
    with pytest.raises(InputError, match="not a URL") as raised:
        Store(url)
    assert "key@" not in str(raised.value)


def test_looked_up_blocks_are_in_the_views_but_not_requested_until_asked_for(store):
    add_blocks(store, [1, 2])
    before = store.manifest().data_version
    for number in range(2, 12):
        add_blocks(Store(store.for_lookups()), [number + 20])
    merge_small_parts(store)
    assert stored_numbers(store) == [1, 2, *range(22, 32)]
    assert (list(store.manifest().requested_blocks()), store.manifest().data_version) == ([1, 2], before)

    store.for_lookups().request(BlockSet.between(0, 99))
    store.request(BlockSet.between(20, 23))
    add_blocks(store, [30])
    add_blocks(store.for_lookups(), [2])
    assert list(store.manifest().requested_blocks()) == [1, 2, 22, 23, 30]
    assert store.manifest().data_version > before


def test_a_lost_manifest_is_not_taken_for_an_empty_store(store):
    add_blocks(store, [1])
    add_blocks(store, [2])
    store.manifest_path.unlink()
    with pytest.raises(StoreError, match="is missing"):
        add_blocks(store, [3])
