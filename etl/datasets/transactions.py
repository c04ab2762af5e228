"""One row per transaction of the stored blocks, with the fields of its receipt."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..chains import CHAINS
from ._declaration import Column, Dataset, Exported, Need, Rules, Type

if TYPE_CHECKING:
    import pyarrow as pa

    from ._rows import Mask, Rows

LAST_ETHEREUM_TYPE = 4


def is_system(transactions: Rows) -> Mask:
    """Deposits, state syncs and the like, which a chain makes itself and charges in its own way."""
    is_foreign: Mask = transactions["transaction_type"] > LAST_ETHEREUM_TYPE
    return is_foreign | transactions.starts_with("from_address", bytes(20))


def created_address(sender: bytes, nonce: int) -> bytes:
    """The end of the hash of the RLP list [sender, nonce]. Importing web3 for it would take a second."""
    from eth_hash.auto import keccak

    digits = nonce.to_bytes((nonce.bit_length() + 7) // 8)
    items = b"\x94" + sender + (digits if 0 < nonce < 0x80 else bytes([0x80 + len(digits)]) + digits)
    return keccak(bytes([0xC0 + len(items)]) + items)[-20:]


def _created_addresses(rows: pa.Table) -> pa.Array:
    """Null where a transaction has a recipient."""
    from ._arrow import binaries, floats

    created = {}
    for row in floats(rows["to_address"].is_null()).nonzero()[0].tolist():
        sender, nonce = rows["from_address"][row].as_py(), rows["nonce"][row].as_py()
        if sender and nonce is not None:
            created[row] = created_address(sender, nonce)
    return binaries(created, len(rows))


def _derive(rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    import pyarrow.compute as pc

    from ._arrow import first_bytes

    return {
        # Older receipts do not state the price.
        "gas_price_wei": pc.coalesce(rows["gas_price_wei"], rows["listed_price_wei"]),
        "contract_address": pc.coalesce(rows["contract_address"], _created_addresses(rows)),
        "method_id": first_bytes(rows["input"], 4),
    }


def _rules(tables: Mapping[str, Rows], chain_id: int) -> Rules:
    import numpy as np
    import pyarrow.compute as pc

    from ._arrow import floats
    from ._rows import differ

    rows = tables["transactions"]
    yield rows.repeats("transaction_hash"), "it has one transaction twice"
    yield rows["transaction_index"] != rows.position, "its transactions' indexes have a gap or a repeat"

    is_ordinary, gas, stated_total = ~is_system(rows), rows["gas_used"], rows["cumulative_gas_used"]
    yield is_ordinary & (gas == 0), "a transaction used no gas"
    has_status = ~rows.is_null("success")
    yield is_ordinary & ~has_status & (rows.total(has_status)[rows.block] > 0), "a receipt lacks its status"
    # zkSync states 0 for every total.
    misses_total = (stated_total > 0) & differ(stated_total, rows.running_total(gas))
    yield is_ordinary & misses_total, "a receipt's gas used is not the step in its cumulative gas"

    kind, price, cap = rows["transaction_type"], rows["gas_price_wei"], rows["max_fee_per_gas_wei"]
    base_fee = tables["blocks"]["base_fee_wei"][rows.block]
    is_underpriced = is_ordinary & (kind >= 0) & (price < base_fee)
    if chain_id not in CHAINS or not CHAINS[chain_id].has_ethereums_fees:
        # Such a chain may carry some transactions for nothing.
        yield is_underpriced & ((price > 0) | (cap > 0)), "a gas price is below the base fee"
        return
    yield is_underpriced, "a gas price is below the base fee"
    by_caps = np.minimum(cap, base_fee + rows["max_priority_fee_per_gas_wei"])  # EIP-1559
    offered = np.where(kind >= 2, by_caps, rows["listed_price_wei"])
    yield is_ordinary & differ(price, offered), "a gas price is not what its transaction offers"
    yield (
        is_ordinary & (gas > rows["gas_limit"]) & (rows["gas_limit"] > 0),
        "a transaction used more gas than its limit",
    )
    is_other = floats(pc.not_equal(rows.table["contract_address"], _created_addresses(rows.table))) == 1
    # Some nodes write the zero address where nothing is created.
    is_named = ~rows.is_null("contract_address") & ~rows.starts_with("contract_address", bytes(20))
    yield (
        is_ordinary & is_named & ~rows.is_null("to_address"),
        "a transaction with a recipient creates a contract",
    )
    yield (
        is_ordinary & is_named & is_other,
        "a created contract's address does not follow from its sender and nonce",
    )


DATASET = Dataset(
    name="transactions",
    kind="blocks",
    key=("block_number", "transaction_index"),
    columns={
        "block_number": Column(Type.BIGINT, node="block.number", required=True),
        "block_time": Column(Type.TIME, node="block.timestamp"),
        "transaction_index": Column(Type.INTEGER, node="transaction.transactionIndex", required=True),
        "transaction_hash": Column(Type.HASH, node="transaction.hash", required=True),
        "nonce": Column(Type.BIGINT, node="transaction.nonce"),
        "from_address": Column(Type.ADDRESS, node="transaction.from", required=True),
        "to_address": Column(Type.ADDRESS, node="transaction.to"),
        "contract_address": Column(Type.ADDRESS, node="receipt.contractAddress"),
        "value_wei": Column(Type.WEI, node="transaction.value"),
        "gas_limit": Column(Type.BIGINT, node="transaction.gas"),
        "gas_used": Column(Type.BIGINT, node="receipt.gasUsed", required=True),
        "gas_price_wei": Column(Type.WEI, node="receipt.effectiveGasPrice"),
        "success": Column(Type.BOOLEAN, node="receipt.status"),
        # The first four bytes of `input`, or null where it is shorter: features never read calldata.
        "method_id": Column(Type.BYTES),
        "input": Column(Type.BYTES, node="transaction.input"),
        "transaction_type": Column(Type.INTEGER, node="transaction.type"),
        "max_fee_per_gas_wei": Column(Type.WEI, node="transaction.maxFeePerGas"),
        "max_priority_fee_per_gas_wei": Column(Type.WEI, node="transaction.maxPriorityFeePerGas"),
        "l1_fee_wei": Column(Type.WEI, node="receipt.l1Fee"),
        "listed_price_wei": Column(Type.WEI, node="transaction.gasPrice", stored=False),
        "cumulative_gas_used": Column(Type.BIGINT, node="receipt.cumulativeGasUsed", stored=False),
    },
    derive=_derive,
    rules=_rules,
    exported=Exported(
        signs=[{"from_address", "nonce"}, {"from_address", "gas_price"}],
        names={
            "block_time": ("timestamp", "block_timestamp"),
            "transaction_hash": ("hash",),
            "contract_address": ("receipt_contract_address",),
            "value_wei": ("value_string", "value_str", "value_binary", "value"),
            "gas_limit": ("gas",),
            "gas_used": ("receipt_gas_used",),
            "gas_price_wei": ("receipt_effective_gas_price", "gas_price"),
            "success": ("receipt_status",),
            "max_fee_per_gas_wei": ("max_fee_per_gas",),
            "max_priority_fee_per_gas_wei": ("max_priority_fee_per_gas",),
            "l1_fee_wei": ("receipt_l1_fee",),
            "listed_price_wei": ("gas_price",),
            "cumulative_gas_used": ("receipt_cumulative_gas_used",),
        },
        needs={
            **dict.fromkeys(("value_wei", "gas_limit"), Need.VALUES),
            **dict.fromkeys(("nonce", "to_address", "gas_price_wei", "input"), Need.COLUMN),
            "gas_used": Need.NOTHING,  # a file of receipts can supply it
        },
    ),
)
