"""Turn simulated arrays into the store's tables."""

from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gtx.etl.datasets.inner_transfers import Call
from gtx.etl.datasets.transactions import created_address
from gtx.etl.sources.trace_store import Traces
from gtx.simulation.choice import Array
from gtx.simulation.population import BUILDERS, Population
from gtx.simulation.schedule import Schedule, count_within_runs
from gtx.simulation.transactions import Details

_FIRST_SECOND = 1_700_000_000
_BLOCK_SECONDS = 12
_BLOCKS_PER_DAY = 7200
_GAS_LIMIT = 30_000_000


def base_fees_wei(blocks: range, rng: np.random.Generator) -> Array:
    daily_swing = 0.4 * np.sin(2 * np.pi * np.array(blocks) / _BLOCKS_PER_DAY)
    fees: Array = np.floor(20e9 * np.exp(daily_swing + rng.normal(0, 0.05, len(blocks))))
    return fees


def blocks_table(
    population: Population,
    blocks: range,
    base_fee: Array,
    builder: Array,
    schedule: Schedule,
    details: Details,
) -> pa.Table:
    numbers, offset = np.array(blocks), schedule.block - blocks.start
    hashes = [
        blake2b(f"{population.scenario.seed}:{number}".encode(), digest_size=32).digest()
        for number in range(blocks.start - 1, blocks.stop)
    ]
    gas_used = np.bincount(offset, details.gas_used, len(blocks)).astype(np.int64)
    return pa.table(
        {
            "block_number": numbers,
            "block_hash": hashes[1:],
            "parent_hash": hashes[:-1],
            "block_time": _times(numbers),
            "fee_recipient": _binary(population.addresses[population.builders[builder]]),
            "gas_used": gas_used,
            "gas_limit": np.maximum(gas_used, _GAS_LIMIT),
            "base_fee_wei": _wei(base_fee),
            "extra_data": [f"{BUILDERS[each]} (simulated)".encode() for each in builder],
            "transaction_count": np.bincount(offset, minlength=len(blocks)),
        }
    )


def transactions_table(
    population: Population,
    schedule: Schedule,
    details: Details,
    rng: np.random.Generator,
    nonce: Array,
    base_fee: Array,
) -> pa.Table:
    count, creates = len(nonce), details.recipient < 0
    tip, calldata = np.floor(base_fee * details.tip_share), population.scenario.logs
    method_id = _binary(details.method.astype(">u4"), details.method == 0)
    created = np.zeros(count, "V20")
    for row in np.flatnonzero(creates):
        created[row] = created_address(bytes(population.addresses[schedule.sender[row]]), int(nonce[row]))
    return pa.table(
        {
            "block_number": schedule.block,
            "block_time": _times(schedule.block),
            "transaction_index": count_within_runs(schedule.block),
            "transaction_hash": _binary(rng.bit_generator.random_raw(4 * count).view("V32")),
            "nonce": nonce,
            "from_address": _binary(population.addresses[schedule.sender]),
            "to_address": _binary(population.addresses[details.recipient], creates),
            "contract_address": _binary(created, ~creates),
            "value_wei": _wei(details.value_wei),
            "gas_limit": details.gas_limit,
            "gas_used": details.gas_used,
            "gas_price_wei": _wei(base_fee + tip),
            "success": details.success,
            "method_id": method_id,
            "input": pc.fill_null(method_id, b"") if calldata else pa.nulls(count),
            "transaction_type": np.full(count, 2, np.int32),
            "max_fee_per_gas_wei": _wei(2 * base_fee + tip) if calldata else pa.nulls(count),
            "max_priority_fee_per_gas_wei": _wei(tip) if calldata else pa.nulls(count),
            "l1_fee_wei": pa.nulls(count),
        }
    )


def tokens_table(population: Population) -> pa.Table:
    """All but the dollar, which gtx knows already."""
    tokens = population.addresses[population.tokens.numbers[1:]]
    symbols = [f"SIM{number + 1}" for number in range(len(tokens))]
    return pa.table(
        {"token": _binary(tokens), "symbol": symbols, "decimals": np.full(len(tokens), 18, np.int32)}
    )


def bot_traces(
    population: Population, schedule: Schedule, details: Details, payments_wei: Array, builder: Array
) -> Traces:
    """The calls of bots to their own contracts. The only ether that moves inside them is the builder's."""
    position, traces = count_within_runs(schedule.block), {}
    for row in np.flatnonzero(np.isin(details.recipient, population.bot_contracts)):
        accounts = [schedule.sender[row], details.recipient[row], population.builders[builder[row]]]
        sender, contract, payee = population.addresses[accounts].tolist()
        traces[int(schedule.block[row]), int(position[row])] = [
            Call((), "call", sender, contract, int(details.value_wei[row]), not details.success[row]),
            Call((0,), "call", contract, payee, int(payments_wei[row]), False),
        ]
    return traces


def _times(block: Array) -> Array:
    return np.asarray((_FIRST_SECOND + _BLOCK_SECONDS * block) * 10**6, "datetime64[us]")


def _binary(values: Array, missing: Array | None = None) -> pa.Array:
    valid = None if missing is None else pa.py_buffer(np.packbits(~missing, bitorder="little"))
    buffers = [valid, pa.py_buffer(values.view(np.uint8))]
    return pa.Array.from_buffers(pa.binary(values.itemsize), len(values), buffers).cast(pa.binary())


def _wei(amounts: Array) -> pa.Array:
    """Turn floats that hold non-negative integers into 128-bit decimals, much faster than a cast does."""
    high = np.floor(amounts / 2.0**64)
    words = np.stack([amounts - high * 2.0**64, high], axis=1).astype(np.uint64)
    return pa.Array.from_buffers(pa.decimal128(38, 0), len(amounts), [None, pa.py_buffer(words)])
