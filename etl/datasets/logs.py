"""One row per log of the stored blocks. Imported blocks can lack this table."""

from ._declaration import Column, Dataset, Exported, Need, Type

DATASET = Dataset(
    name="logs",
    kind="blocks",
    key=("block_number", "log_index"),
    columns={
        "block_number": Column(Type.BIGINT, node="block.number", required=True),
        "transaction_index": Column(Type.INTEGER, node="transaction.transactionIndex", required=True),
        "log_index": Column(Type.INTEGER, node="receipt.logs.logIndex", required=True),
        "address": Column(Type.ADDRESS, node="receipt.logs.address", required=True),
        "topic0": Column(Type.HASH, node="receipt.logs.topics[0]"),
        "topic1": Column(Type.HASH, node="receipt.logs.topics[1]"),
        "topic2": Column(Type.HASH, node="receipt.logs.topics[2]"),
        "topic3": Column(Type.HASH, node="receipt.logs.topics[3]"),
        "data": Column(Type.BYTES, node="receipt.logs.data"),
    },
    exported=Exported(
        signs=[{"log_index", "topics"}, {"log_index", "topic0"}],
        needs=dict.fromkeys(("topic0", "topic1", "topic2", "topic3", "data"), Need.COLUMN),
    ),
)
