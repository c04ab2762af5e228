"""Small chains, written straight into a store."""

import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from gtx.etl.blockset import BlockSet
from gtx.etl.datasets import schema
from gtx.etl.store import Store
from gtx.etl.store.coverage import FETCHED, HistoryRange
from gtx.etl.store.histories import add_histories
from gtx.etl.store.manifest import BLOCKS
from gtx.featurestore.features.compute import Stretch, compute_stretches
from tests.featurestore.features.reference import Tx

ALICE, BOB, CAROL, DAVE, ERIN = ACCOUNTS = [f"0x{letter * 40}" for letter in "abcde"]
GENESIS = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp())


def at(block, sender, to, index=0, **fields):
    """A transaction on a chain with a block every 12 seconds from the start of 2024."""
    return Tx(block, index, GENESIS + 12 * block, sender, to, **fields)


def add_blocks(store, transactions, first, last, *, finalized=True):
    inside = [tx for tx in transactions if first <= tx.block <= last]
    times = {tx.block: tx.time for tx in inside}
    headers = [
        {"block_number": number, "block_time": _time(times.get(number, GENESIS + 12 * number))}
        for number in range(first, last + 1)
    ]
    tables = {"blocks": pa.Table.from_pylist(headers, schema("blocks")), "transactions": _rows(inside)}
    part = store.stage(BLOCKS, "test", BlockSet.between(first, last), tables)
    with store.edit() as edit:
        edit.claim_chain(1)
        edit.add_blocks(part)
        edit.finalize(last if finalized else -1)


def add_history(store, transactions, addresses, first, last, *, whole=True, tag=FETCHED):
    inside = [
        tx
        for tx in transactions
        if first <= tx.block <= last and {tx.sender, tx.to, tx.created} & set(addresses)
    ]
    with store.edit() as edit:
        edit.claim_chain(1)
        add_histories(
            edit,
            _rows(inside),
            [HistoryRange(each, BlockSet.between(first, last), whole) for each in addresses],
            tag,
        )
        edit.finalize(last)


def compute_features(store, definition, blocks, addresses):
    return compute_stretches(store, definition, [Stretch(address, blocks) for address in addresses])


def assert_close(one, other):
    """Equal but for rounding."""
    assert_frame_equal(one, other, rel_tol=1e-11, abs_tol=1e-12)


@contextmanager
def new_store():
    """For property tests, which cannot share a fixture between examples."""
    with tempfile.TemporaryDirectory() as folder:
        yield Store(Path(folder) / "store")


@st.composite
def chains(draw, blocks=8):
    """Transactions in blocks 0 to `blocks - 1`, each with at least one, and with times on windows' edges."""
    transactions, time = [], GENESIS
    account = st.sampled_from(ACCOUNTS)
    for block in range(blocks):
        time, index = time + draw(st.sampled_from([12, 0, 1, 299, 300, 599, 600, 601, 5000])), -1
        for _ in range(draw(st.integers(1, 6))):
            index += draw(st.sampled_from([1, 2, 11, 12]))
            creates = draw(st.integers(0, 9)) == 9
            recipient = draw(account)
            transactions.append(
                Tx(
                    *(block, index, time, draw(account), None if creates else recipient),
                    gas=draw(st.sampled_from([21_000, 21_001, 0]) | st.integers(21_000, 10**11)),
                    value=draw(st.sampled_from([0, 1, 10**12]) | st.integers(0, 10**28)),
                    success=draw(st.sampled_from([True, False, None])),
                    created=recipient if creates else None,
                    price=draw(st.sampled_from([0, 10**9, 3 * 10**11])),
                    method=draw(st.sampled_from([None, "0x00000001", "0x00000002"])),
                )
            )
    return transactions


def _time(seconds):
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)


def _rows(transactions):
    def raw(text):
        return text and bytes.fromhex(text[2:])

    rows = [
        {
            "block_number": tx.block,
            "block_time": _time(tx.time),
            "transaction_index": tx.index,
            "transaction_hash": (tx.block << 32 | tx.index).to_bytes(32),
            "from_address": raw(tx.sender),
            "to_address": raw(tx.to),
            "contract_address": raw(tx.created),
            "value_wei": Decimal(tx.value),
            "gas_limit": tx.gas_limit,
            "gas_used": tx.gas,
            "gas_price_wei": Decimal(tx.price),
            "success": tx.success,
            "method_id": raw(tx.method),
        }
        for tx in transactions
    ]
    return pa.Table.from_pylist(rows, schema("transactions"))
