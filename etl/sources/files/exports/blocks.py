"""Store the blocks of an export that pass the tables' rules."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import and_

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from ....blockset import BlockSet
from ....datasets import check_blocks
from ....runtime.progress import progress
from ....store import Store
from ....store.coverage import IMPORTED
from ....store.edit import Edit
from ....store.manifest import BLOCKS, Manifest, blocks_of
from .joining import join_tables
from .layouts import as_table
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


def _import_chunk(
    store: Store, exports: Exports, blocks: BlockSet, chain_id: int, result: ImportedBlocks
) -> None:
    frames, left_out = join_tables(exports.blocks, blocks, chain_id)
    held = {
        name: spanned(exports.spans.get(name, {}).values()) for name in frames if name not in _IN_EVERY_BLOCK
    }
    held["logs"] = blocks_with_all_logs(frames, exports.spans.get("logs", {}).values())
    frames |= {name: frames[name].filter(in_blocks(having)) for name, having in held.items()}
    tables, contradictions = check_blocks(
        {name: as_table(name, rows) for name, rows in frames.items()}, chain_id
    )
    for number, contradiction in contradictions.items():
        reason = (
            f"in each, {contradiction}. Export all their rows again, and import all tables in one command"
        )
        left_out[reason] = left_out.get(reason, BlockSet()) | BlockSet.of([number])
    for reason, lacking in left_out.items():
        result.left_out[reason] |= lacking - store.manifest().covered()
    if not (sound := block_set(pl.Series(tables["blocks"]["block_number"]))):
        return
    # Only now, since a header's own count is what the transactions are checked against.
    counts = frames["transactions"].group_by("block_number").agg(transaction_count=pl.len().cast(pl.Int32))
    headers = frames["blocks"].with_columns(transaction_count=0).update(counts, "block_number")
    tables["blocks"] = as_table("blocks", headers)

    # Under the lock, so that blocks which a fetch has stored meanwhile are not replaced.
    with store.edit() as edit:
        edit.claim_chain(chain_id)
        new, parts = sound - edit.manifest.covered(), edit.manifest.parts_with("blocks", sound)
        finalize_imported(edit, sound.last)
        for names, alike in _by_tables(sound, held).items():
            # A stored block is replaced only by an import of it that has more tables.
            kept = blocks_of(part for part in parts if part.tag != IMPORTED or not set(part.files) < names)
            if adding := alike - kept:
                numbers = pa.array(list(adding))
                rows = {
                    name: tables[name].filter(pc.is_in(tables[name]["block_number"], numbers))
                    for name in sorted(names)
                }
                edit.add_blocks(store.stage(BLOCKS, IMPORTED, adding, rows))
    result.new |= new
    result.new_transactions += frames["transactions"].select(in_blocks(new).sum()).item()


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
