"""Account histories from a node's Otterscan index, as erigon and anvil keep."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from ...errors import SourceError
from ..history_fetch import AddressError, Page
from .client import HistoryUnavailable, MissingMethod, Node, Unanswered
from .finality import Tip
from .replies import Block, Item, Quantity, Receipt, Transaction, with_columns
from .tables import flatten, to_tables

_SEARCH = "ots_searchTransactionsAfter"
_BLOCK = with_columns(Block)  # one stands in for each transaction's own
_PAGE_ROWS = 25  # erigon's default cap


class _PlacedTransaction(Transaction, kw_only=True):
    block_number: Quantity
    block_hash: str


class _TimedReceipt(Receipt, kw_only=True):
    timestamp: int | Quantity


class _Found(Item):
    txs: list[with_columns(_PlacedTransaction, "transactions")] | None  # type: ignore[valid-type]
    receipts: list[with_columns(_TimedReceipt, "receipts")] | None  # type: ignore[valid-type]
    first_page: bool  # the one with the newest transactions
    last_page: bool = False


class SearchSource:
    threads = 8

    def __init__(self, node: Node, tip: Tip, page_rows: int) -> None:
        self.node, self.chain_id, self.page_rows = node, tip.chain_id, page_rows

    @classmethod
    def if_offered(cls, node: Node, tip: Tip) -> SearchSource | None:
        """Tries the search itself: reth has the other `ots_` methods without it."""
        try:
            node.call(_SEARCH, "0x" + "00" * 20, tip.head, _PAGE_ROWS, kind=_Found)
        except SourceError as error:
            cap = re.search(r"max allowed page size: (\d+)", str(error))
            return cls(node, tip, int(cap[1])) if cap else None
        return cls(node, tip, _PAGE_ROWS)

    def pages(self, address: str, first: int, last: int) -> Iterator[Page]:
        after, is_proven = max(0, first - 1), False  # block 0 has no transactions
        while True:
            found = self.node.call(_SEARCH, address, after, self.page_rows, kind=_Found)
            rows = self._joined(found, address)
            newest = max((int(transaction.block_number, 16) for transaction, _ in rows), default=after)
            if not found.first_page and newest <= after:
                raise AddressError(f"{self.node.host} makes no headway in the history of {address}.")
            through = last if found.first_page else min(newest, last)
            own = [row for row in rows if address in parties(*row)]
            own = [row for row in own if after < int(row[0].block_number, 16) <= through]
            sent = [each for each, _ in own if each.sender.lower() == address]
            is_proven |= any((receipt.contract_address or "").lower() == address for _, receipt in own)
            if not is_proven and (sent or through == last or after <= first):
                self._require_unpruned(address, max(0, first - 1), sent, through)
                is_proven = bool(sent)
            yield Page(own, through)
            if (after := through) == last:
                return

    def pages_backwards(self, address: str, first: int, last: int) -> Iterator[Page]:
        lowest_nonce = 0
        while first <= last:
            found = self.node.call(
                "ots_searchTransactionsBefore", address, last + 1, self.page_rows, kind=_Found
            )
            rows = self._joined(found, address)
            oldest = min((int(transaction.block_number, 16) for transaction, _ in rows), default=last + 1)
            if not found.last_page and oldest > last:
                raise AddressError(f"{self.node.host} makes no headway in the history of {address}.")
            sent = [int(each.nonce, 16) for each, _ in rows if each.sender.lower() == address]
            lowest_nonce = min(sent, default=lowest_nonce)
            # A pruned node calls the end of its index the last page. The nonces show that there was more.
            through = first if found.last_page and not lowest_nonce else max(oldest, first)
            own = [row for row in rows if address in parties(*row)]
            yield Page([row for row in own if through <= int(row[0].block_number, 16) <= last], through)
            last = -1 if found.last_page else through - 1

    def _require_unpruned(self, address: str, after: int, sent: list[Any], through: int) -> None:
        """A pruned erigon leaves out the oldest transactions without a word. It has lost that state too."""

        def nonce_after(block: int) -> int | None:
            with suppress(MissingMethod):
                [nonce] = self.node.ask("eth_getTransactionCount", [(address, hex(block))], Quantity)
                return None if isinstance(nonce, Unanswered) else int(nonce, 16)
            return None

        lacking = f"{self.node.host} lacks the oldest transactions of {address}, so it is probably pruned."
        try:
            start = nonce_after(after)
            start = 0 if after == 0 else start
            nonce = min(int(each.nonce or "0", 16) for each in sent) if sent else nonce_after(through)
            if start is None or nonce is None or nonce <= start:
                return
            # An EIP-7702 authorization or a contract's creation also raises a nonce, with nothing sent.
            blocks = range(after + 1, min((int(each.block_number, 16) for each in sent), default=through) + 1)
            place = bisect_left(blocks, True, key=lambda block: nonce_after(block) != start)
            if place < len(blocks) and nonce_after(blocks[place]) is not None:
                block = self.node.call("eth_getBlockByNumber", hex(blocks[place]), True, kind=Block)
                listed = {each.hash for each in sent}
                if all(each.sender.lower() != address or each.hash in listed for each in block.transactions):
                    return
        except HistoryUnavailable:
            pass
        raise AddressError(f"{lacking} Use an archive node or Etherscan, or give newer --blocks.")

    def _joined(self, found: _Found, address: str) -> list[tuple[Any, _TimedReceipt]]:
        receipt_of = {(each.transaction_hash, each.block_hash): each for each in found.receipts or []}
        try:
            return [(each, receipt_of[each.hash, each.block_hash]) for each in found.txs or []]
        except KeyError:
            raise AddressError(f"{self.node.host} lacks receipts for transactions of {address}.") from None

    def to_transactions(self, rows: list[Any]) -> pa.Table:
        blocks = [
            _BLOCK(
                number=t.block_number,
                hash=t.block_hash,
                parent_hash=t.block_hash,
                timestamp=hex(int(str(receipt.timestamp), 0)),
                gas_used="0x0",
                transactions=(t,),
                receipts=(receipt,),
            )
            for t, receipt in rows
        ]
        try:
            return to_tables(list(map(flatten, blocks)))["transactions"]
        except ValueError as error:
            raise SourceError(f"{self.node.host} sent a malformed transaction: {error}.") from None


def parties(transaction: Transaction, receipt: Receipt) -> set[str]:
    """Whose `txlist` holds a transaction. The search also finds accounts that only an inner call reaches."""
    return {
        party.lower() for party in (transaction.sender, transaction.to, receipt.contract_address) if party
    }
