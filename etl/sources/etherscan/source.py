"""Page through an account's `txlist` without losing the rows at a page's end."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec
import polars as pl
import pyarrow as pa

from ...chains import CHAINS, MAINNET
from ...errors import SourceError
from ..history_fetch import AddressError, Page
from .client import MOST_CONNECTIONS, Client, QueryTimeout, Refused
from .txlist import TxlistRow, to_transactions

PAGE_ROWS = 1000
WINDOW_ROWS = 10_000  # page × offset may not pass this
_FINALITY_SECONDS = 20 * 60


class EtherscanSource:
    def __init__(self, client: Client) -> None:
        self.client, self.chain_id = client, client.chain_id
        # Enough calls in flight to use the whole rate when each takes two seconds.
        self.threads = math.ceil(min(MOST_CONNECTIONS, 2 * client.throttle.rate + 1))
        # A service cuts a page at its cap without saying so. The cap is at least the longest page seen,
        # so only a page shorter than that is surely the last.
        self._longest_page = 1

    def finalized_block(self) -> int:
        try:
            block = self.client.call(
                module="proxy", action="eth_getBlockByNumber", tag="finalized", boolean="false"
            )
            return int(block["number"], 16)
        except Refused, TypeError, KeyError, ValueError:
            margin = _FINALITY_SECONDS / CHAINS.get(self.chain_id, CHAINS[MAINNET]).block_seconds
            return max(0, self._head() - int(margin))

    def block_time(self, number: int) -> int:
        try:
            try:
                block = self.client.call(
                    module="proxy", action="eth_getBlockByNumber", tag=hex(number), boolean="false"
                )
                return int(block["timestamp"], 16)
            except Refused:  # Blockscout has no proxy module
                return int(
                    self.client.call(module="block", action="getblockreward", blockno=number)["timeStamp"]
                )
        except Refused, TypeError, KeyError, ValueError:
            raise SourceError(
                f"{self.client.host} gives no time for block {number}. Give --blocks."
            ) from None

    def _head(self) -> int:
        try:
            head = self.client.call(module="proxy", action="eth_blockNumber")
        except Refused:  # Blockscout has no proxy module
            head = self.client.call(module="block", action="eth_block_number")
        try:
            return int(head, 16)
        except TypeError, ValueError:
            raise SourceError(f"{self.client.host} names no newest block. Check --etherscan-url.") from None

    def pages(self, address: str, first: int, last: int) -> Iterator[Page]:
        return self._pages(address, range(first, last + 1))

    def pages_backwards(self, address: str, first: int, last: int) -> Iterator[Page]:
        return self._pages(address, range(last, first - 1, -1))

    def _pages(self, address: str, blocks: range) -> Iterator[Page]:
        width = len(blocks)
        while asked := blocks[:width]:
            try:
                page = self._page(address, asked)
            except QueryTimeout as error:
                if not (width := len(asked) // 2):
                    raise AddressError(f"{error} That was for block {asked[0]} alone; try later.") from None
                continue
            yield page
            blocks, width = blocks[blocks.index(page.through) + 1 :], width + width // 2 + 1

    def _page(self, address: str, blocks: range) -> Page:
        surely_last_below = self._longest_page
        rows = self._txlist(address, blocks)
        if len(rows) < surely_last_below:
            return Page(rows, blocks[-1])
        self._longest_page = max(self._longest_page, len(rows))
        cut_block = rows[-1].block_number
        if rows[0].block_number != cut_block:  # the next page starts with that block again
            return Page([row for row in rows if row.block_number != cut_block], cut_block - blocks.step)
        return Page(
            rows + self._rest_of_block(address, blocks[blocks.index(cut_block) :][:1], len(rows)), cut_block
        )

    def _rest_of_block(self, address: str, block: range, page_rows: int) -> list[TxlistRow]:
        rest: list[TxlistRow] = []
        for page in range(2, WINDOW_ROWS // page_rows + 1):
            rest += (rows := self._txlist(address, block, page, page_rows))
            if len(rows) < page_rows:
                return rest
        raise AddressError(
            f"Block {block[0]} holds more transactions of {address} than {self.client.host} lists. "
            f"Fetch the address with --rpc, or leave that block out with --blocks."
        )

    def _txlist(self, address: str, blocks: range, page: int = 1, rows: int = PAGE_ROWS) -> list[TxlistRow]:
        (first, last), sort = sorted((blocks[0], blocks[-1])), "asc" if blocks.step > 0 else "desc"
        bounds = {"startblock": first, "endblock": last, "page": page, "offset": rows}
        result = self.client.call(module="account", action="txlist", address=address, sort=sort, **bounds)
        try:
            found = msgspec.convert(result, list[TxlistRow], strict=False)
        except msgspec.ValidationError as error:
            raise SourceError(f"{self.client.host} sent rows that are not a txlist ({error}).") from None
        numbers = [blocks[0], *(row.block_number for row in found), blocks[-1]]
        if numbers != sorted(numbers, reverse=blocks.step < 0):
            raise SourceError(
                f"{self.client.host} ignores the order or the range of blocks asked for, so a history from "
                "it could lack rows. Use another service."
            )
        return found

    def to_transactions(self, rows: list[Any]) -> pa.Table:
        names = TxlistRow.__struct_fields__
        columns = zip(*map(msgspec.structs.astuple, rows), strict=True)
        try:
            return to_transactions(pl.DataFrame(dict(zip(names, map(list, columns), strict=True))))
        except pl.exceptions.PolarsError as error:
            raise SourceError(
                f"{self.client.host} sent a malformed row: {str(error).splitlines()[0]}"
            ) from None
