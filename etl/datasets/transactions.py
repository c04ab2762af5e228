"""One row per transaction of the stored blocks, with the fields of its receipt."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._declaration import Column, Dataset, Exported, Need, Type

if TYPE_CHECKING:
    import pyarrow as pa


def _derive(rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    import pyarrow.compute as pc

    from ._arrow import first_bytes

    return {
        # Older receipts do not state the price.
        "gas_price_wei": pc.coalesce(rows["gas_price_wei"], rows["listed_price_wei"]),
        "method_id": first_bytes(rows["input"], 4),
    }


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
    },
    derive=_derive,
    exported=Exported(
        signs=[{"from_address", "nonce"}, {"from_address", "gas_price"}],
        names={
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
        },
        needs={
            **dict.fromkeys(("value_wei", "gas_limit"), Need.VALUES),
            **dict.fromkeys(("nonce", "to_address", "gas_price_wei", "input"), Need.COLUMN),
            "gas_used": Need.NOTHING,  # a file of receipts can supply it
        },
    ),
)
