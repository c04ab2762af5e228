"""One row per block."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ._declaration import Column, Dataset, Exported, Rules, Type
from .logs import ETHER_LOGGER

if TYPE_CHECKING:
    from ._rows import Mask, Rows

_FIRST_GLAMSTERDAM_MICROSECONDS = 1_791_294_816e6  # on Sepolia; no chain had the fork earlier


def _rules(tables: Mapping[str, Rows], _: int) -> Rules:
    from ._rows import differ

    blocks, transactions = tables["blocks"], tables["transactions"]
    count, gas = blocks["transaction_count"], transactions.total(transactions["gas_used"])
    yield (
        (blocks["gas_used"] > 0) & (transactions.counts == 0),
        "the block used gas but lists no transactions, as on a pruned node",
    )
    yield abs(count - transactions.counts) > 0, "its header counts other transactions than it has"
    yield (blocks["block_time"] == 0) & (blocks["block_number"] > 0), "its time is 0"
    gas_differs = differ(blocks["gas_used"], gas)
    if gas_differs.any():
        yield (
            gas_differs & ~_may_follow_glamsterdam(tables),
            "its header's gas used is not the sum of its transactions'",
        )


def _may_follow_glamsterdam(tables: Mapping[str, Rows]) -> Mask:
    """From that fork on, a header's gas used is not its receipts' sum (EIP-7778, EIP-8037)."""
    blocks, logs = tables["blocks"], tables.get("logs")
    # Stored and exported headers do not show the fork. Where they count their transactions, that must do.
    may = (blocks["block_time"] >= _FIRST_GLAMSTERDAM_MICROSECONDS) & ~blocks.is_null("transaction_count")
    if logs:
        may |= logs.total(logs.starts_with("address", ETHER_LOGGER)).cumsum() > 0
    is_stated: Mask = blocks["follows_glamsterdam"] == 1
    return is_stated | (blocks.is_null("follows_glamsterdam") & may)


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
        "extra_data": Column(Type.BYTES, node="block.extraData"),
        "logs_bloom": Column(Type.BYTES, stored=False),
        "follows_glamsterdam": Column(Type.BOOLEAN, node="block.followsGlamsterdam", stored=False),
    },
    rules=_rules,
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
