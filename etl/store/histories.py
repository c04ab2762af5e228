"""Add account histories to a store."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from ..blockset import BlockSet
from ..datasets import schema
from .coverage import FETCHED, HistoryRange
from .edit import Edit
from .manifest import COVERAGE, HISTORIES


def add_histories(
    edit: Edit, rows: pa.Table | None, covered: Iterable[HistoryRange], tag: str = FETCHED
) -> int:
    """Store transactions together with what they cover, and return how many of them were new."""
    records = [
        {"address": bytes.fromhex(address[2:]), "first_block": first, "last_block": last, "whole": whole}
        for address, blocks, whole in covered
        for first, last in blocks.ranges or [(0, -1)]  # an address with no block yet is still on record
    ]
    if records:
        coverage = pa.Table.from_pylist(records, schema("coverage"))
        edit.add(edit.store.stage(COVERAGE, tag, BlockSet(), {"coverage": coverage}))
    if not rows or not (new := _not_yet_stored(edit, rows.select(schema("histories").names))):
        return 0
    new = new.sort_by([("block_number", "ascending"), ("transaction_index", "ascending")])
    edit.add(edit.store.stage(HISTORIES, "", _bounds(new), {"histories": new}))
    return int(new.num_rows)


def _not_yet_stored(edit: Edit, rows: pa.Table) -> pa.Table:
    """Each transaction once: it is in the history of both its sender and its recipient."""
    rows = rows.cast(schema("histories"))
    hashes = rows["transaction_hash"]
    rows = rows.take(pc.index_in(pc.unique(hashes), hashes))
    offered = rows["transaction_hash"].combine_chunks()
    stored = pa.chunked_array(
        [
            chunk
            for part in edit.manifest.parts_with("histories", _bounds(rows))
            for chunk in edit.store.load(part, "histories", ["transaction_hash"])[0].chunks
        ],
        pa.binary(),
    )
    known = stored.filter(pc.is_in(stored, offered)).combine_chunks()
    return rows.filter(pc.invert(pc.is_in(offered, known)))


def _bounds(rows: pa.Table) -> BlockSet:
    bounds = pc.min_max(rows["block_number"]).as_py()
    return BlockSet.between(bounds["min"], bounds["max"])
