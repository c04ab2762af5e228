"""Get blocks together with receipts that match them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, takewhile

from tenacity import retry_if_result

from ...runtime.progress import Advance
from .client import NULL, MissingMethod, Node, Unanswered, asking_again
from .replies import Block, Receipt, Transaction, WholeBlock

BLOCK, BLOCK_RECEIPTS, RECEIPT = "eth_getBlockByNumber", "eth_getBlockReceipts", "eth_getTransactionReceipt"

Wanted = Callable[[Transaction], bool]

_NOBODY = "0x" + "00" * 20
_ATTEMPTS_BEFORE_SINGLE_RECEIPTS = 3


@dataclass
class Batch:
    whole: dict[int, WholeBlock] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)


def get_batch(
    node: Node, numbers: Iterable[int], advance: Advance = lambda _: None, wanted: Wanted | None = None
) -> Batch:
    """Fetch blocks, asking again for those answered wrongly. One with nothing `wanted` comes empty."""
    batch = Batch(failures=dict.fromkeys(numbers, ""))
    attempts = count(1)

    def attempt() -> bool:
        tries_singly = next(attempts) > _ATTEMPTS_BEFORE_SINGLE_RECEIPTS
        blocks = _blocks(node, batch.failures)
        for block in blocks.values():
            if wanted and not any(map(wanted, block.transactions)):
                block.transactions, block.logs_bloom = [], None
        for number, joined in _with_receipts(node, blocks, tries_singly):
            if isinstance(joined, Unanswered):
                batch.failures[number] = joined.reason
            else:
                batch.whole[number] = joined
                del batch.failures[number]
                advance(1)
        return bool(batch.failures)

    asking_again(retry_if_result(bool))(attempt)
    advance(len(batch.failures))
    return batch


def _blocks(node: Node, failures: dict[int, str]) -> dict[int, Block]:
    blocks = {}
    answers = node.ask(BLOCK, [(hex(number), True) for number in failures], Block)
    for number, block in zip(failures, answers, strict=True):
        if isinstance(block, Unanswered):
            failures[number] = f"no block: {block.reason}"
        elif not _is(block.number, number):
            failures[number] = "it answers with another block"
        elif not block.transactions and not _is(block.gas_used, 0):
            failures[number] = "the block used gas but lists no transactions, as on a pruned node"
        else:
            blocks[number] = block
    return blocks


def _with_receipts(
    node: Node, blocks: dict[int, Block], tries_singly: bool
) -> Iterator[tuple[int, WholeBlock | Unanswered]]:
    left = dict(blocks)
    if BLOCK_RECEIPTS not in node.lacks:
        filled = [number for number, block in blocks.items() if block.transactions]
        with suppress(MissingMethod):
            for index, receipts in node.as_answered(
                BLOCK_RECEIPTS, [(hex(n),) for n in filled], list[Receipt]
            ):
                joined = _join(block := left.pop(filled[index]), receipts)
                if isinstance(joined, Unanswered) and tries_singly:
                    joined = _joined_singly(node, block) or joined
                yield filled[index], joined
    for number, block in left.items():
        yield number, _join(block, _single_receipts(node, block))


def _joined_singly(node: Node, block: Block) -> WholeBlock | None:
    """Some blocks' receipts are too large for one reply, or fail only as a list."""
    with suppress(MissingMethod):
        if isinstance(joined := _join(block, _single_receipts(node, block)), WholeBlock):
            return joined
    return None


def _single_receipts(node: Node, block: Block) -> list[Receipt] | Unanswered:
    """Ask again for just those that fail, for as long as each round brings some more."""
    receipts: list[Receipt] = []
    waiting, empty_rounds = block.transactions, 0
    while waiting and empty_rounds < 2:
        answers = node.ask(RECEIPT, [(transaction.hash,) for transaction in waiting], Receipt)
        receipts += [answer for answer in answers if isinstance(answer, Receipt)]
        refused = [
            (t, answer) for t, answer in zip(waiting, answers, strict=True) if isinstance(answer, Unanswered)
        ]
        if len(refused) == len(block.transactions) and refused[0][1] is not NULL:
            return refused[0][1]
        empty_rounds += len(refused) == len(waiting)
        waiting = [transaction for transaction, _ in refused]
    return receipts


def _join(block: Block, receipts: list[Receipt] | Unanswered) -> WholeBlock | Unanswered:
    if isinstance(receipts, Unanswered):
        return Unanswered(f"no receipts: {receipts.reason}")
    if any(receipt.block_hash != block.hash for receipt in receipts):
        return Unanswered("its receipts belong to another block")
    if [receipt.transaction_hash for receipt in receipts] != [t.hash for t in block.transactions]:
        receipt_of = {receipt.transaction_hash: receipt for receipt in receipts}
        # Polygon's nodes differ on whether they list its state-sync pseudo-transaction, and its receipt.
        block.transactions = [t for t in block.transactions if t.hash in receipt_of or t.sender != _NOBODY]
        if any(transaction.hash not in receipt_of for transaction in block.transactions):
            return Unanswered("its receipts are null or fewer than its transactions")
        receipts = [receipt_of.pop(transaction.hash) for transaction in block.transactions]
        if not all(_is(extra.gas_used, 0) for extra in receipt_of.values()):
            return Unanswered("it has more receipts than transactions")
    if _lacks_logs(block, receipts):
        return Unanswered("its receipts lack logs, as on a pruned node")
    return WholeBlock(block, receipts)


def _lacks_logs(block: Block, receipts: list[Receipt]) -> bool:
    logs = [receipt.logs for receipt in receipts if receipt.logs]
    if not logs:
        return bool((block.logs_bloom or "").strip("0x"))
    # Logs lost from the end leave no hole in the indexes, but their receipts' blooms still show them.
    after_last_log = takewhile(lambda receipt: not receipt.logs, reversed(receipts))
    if any(bytes(receipt.logs_bloom).strip(b'"0xnul') for receipt in after_last_log):
        return True
    with suppress(ValueError):  # a malformed index is reported when it is converted
        return int(logs[-1][-1].log_index, 16) >= sum(map(len, logs))
    return False


def _is(quantity: str, value: int) -> bool:
    return quantity.lower().lstrip("0x") == hex(value).lstrip("0x")
