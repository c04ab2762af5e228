"""Fetch just the newest transactions of some addresses, to answer a question about them."""

from collections import Counter
from itertools import takewhile
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..blockset import BlockSet
from ..errors import SourceError
from ..runtime.progress import progress
from ..runtime.runner import open_threads
from ..store import Store, StoreReader
from ..store.coverage import HistoryCoverage, HistoryRange, address_coverage
from ..store.manifest import FETCHED, HISTORIES, LOOKED_UP
from .history_fetch import HistorySource, HistoryWriter, claim_through

# A page of 1,000 loses its oldest block, which may go on in the next page. What is left should do.
ENOUGH_TRANSACTIONS = 900
_MOST_FAILURES_IN_A_ROW = 5


def look_up_newest(store: Store, source: HistorySource, addresses: list[str], end: int) -> dict[str, str]:
    """Store each address's transactions from block `end` backwards, until there are enough or no more.

    Returns the reason for each address that failed.
    """
    with store.read() as reader:
        wanted = _wanted(reader, addresses, end)
    if not wanted:
        return {}
    with store.edit() as edit:
        claim_through(edit, source.chain_id, end)

    def look_up(address: str) -> tuple[HistoryRange, list[Any], SourceError | None]:
        blocks, rows = BlockSet(), list[Any]()
        try:
            for first, last in reversed(wanted[address].ranges):
                for page in source.pages_backwards(address, first, last):
                    rows += page.rows
                    blocks |= BlockSet.between(page.through, last)
                    if len(rows) >= ENOUGH_TRANSACTIONS:
                        return HistoryRange(address, blocks, True), rows, None
        except SourceError as error:
            return HistoryRange(address, blocks, True), rows, error
        return HistoryRange(address, blocks, True), rows, None

    failed, in_a_row, reason, left = {}, 0, "", set(wanted)
    addresses_left = takewhile(lambda _: in_a_row < _MOST_FAILURES_IN_A_ROW, wanted)
    with (
        HistoryWriter(store, source, LOOKED_UP) as writer,
        open_threads(source.threads) as runner,
        progress("Looking up", len(wanted), "addresses") as advance,
    ):
        for covered, rows, error in runner.map(look_up, addresses_left):
            left.remove(covered.address)
            in_a_row = in_a_row + 1 if error else 0
            if error:
                failed[covered.address] = reason = str(error)
            else:
                writer.add(rows, covered)
            advance(1)
    return failed | dict.fromkeys(sorted(left), reason)


def _wanted(reader: StoreReader, addresses: list[str], end: int) -> dict[str, BlockSet]:
    """The blocks that each address lacks. If it has enough transactions stored, only the newer ones."""
    known = address_coverage(reader, (FETCHED, LOOKED_UP))
    covered = {address: known.get(address, HistoryCoverage()).complete for address in addresses}
    bounded = [address for address, blocks in covered.items() if blocks and len(blocks) <= blocks.last]
    stored = _count_stored(reader, bounded) if bounded else Counter()
    wanted = {
        address: BlockSet.between(blocks.last if stored[address] >= ENOUGH_TRANSACTIONS else 0, end) - blocks
        for address, blocks in covered.items()
    }
    return {address: blocks for address, blocks in wanted.items() if blocks}


def _count_stored(reader: StoreReader, addresses: list[str]) -> Counter[str]:
    listed, counts = pa.array([bytes.fromhex(address[2:]) for address in addresses]), Counter[str]()
    for part in reader.manifest.parts_with(HISTORIES):
        for column in reader.store.load(part, HISTORIES, ["from_address", "to_address"]).columns:
            counts.update(f"0x{each.hex()}" for each in column.filter(pc.is_in(column, listed)).to_pylist())
    return counts
