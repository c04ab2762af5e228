"""Get blocks together with receipts that match them, as tables."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count, takewhile

from ...datasets import Tables
from ..block_rows import BlockRows
from .client import NULL, MissingMethod, Node, Unanswered, ask_until
from .replies import Block, Receipt, Transaction, with_columns
from .tables import to_tables

BLOCK, BLOCK_RECEIPTS, RECEIPT = "eth_getBlockByNumber", "eth_getBlockReceipts", "eth_getTransactionReceipt"

Wanted = Callable[[Transaction], bool]

_BLOCK, _RECEIPT = with_columns(Block), with_columns(Receipt, "receipts")
_NOBODY = "0x" + "00" * 20
_ATTEMPTS_BEFORE_SINGLE_RECEIPTS = 3


def get_blocks(node: Node, numbers: Iterable[int], wanted: Wanted | None = None) -> BlockRows:
    """Ask again for those that are answered wrongly. A block with no `wanted` transaction comes empty."""
    blocks: dict[int, Block] = {}
    failures, attempts = dict.fromkeys(numbers, ""), count(1)

    def attempt() -> Tables:
        tries_singly = next(attempts) > _ATTEMPTS_BEFORE_SINGLE_RECEIPTS
        for number, block in _ask(node, list(failures), wanted, tries_singly).items():
            if isinstance(block, Unanswered):
                failures[number] = block.reason
            else:
                blocks[number] = block
                del failures[number]
        return _convert(blocks, failures)

    return BlockRows([ask_until(attempt, lambda _: not failures)], failures)


def _convert(blocks: dict[int, Block], failures: dict[int, str]) -> Tables:
    """Blocks that cannot be converted are moved to `failures`."""
    with suppress(ValueError):
        return to_tables([blocks[number] for number in sorted(blocks)])
    for number, block in list(blocks.items()):
        try:
            to_tables([block])
        except ValueError as error:
            failures[number] = f"its answer is malformed: {error}"
            del blocks[number]
    return to_tables([blocks[number] for number in sorted(blocks)])


def _ask(
    node: Node, numbers: list[int], wanted: Wanted | None, tries_singly: bool
) -> dict[int, Block | Unanswered]:
    answers = node.ask(BLOCK, [(hex(number), True) for number in numbers], _BLOCK)
    blocks = {number: _checked(block, number) for number, block in zip(numbers, answers, strict=True)}
    filled: dict[int, Block] = {}
    for number, block in blocks.items():
        if isinstance(block, Block) and any(map(wanted or bool, block.transactions)):
            filled[number] = block
        elif isinstance(block, Block):
            block.transactions = ()
    if BLOCK_RECEIPTS not in node.lacks:
        with suppress(MissingMethod):
            lists = node.ask(BLOCK_RECEIPTS, [(hex(number),) for number in filled], list[_RECEIPT])  # type: ignore[valid-type]
            for (number, block), receipts in zip(filled.items(), lists, strict=True):
                blocks[number] = _join(block, receipts)
                if isinstance(blocks[number], Unanswered) and tries_singly:
                    blocks[number] = _joined_singly(node, block) or blocks[number]
            return blocks
    return blocks | {number: _join(block, _single_receipts(node, block)) for number, block in filled.items()}


def _checked(block: Block | Unanswered, number: int) -> Block | Unanswered:
    if isinstance(block, Unanswered):
        return Unanswered(f"no block: {block.reason}")
    if int(block.number, 16) != number:
        return Unanswered("it answers with another block")
    if not block.transactions and not _is_zero(block.gas_used):
        return Unanswered("the block used gas but lists no transactions, as on a pruned node")
    return block


def _joined_singly(node: Node, block: Block) -> Block | None:
    """Some blocks' receipts are too large for one reply, or fail only as a list."""
    with suppress(MissingMethod):
        if isinstance(joined := _join(block, _single_receipts(node, block)), Block):
            return joined
    return None


def _single_receipts(node: Node, block: Block) -> list[Receipt] | Unanswered:
    """Ask again for just those that fail, for as long as each round brings some more."""
    receipts: list[Receipt] = []
    waiting, empty_rounds = [transaction.hash for transaction in block.transactions], 0
    while waiting and empty_rounds < 2:
        answers = dict(zip(waiting, node.ask(RECEIPT, [(each,) for each in waiting], _RECEIPT), strict=True))
        receipts += [answer for answer in answers.values() if isinstance(answer, Receipt)]
        waiting = [each for each, answer in answers.items() if isinstance(answer, Unanswered)]
        if not receipts and answers[waiting[0]] is not NULL:
            return answers[waiting[0]]
        empty_rounds += len(waiting) == len(answers)
    return receipts


def _join(block: Block, receipts: list[Receipt] | Unanswered) -> Block | Unanswered:
    if isinstance(receipts, Unanswered):
        return Unanswered(f"no receipts: {receipts.reason}")
    if any(receipt.block_hash != block.hash for receipt in receipts):
        return Unanswered("its receipts belong to another block")
    if [receipt.transaction_hash for receipt in receipts] != [t.hash for t in block.transactions]:
        receipt_of = {receipt.transaction_hash: receipt for receipt in receipts}
        # Polygon's nodes differ on whether they list its state-sync pseudo-transaction, and its receipt.
        block.transactions = tuple(
            t for t in block.transactions if t.hash in receipt_of or t.sender != _NOBODY
        )
        if any(transaction.hash not in receipt_of for transaction in block.transactions):
            return Unanswered("its receipts are null or fewer than its transactions")
        receipts = [receipt_of.pop(transaction.hash) for transaction in block.transactions]
        if not all(_is_zero(extra.gas_used) for extra in receipt_of.values()):
            return Unanswered("it has more receipts than transactions")
    if _lacks_logs(block, receipts):
        return Unanswered("its receipts lack logs, as on a pruned node")
    block.receipts = tuple(receipts)
    return block


def _lacks_logs(block: Block, receipts: list[Receipt]) -> bool:
    logs = [receipt.logs for receipt in receipts if receipt.logs]
    if not logs:
        return not _is_zero(block.logs_bloom or "")
    # Logs lost from the end leave no hole in the indexes, but their receipts' blooms still show them.
    after_last_log = takewhile(lambda receipt: not receipt.logs, reversed(receipts))
    if any(bytes(receipt.logs_bloom).strip(b'"0xnul') for receipt in after_last_log):
        return True
    with suppress(ValueError):  # a malformed index is reported when it is converted
        return int(logs[-1][-1].log_index, 16) >= sum(map(len, logs))
    return False


def _is_zero(quantity: str) -> bool:
    return not quantity.strip("0x")
