"""Get blocks together with receipts that match them, as tables."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import count

from msgspec.structs import replace

from ...datasets import Tables, check_blocks
from ..block_rows import BlockRows
from .client import NULL, MissingMethod, Node, Unanswered
from .receipts import join
from .replies import Block, Item, Quantity, Receipt, Transaction, with_columns
from .tables import FlatBlock, flatten, to_tables

BLOCK, BLOCK_RECEIPTS, RECEIPT = "eth_getBlockByNumber", "eth_getBlockReceipts", "eth_getTransactionReceipt"

Wanted = Callable[[Transaction], bool]

_BLOCK, _RECEIPT = with_columns(Block), with_columns(Receipt, "receipts")
_ATTEMPTS_BEFORE_SINGLE_RECEIPTS = 3


class _Placed(Item):
    block_number: Quantity


def get_blocks(node: Node, numbers: Iterable[int], wanted: Wanted | None = None) -> BlockRows:
    """Ask again for those that are answered wrongly. A block with no `wanted` transaction comes empty."""
    blocks: dict[int, FlatBlock] = {}
    failures, attempts = dict.fromkeys(numbers, ""), count(1)

    def attempt() -> Tables:
        tries_singly = next(attempts) > _ATTEMPTS_BEFORE_SINGLE_RECEIPTS
        for number, block in _ask(node, list(failures), wanted, tries_singly).items():
            if isinstance(block, Unanswered):
                failures[number] = block.reason
            else:
                blocks[number] = block
                del failures[number]
        tables, contradictions = _convert(blocks, node.chain_id)
        for number, contradiction in contradictions.items():
            failures[number] = contradiction
            del blocks[number]
        return tables

    return BlockRows([node.ask_until(attempt, lambda _: not failures)], failures)


def find_transactions(node: Node, hashes: Sequence[str]) -> dict[str, int | str]:
    """Each one's block number, or else why it is not known."""
    found: dict[str, int | str] = {}
    for each, receipt in zip(hashes, node.ask(RECEIPT, [(each,) for each in hashes], _Placed), strict=True):
        if receipt is NULL:
            found[each] = (
                f"{node.host} does not know it: it is pending, too old for its index, or of another chain."
            )
        elif isinstance(receipt, Unanswered):
            found[each] = f"{node.host} gives no receipt for it: {receipt.reason}."
        else:
            found[each] = int(receipt.block_number, 16)
    return found


def _convert(blocks: dict[int, FlatBlock], chain_id: int) -> tuple[Tables, dict[int, str]]:
    """The rows of the sound blocks, and what is wrong with the others."""
    with suppress(ValueError):
        return check_blocks(to_tables([blocks[number] for number in sorted(blocks)]), chain_id)
    malformed = {}
    for number, block in blocks.items():
        try:
            to_tables([block])
        except ValueError as error:
            malformed[number] = f"its answer is malformed: {error}"
    others = [blocks[number] for number in sorted(blocks.keys() - malformed.keys())]
    tables, contradictions = check_blocks(to_tables(others), chain_id)
    return tables, malformed | contradictions


def _ask(
    node: Node, numbers: list[int], wanted: Wanted | None, tries_singly: bool
) -> dict[int, FlatBlock | Unanswered]:
    blocks: dict[int, FlatBlock | Unanswered] = {}
    filled: dict[int, Block] = {}
    for number, block in zip(
        numbers, node.ask(BLOCK, [(hex(n), True) for n in numbers], _BLOCK), strict=True
    ):
        if isinstance(block, Unanswered):
            blocks[number] = Unanswered(f"no block: {block.reason}")
        elif int(block.number, 16) != number:
            blocks[number] = Unanswered("it answers with another block")
        elif not block.transactions:
            blocks[number] = flatten(block)
        elif wanted and not any(map(wanted, block.transactions)):
            blocks[number] = flatten(replace(block, transactions=(), gas_used="0x0"))
        else:
            filled[number] = block
    listed: dict[int, Sequence[Receipt] | Unanswered] = {}
    if BLOCK_RECEIPTS not in node.lacks:
        with suppress(MissingMethod):
            params = [(hex(number),) for number in filled]
            listed = dict(zip(filled, node.ask(BLOCK_RECEIPTS, params, list[_RECEIPT]), strict=True))  # type: ignore[valid-type]
    while filled:  # each block's objects are freed in turn
        number, block = filled.popitem()
        joined = join(
            block, listed.pop(number) if number in listed else _single_receipts(node, block), node.chain_id
        )
        if isinstance(joined, Unanswered) and tries_singly and BLOCK_RECEIPTS not in node.lacks:
            # Some blocks' receipts are too large for one reply, or fail only as a list.
            with suppress(MissingMethod):
                if isinstance(singly := join(block, _single_receipts(node, block), node.chain_id), Block):
                    joined = singly
        blocks[number] = flatten(joined) if isinstance(joined, Block) else joined
    return blocks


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
