"""Store imported blocks, and account for those that are left out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import reduce
from operator import and_

import polars as pl
import pyarrow as pa

from ....blockset import BlockSet
from ....datasets import Tables
from ....store import Store
from ....store.coverage import IMPORTED
from ....store.edit import Edit
from ....store.manifest import BLOCKS, blocks_of
from .spool import block_set, in_blocks

IN_EVERY_BLOCK = ("blocks", "transactions")  # a block can be stored without its other tables


class BlockImport:
    def __init__(self, store: Store, chain_id: int, wanted: BlockSet) -> None:
        self.store, self.chain_id, self.wanted = store, chain_id, wanted
        self.offered = self.new = BlockSet()
        self.new_transactions = 0
        self.left_out: dict[str, BlockSet] = defaultdict(BlockSet)  # by the reason and its remedy

    def due(self, offered: BlockSet, other_tables: Iterable[str]) -> BlockSet:
        """Note that the files hold these blocks. Return the wanted ones that would gain a table from them."""
        self.offered |= offered & self.wanted
        stored = map(self.store.manifest().covered, (*IN_EVERY_BLOCK, *other_tables))
        return (offered & self.wanted) - reduce(and_, stored)

    def leave_out(self, blocks: BlockSet, reason: str) -> None:
        self.left_out[reason] |= blocks

    def reject(self, contradictions: Mapping[int, str]) -> None:
        for number, cause in contradictions.items():
            remedy = "Export all their rows again, and import all tables in one command"
            self.leave_out(BlockSet.of([number]), f"in each, {cause}. {remedy}")

    def add(self, tables: Tables, held: Mapping[str, BlockSet]) -> None:
        """Store checked tables. `held` has the blocks for which each of the optional ones is complete."""
        if not (blocks := block_set(pl.Series(tables["blocks"]["block_number"]))):
            return
        # Under the lock, so that blocks which a fetch has stored meanwhile are not replaced.
        with self.store.edit() as edit:
            edit.claim_chain(self.chain_id)
            new, parts = blocks - edit.manifest.covered(), edit.manifest.parts_with("blocks", blocks)
            finalize_imported(edit, blocks.last)
            for names, alike in _by_tables(blocks, held).items():
                # A stored block is replaced only by an import of it that has more tables.
                kept = blocks_of(part for part in parts if part.tag != IMPORTED or not {*part.files} < names)
                if adding := alike - kept:
                    rows = {name: _rows_of(tables[name], adding) for name in sorted(names)}
                    edit.add_blocks(self.store.stage(BLOCKS, IMPORTED, adding, rows))
        self.new |= new
        self.new_transactions += len(_rows_of(tables["transactions"].select(["block_number"]), new))


def finalize_imported(edit: Edit, last: int) -> None:
    """Mark blocks through `last` as final, but stop below any that were stored before they were final."""
    unsure = edit.manifest.covered() & BlockSet.between(edit.manifest.finalized + 1, last)
    edit.finalize(unsure.first - 1 if unsure else last)


def _rows_of(rows: pa.Table, blocks: BlockSet) -> pa.Table:
    return rows.filter(
        pl.DataFrame(rows.select(["block_number"])).select(in_blocks(blocks)).to_series().to_arrow()
    )


def _by_tables(blocks: BlockSet, held: Mapping[str, BlockSet]) -> dict[frozenset[str], BlockSet]:
    """Group the blocks by the tables that the files hold for them."""
    groups = {frozenset(IN_EVERY_BLOCK): blocks}
    for name, having in held.items():
        with_it = {names | {name}: each & having for names, each in groups.items()}
        groups = with_it | {names: each - having for names, each in groups.items()}
    return groups
