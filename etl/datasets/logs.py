"""One row per log of the stored blocks. Imported blocks can lack this table."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ._declaration import Column, Dataset, Exported, Need, Rules, Type
from .transactions import is_system

if TYPE_CHECKING:
    import pyarrow as pa

    from ._rows import Rows

ETHER_LOGGER = b"\xff" * 19 + b"\xfe"  # logs each transfer of ether, from Glamsterdam on (EIP-7708)
BLOOM_BYTES = 256

_SYSTEM_CONTRACT = bytes(18)  # how the addresses begin that log fees on Polygon and zkSync
_MOST_LOGS = 1 << 20  # in a block


def bloom_of(addresses_and_topics: Iterable[bytes]) -> int:
    """Each sets three of 2,048 bits (Yellow Paper, section 4.3.1)."""
    from eth_hash.auto import keccak

    bloom = 0
    for digest in map(keccak, set(addresses_and_topics)):
        for start in (0, 2, 4):
            bloom |= 1 << int.from_bytes(digest[start : start + 2]) % (8 * BLOOM_BYTES)
    return bloom


def _derive(rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    """Some nodes count logs from 0 in each transaction, or from a huge number. Position settles those."""
    import numpy as np

    from ._arrow import floats, integers, places

    block, transaction, index = (
        floats(rows[name]) for name in ("block_number", "transaction_index", "log_index")
    )
    if (index == places(block)).all():
        return {}
    order = np.lexsort([transaction, block])  # stable, so a transaction's logs stay as the source lists them
    block, transaction, index = block[order], transaction[order], index[order]
    in_transaction = places(block, transaction)
    is_huge = ~(index < _MOST_LOGS) & ~((in_transaction > 0) & (np.diff(index, prepend=0) <= 0))
    restarts = ~np.isin(block, block[index != in_transaction])
    settled = np.where(is_huge | restarts, places(block), index).clip(max=_MOST_LOGS)
    return {"log_index": integers(settled[order.argsort()], rows["log_index"].type)}


def _rules(tables: Mapping[str, Rows], _: int) -> Rules:
    import numpy as np

    logs, transactions = tables["logs"], tables["transactions"]
    index, emitter = logs["log_index"], logs["transaction_index"]
    yield index < logs.position, "two of its logs have the same index"
    yield index > logs.position, "its receipts lack logs, going by the gaps in their indexes"
    is_known = (emitter >= 0) & (emitter < transactions.counts[logs.block])
    yield ~is_known, "a log belongs to none of its transactions"
    yield (
        (logs.position > 0) & (np.diff(emitter, prepend=0) < 0),
        "its logs are not in their transactions' order",
    )

    # Transactions of a chain's own types can pay their fees in tokens, and log that.
    failed = (transactions["success"] == 0) & ~is_system(transactions)
    row = np.where(is_known, transactions.first[logs.block] + emitter, -1).astype(int)
    if (of_failed := np.append(failed, False)[row]).any():
        yield of_failed & ~logs.starts_with("address", _SYSTEM_CONTRACT), "a failed transaction has logs"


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
    derive=_derive,
    rules=_rules,
    exported=Exported(
        signs=[{"log_index", "topics"}, {"log_index", "topic0"}],
        needs=dict.fromkeys(("topic0", "topic1", "topic2", "topic3", "data"), Need.COLUMN),
    ),
)
