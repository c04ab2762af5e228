"""A node's blocks and receipts as the store's tables."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...datasets import schema
from .columns import (
    binary,
    first_bytes,
    fixed_binary,
    numbers,
    optional_binary,
    quantities,
    ragged_binary,
)
from .replies import Receipt, Transaction, WholeBlock

Tables = dict[str, pa.Table]

_HASH, _ADDRESS, _METHOD_ID = 32, 20, 4
_WEI = pa.decimal128(38, 0)
_MICROSECONDS = 1_000_000


def block_tables(whole: Sequence[WholeBlock]) -> Tables:
    blocks = [each.block for each in whole]
    transactions = [transaction for block in blocks for transaction in block.transactions]
    receipts = [receipt for each in whole for receipt in each.receipts]
    block_numbers = np.array([int(block.number, 16) for block in blocks], np.int64)
    seconds = np.array([int(block.timestamp, 16) for block in blocks], np.int64)
    counts = np.array([len(block.transactions) for block in blocks], np.int64)
    headers = _table(
        "blocks",
        block_number=numbers(block_numbers, pa.int64()),
        block_hash=fixed_binary([block.hash for block in blocks], _HASH),
        parent_hash=fixed_binary([block.parent_hash for block in blocks], _HASH),
        block_time=numbers(seconds * _MICROSECONDS, pa.timestamp("us")),
        fee_recipient=optional_binary([block.miner for block in blocks], _ADDRESS),
        gas_used=quantities([block.gas_used for block in blocks], pa.int64()),
        gas_limit=quantities([block.gas_limit for block in blocks], pa.int64()),
        base_fee_wei=quantities([block.base_fee_per_gas for block in blocks], _WEI),
        transaction_count=numbers(counts, pa.int32()),
    )
    joined = transaction_table(transactions, receipts, block_numbers.repeat(counts), seconds.repeat(counts))
    return {"blocks": headers, "transactions": joined, "logs": _log_table(receipts, joined)}


def transaction_table(
    transactions: Sequence[Transaction],
    receipts: Sequence[Receipt],
    block_numbers: NDArray[np.int64],
    seconds: NDArray[np.int64],
) -> pa.Table:
    calldata = binary([t.input for t in transactions])
    prices = [r.effective_gas_price or t.gas_price for t, r in zip(transactions, receipts, strict=True)]
    return _table(
        "transactions",
        block_number=numbers(block_numbers, pa.int64()),
        block_time=numbers(seconds * _MICROSECONDS, pa.timestamp("us")),
        transaction_index=quantities([t.transaction_index for t in transactions], pa.int32()),
        transaction_hash=fixed_binary([t.hash for t in transactions], _HASH),
        nonce=quantities([t.nonce for t in transactions], pa.int64()),
        from_address=fixed_binary([t.sender for t in transactions], _ADDRESS),
        to_address=optional_binary([t.to for t in transactions], _ADDRESS),
        contract_address=optional_binary([r.contract_address for r in receipts], _ADDRESS),
        value_wei=quantities([t.value for t in transactions], _WEI),
        gas_limit=quantities([t.gas for t in transactions], pa.int64()),
        gas_used=quantities([r.gas_used for r in receipts], pa.int64()),
        gas_price_wei=quantities(prices, _WEI),
        success=quantities([r.status for r in receipts], pa.int8()).cast(pa.bool_()),
        method_id=first_bytes(calldata, _METHOD_ID),
        input=calldata,
        transaction_type=quantities([t.type for t in transactions], pa.int32()),
        max_fee_per_gas_wei=quantities([t.max_fee_per_gas for t in transactions], _WEI),
        max_priority_fee_per_gas_wei=quantities([t.max_priority_fee_per_gas for t in transactions], _WEI),
        l1_fee_wei=quantities([r.l1_fee for r in receipts], _WEI),
    )


def _log_table(receipts: Sequence[Receipt], transactions: pa.Table) -> pa.Table:
    logs = [log for receipt in receipts for log in receipt.logs]
    counts = np.array([len(receipt.logs) for receipt in receipts], np.int64)
    emitters = numbers(np.arange(len(receipts)).repeat(counts), pa.int32())
    topics = ragged_binary([log.topics for log in logs], _HASH, positions=4)
    return _table(
        "logs",
        block_number=transactions["block_number"].take(emitters),
        transaction_index=transactions["transaction_index"].take(emitters),
        log_index=quantities([log.log_index for log in logs], pa.int32()),
        address=fixed_binary([log.address for log in logs], _ADDRESS),
        **{f"topic{position}": topic for position, topic in enumerate(topics)},
        data=binary([log.data for log in logs]),
    )


def _table(name: str, **columns: pa.Array) -> pa.Table:
    return pa.Table.from_arrays([columns[column] for column in schema(name).names], schema=schema(name))
