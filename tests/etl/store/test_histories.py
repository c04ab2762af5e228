"""A fetch corrects imported rows, in whichever order the two come."""

import pyarrow as pa
import pytest

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.datasets import schema
from gtx.etl.store.coverage import FETCHED, IMPORTED, HistoryRange
from gtx.etl.store.histories import add_histories
from tests.support.chain import transaction

ALICE, BOB = b"a" * 20, b"b" * 20


def sent(block, gas_used=21000, sender=ALICE):
    return transaction(block, from_address=sender, gas_used=gas_used)


def add(store, tag, rows, first, last, complete=True):
    covered = HistoryRange(f"0x{ALICE.hex()}", BlockSet.between(first, last), complete)
    with store.edit() as edit:
        return add_histories(edit, pa.Table.from_pylist(rows, schema("histories")), [covered], tag)


def stored(store):
    return gtx.query("SELECT block_number, gas_used FROM transactions ORDER BY 1", store=store).rows()


@pytest.mark.parametrize("import_first", [True, False])
def test_wrong_and_invented_rows_give_way_to_a_fetch(store, import_first):
    saved = [sent(1), sent(2, gas_used=210), sent(3), sent(4, sender=BOB), sent(50)]
    steps = [(IMPORTED, saved, 0, 60), (FETCHED, [sent(1), sent(2), sent(5)], 0, 9)]
    new = [add(store, *step) for step in (steps if import_first else steps[::-1])]
    assert new == ([5, 1] if import_first else [3, 2])
    assert stored(store) == [(block, 21000) for block in (1, 2, 4, 5, 50)]


def test_rows_that_earlier_pages_confirmed_are_left_alone(store):
    add(store, IMPORTED, [sent(1), sent(7)], 0, 9)
    add(store, FETCHED, [sent(1)], 0, 4, complete=False)
    add(store, FETCHED, [sent(7)], 0, 9)
    assert stored(store) == [(1, 21000), (7, 21000)]
    assert store.manifest().blocks_dropped_at == 0
