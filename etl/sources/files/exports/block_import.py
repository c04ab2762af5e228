"""Store the whole blocks of an export."""

from collections import defaultdict
from dataclasses import dataclass, field

import polars as pl

from ....blockset import BlockSet
from ....datasets import COLUMNS
from ....runtime.progress import progress
from ....store import Store
from ....store.edit import Edit
from ....store.manifest import BLOCKS, blocks_of
from .scan import Exports
from .spool import block_set, in_blocks
from .whole_blocks import whole_blocks
from .whole_logs import blocks_with_all_logs

IMPORTED = "import"


@dataclass
class ImportedBlocks:
    whole: BlockSet = field(default_factory=BlockSet)  # all that the files name and the store now holds
    new: BlockSet = field(default_factory=BlockSet)
    new_transactions: int = 0
    left_out: dict[str, BlockSet] = field(default_factory=lambda: defaultdict(BlockSet))


def import_blocks(store: Store, exports: Exports, wanted: BlockSet, chain_id: int) -> ImportedBlocks:
    result, offered = ImportedBlocks(), exports.blocks.blocks() & wanted
    with progress("Storing", len(offered), "blocks") as advance:
        for chunk in exports.blocks.chunks():
            if blocks := (chunk & wanted) - store.manifest().covered("logs"):
                _import_chunk(store, exports, blocks, chain_id, result)
            advance(len(chunk & wanted))
    result.whole = offered & store.manifest().covered()
    return result


def finalize_imported(edit: Edit, last: int) -> None:
    """Call blocks through `last` final, short of any that were stored while they could be reorganised."""
    unsure = edit.manifest.covered() & BlockSet.between(edit.manifest.finalized + 1, last)
    edit.finalize(unsure.first - 1 if unsure else last)


def _import_chunk(
    store: Store, exports: Exports, blocks: BlockSet, chain_id: int, result: ImportedBlocks
) -> None:
    headers, transactions, logs, left_out = whole_blocks(exports.blocks, blocks, chain_id)
    whole = block_set(headers["block_number"])
    with_logs = blocks_with_all_logs(headers, transactions, logs, exports.log_files.values())
    tables = {"blocks": headers, "transactions": transactions}

    for reason, lacking in left_out.items():
        result.left_out[reason] |= lacking - store.manifest().covered()
    if not whole:
        return
    # Under the lock, so that blocks which a fetch has stored meanwhile are not replaced.
    with store.edit() as edit:
        edit.claim_chain(chain_id)
        stored = edit.manifest.covered()
        fetched = blocks_of(part for part in edit.manifest.parts_with("blocks") if part.tag != IMPORTED)
        gaining_logs = with_logs - fetched - edit.manifest.covered("logs")
        finalize_imported(edit, whole.last)
        _add(edit, gaining_logs, tables | {"logs": logs})
        _add(edit, whole - with_logs - stored, tables)
    result.new |= whole - stored
    result.new_transactions += transactions.select(in_blocks(whole - stored).sum()).item()


def _add(edit: Edit, blocks: BlockSet, tables: dict[str, pl.DataFrame]) -> None:
    if blocks:
        rows = {
            name: frame.filter(in_blocks(blocks)).select(*COLUMNS[name]).to_arrow()
            for name, frame in tables.items()
        }
        edit.add_blocks(edit.store.stage(BLOCKS, IMPORTED, blocks, rows))
