"""Match receipts to a block's transactions. The datasets' rules then check what the two hold."""

from binascii import unhexlify
from collections.abc import Sequence

import msgspec
import numpy as np

from ...chains import CHAINS
from ...datasets.logs import BLOOM_BYTES, bloom_of
from ...datasets.transactions import LAST_ETHEREUM_TYPE
from .client import Unanswered
from .replies import Block, Receipt, Transaction

_NOBODY = "0x" + "00" * 20
_BLOOM_TEXT = len('"0x"') + 2 * BLOOM_BYTES
_ETHEREUMS_TYPES = [hex(each) for each in range(LAST_ETHEREUM_TYPE + 1)]
_TOPICS = msgspec.json.Decoder(list[str])


def join(block: Block, receipts: Sequence[Receipt] | Unanswered, chain_id: int) -> Block | Unanswered:
    """The block with a receipt for each of its transactions, or why these are not its receipts."""
    if isinstance(receipts, Unanswered):
        return Unanswered(f"no receipts: {receipts.reason}")
    if {receipt.block_hash for receipt in receipts} - {block.hash}:
        return Unanswered("its receipts belong to another block")
    transactions = block.transactions
    if len(transactions) != len(receipts) or [
        t
        for t, r in zip(transactions, receipts, strict=True)
        if t.hash != r.transaction_hash or t.sender != r.sender or t.to != r.to or t.type != r.type
    ]:
        receipt_of = {receipt.transaction_hash: receipt for receipt in receipts}
        # Polygon's nodes differ on whether they list its state-sync pseudo-transaction, and its receipt.
        transactions = tuple(t for t in transactions if t.hash in receipt_of or t.sender != _NOBODY)
        hashes = {transaction.hash for transaction in transactions}
        if not hashes <= receipt_of.keys():
            return Unanswered("its receipts are null or fewer than its transactions")
        if any(
            receipt.gas_used.strip("0x") for receipt in receipts if receipt.transaction_hash not in hashes
        ):
            return Unanswered("it has more receipts than transactions")
        receipts = [receipt_of[transaction.hash] for transaction in transactions]
        if not all(map(_agree, transactions, receipts, strict=False)):
            return Unanswered("a transaction and its receipt differ in sender, recipient or type")
    block.transactions, block.receipts = transactions, tuple(receipts)
    try:
        return Unanswered(reason) if (reason := _wrong_logs(block, chain_id)) else block
    except ValueError as error:
        return Unanswered(f"its answer is malformed: {error}")


def _agree(transaction: Transaction, receipt: Receipt) -> bool:
    """Older nodes leave some of these out, and a receipt need not name a chain's own type."""
    pairs = [(transaction.sender, receipt.sender), (transaction.to or _NOBODY, receipt.to)]
    if transaction.type in _ETHEREUMS_TYPES and receipt.type in _ETHEREUMS_TYPES:
        pairs.append((transaction.type, receipt.type))
    return all(own.lower() == stated.lower() for own, stated in pairs if stated)


def _wrong_logs(block: Block, chain_id: int) -> str | None:
    """Logs lost from a block's end leave no gap in the indexes, but the blooms still show them."""
    logging = [receipt for receipt in block.receipts if receipt.logs]
    log_count = sum([len(receipt.logs) for receipt in logging])
    if logging and int(logging[-1].logs[-1].log_index, 16) + 1 == log_count:
        last = next(place for place in range(len(block.receipts) - 1, -1, -1) if block.receipts[place].logs)
        doubtful = block.receipts[last:]
    else:  # the indexes may be renumbered, so they vouch for nothing
        doubtful = block.receipts
        if any(len({log.log_index for log in receipt.logs}) < len(receipt.logs) for receipt in logging):
            return "two of its logs have the same index"
    if any(_stated_bloom([receipt]) & ~_bloom([receipt]) for receipt in doubtful):
        return "its receipts lack logs that their blooms show"
    # A node may compute a receipt's bloom from the logs that it has left, but cannot change the header's.
    # On zkSync, though, that one also shows logs that are in no receipt.
    if chain_id in CHAINS or not logging:
        in_header = int(block.logs_bloom or "0x0", 16)
        if in_header & ~_stated_bloom(logging) and in_header & ~_bloom(logging):
            return "its receipts lack logs that its header's bloom shows, as on a pruned node"
    return None


def _bloom(receipts: Sequence[Receipt]) -> int:
    logs = (log for receipt in receipts for log in receipt.logs)
    texts = {text for log in logs for text in (log.address, *_TOPICS.decode(log.topics))}
    return bloom_of(unhexlify(text[2:]) for text in texts)


def _stated_bloom(receipts: Sequence[Receipt]) -> int:
    """The union of their blooms. Some nodes send none."""
    text = b"".join([receipt.logs_bloom for receipt in receipts if len(receipt.logs_bloom) == _BLOOM_TEXT])
    if len(text) == _BLOOM_TEXT:
        return int(text[1:-1], 16)
    digits = np.frombuffer(text, np.uint8).reshape(-1, _BLOOM_TEXT)[:, len('"0x') : -1].tobytes()
    blooms = np.frombuffer(unhexlify(digits), np.uint64).reshape(-1, BLOOM_BYTES // 8)
    return int.from_bytes(np.bitwise_or.reduce(blooms).tobytes())
