"""One row per block."""

from ._declaration import Column, Dataset, Exported, Type

DATASET = Dataset(
    name="blocks",
    kind="blocks",
    key=("block_number",),
    columns={
        "block_number": Column(Type.BIGINT, node="block.number", required=True),
        "block_hash": Column(Type.HASH, node="block.hash", required=True),
        "parent_hash": Column(Type.HASH, node="block.parentHash"),
        "block_time": Column(Type.TIME, node="block.timestamp", required=True),
        "fee_recipient": Column(Type.ADDRESS, node="block.miner"),
        "gas_used": Column(Type.BIGINT, node="block.gasUsed", required=True),
        "gas_limit": Column(Type.BIGINT, node="block.gasLimit"),
        "base_fee_wei": Column(Type.WEI, node="block.baseFeePerGas"),
        "transaction_count": Column(Type.INTEGER, node="block.transactionCount"),
        "logs_bloom": Column(Type.BYTES, stored=False),
    },
    exported=Exported(
        signs=[{"number", "hash"}, {"block_hash", "author"}, {"block_hash", "timestamp", "gas_used"}],
        names={
            "block_number": ("number",),
            "block_hash": ("hash",),
            "block_time": ("timestamp",),
            "fee_recipient": ("miner", "author"),
            "base_fee_wei": ("base_fee_per_gas",),
        },
    ),
)
