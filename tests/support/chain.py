"""Tiny made-up blocks, for tests of the store itself."""

import pyarrow as pa

from gtx.etl.blockset import BlockSet
from gtx.etl.datasets import schema
from gtx.etl.store.manifest import BLOCKS


def block_hash(number, fork=0):
    return bytes([fork]) + number.to_bytes(31, signed=True)


def transaction(number, **fields):
    return {"block_number": number, "transaction_index": 0, "transaction_hash": number.to_bytes(32)} | fields


def add_blocks(store, numbers, fork=0):
    """Store blocks that hold one transaction each. Blocks link only to others of the same fork."""
    headers = [
        {"block_number": n, "block_hash": block_hash(n, fork), "parent_hash": block_hash(n - 1, fork)}
        for n in numbers
    ]
    tables = {
        "blocks": pa.Table.from_pylist(headers, schema("blocks")),
        "transactions": pa.Table.from_pylist(
            [transaction(n, nonce=fork) for n in numbers], schema("transactions")
        ),
        "logs": schema("logs").empty_table(),
    }
    part = store.stage(BLOCKS, "node", BlockSet.of(numbers), tables)
    with store.edit() as edit:
        edit.add_blocks(part)
