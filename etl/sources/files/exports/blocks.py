"""Store the complete blocks of an export."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import and_

import polars as pl
import pyarrow as pa

from ....blockset import BlockSet
from ....datasets import to_table
from ....runtime.progress import progress
from ....store import Store
from ....store.coverage import IMPORTED
from ....store.edit import Edit
from ....store.manifest import BLOCKS, Manifest, blocks_of
from .joining import join_tables
from .scan import Exports
from .spans import blocks_with_all_logs, spanned
from .spool import block_set, in_blocks

_IN_EVERY_BLOCK = ("blocks", "transactions")  # a block can be stored without its other tables


@dataclass
class ImportedBlocks:
    stored: BlockSet = field(default_factory=BlockSet)  # all that the files name and the store now holds
    new: BlockSet = field(default_factory=BlockSet)
    new_transactions: int = 0
    left_out: dict[str, BlockSet] = field(default_factory=lambda: defaultdict(BlockSet))  # by reason


def import_blocks(store: Store, exports: Exports, wanted: BlockSet, chain_id: int) -> ImportedBlocks:
    result, offered = ImportedBlocks(), exports.blocks.blocks() & wanted
    with progress("Storing", len(offered), "blocks") as advance:
        for chunk in exports.blocks.chunks():
            stored = _holding(store.manifest(), {*_IN_EVERY_BLOCK, *exports.spans} - {"receipts"})
            if blocks := (chunk & wanted) - stored:
                _import_chunk(store, exports, blocks, chain_id, result)
            advance(len(chunk & wanted))
    result.stored = offered & store.manifest().covered()
    store.request(result.stored)
    return result


def finalize_imported(edit: Edit, last: int) -> None:
    """Mark blocks through `last` as final, but stop below any that were stored before they were final."""
    unsure = edit.manifest.covered() & BlockSet.between(edit.manifest.finalized + 1, last)
    edit.finalize(unsure.first - 1 if unsure else last)


def as_table(name: str, rows: pl.DataFrame) -> pa.Table:
    return to_table(name, {each.name: each.to_arrow(compat_level=pl.CompatLevel.oldest()) for each in rows})


def _import_chunk(
    store: Store, exports: Exports, blocks: BlockSet, chain_id: int, result: ImportedBlocks
) -> None:
    tables, left_out = join_tables(exports.blocks, blocks, chain_id)
    for reason, lacking in left_out.items():
        result.left_out[reason] |= lacking - store.manifest().covered()
    if not (complete := block_set(tables["blocks"]["block_number"])):
        return
    held = {
        name: spanned(exports.spans.get(name, {}).values()) for name in tables if name not in _IN_EVERY_BLOCK
    }
    held["logs"] = blocks_with_all_logs(tables, exports.spans.get("logs", {}).values())

    # Under the lock, so that blocks which a fetch has stored meanwhile are not replaced.
    with store.edit() as edit:
        edit.claim_chain(chain_id)
        new, parts = complete - edit.manifest.covered(), edit.manifest.parts_with("blocks", complete)
        finalize_imported(edit, complete.last)
        for names, alike in _by_tables(complete, held).items():
            # A stored block is replaced only by an import of it that has more tables.
            kept = blocks_of(part for part in parts if part.tag != IMPORTED or not set(part.files) < names)
            if adding := alike - kept:
                rows = {
                    name: as_table(name, tables[name].filter(in_blocks(adding))) for name in sorted(names)
                }
                edit.add_blocks(store.stage(BLOCKS, IMPORTED, adding, rows))
    result.new |= new
    result.new_transactions += tables["transactions"].select(in_blocks(new).sum()).item()


def _by_tables(blocks: BlockSet, held: Mapping[str, BlockSet]) -> dict[frozenset[str], BlockSet]:
    """Group the blocks by the tables that the files hold for them."""
    groups = {frozenset(_IN_EVERY_BLOCK): blocks}
    for name, having in held.items():
        groups = {names | {name}: each & having for names, each in groups.items()} | {
            names: each - having for names, each in groups.items()
        }
    return groups


def _holding(manifest: Manifest, tables: Iterable[str]) -> BlockSet:
    return reduce(and_, map(manifest.covered, tables))
