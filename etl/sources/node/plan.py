"""What a fetch of blocks would cost, estimated from a few of them."""

from ...blockset import BlockSet
from ...datasets import schema, to_parquet
from ...errors import SourceError
from .client import Node
from .staging import Converted
from .whole import BLOCK_RECEIPTS, get_batch

_SAMPLES = 8


def estimate(node: Node, blocks: BlockSet) -> tuple[int, int, int]:
    """Calls to the node, transactions, and bytes on disk."""
    if not blocks:
        return 0, 0, 0
    stretch = -(-len(blocks) // _SAMPLES)
    sample = Converted()
    sample.add(get_batch(node, (piece.first for piece in blocks.chunks(stretch))))
    sampled, tables = sample.take_linked()
    if not sampled:
        number, reason = min(sample.failures.items())
        raise SourceError(
            f"Block {number} from {node.host}: {reason}. Check --blocks, or give another --rpc."
        )
    size = sum(
        len(to_parquet(name, rows)) - len(to_parquet(name, schema(name).empty_table()))
        for name, rows in tables.items()
    )
    scale, transactions = len(blocks) / len(sampled), tables["transactions"]
    receipt_calls = len(
        transactions if BLOCK_RECEIPTS in node.lacks else transactions["block_number"].unique()
    )
    return round(len(blocks) + receipt_calls * scale), round(len(transactions) * scale), round(size * scale)
