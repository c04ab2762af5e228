"""One row per transaction whose trace was read, so that `inner_transfers` holds all that it moved."""

from ._declaration import Column, Dataset, Type

DATASET = Dataset(
    name="traced_transactions",
    kind="traces",
    key=("block_number", "transaction_index"),
    columns={
        "block_number": Column(Type.BIGINT, required=True),
        "transaction_index": Column(Type.INTEGER, required=True),
        "success": Column(Type.BOOLEAN, required=True),  # which receipts do not say before Byzantium
    },
)
