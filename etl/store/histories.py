"""Add account histories to a store. Where a fetch and an imported file disagree, the fetch is right."""

from collections.abc import Iterable

import polars as pl
import pyarrow as pa

from ..blockset import BlockSet
from ..datasets import conform, schema
from .coverage import HistoryCoverage, HistoryRange, address_coverage
from .edit import Edit
from .manifest import COVERAGE, FETCHED, HISTORIES, IMPORTED, LOOKED_UP

_HASH = "transaction_hash"


def add_histories(
    edit: Edit, rows: pa.Table | None, covered: Iterable[HistoryRange], tag: str = FETCHED
) -> int:
    """Store transactions together with what they cover, and return how many of them were new."""
    covered = list(covered)
    offered = pl.DataFrame(conform(HISTORIES, rows) if rows else schema(HISTORIES).empty_table())
    # A transaction is in the history of both its sender and its recipient.
    offered, replaced = offered.unique(_HASH, keep="first"), 0
    if tag == IMPORTED:
        fetched = address_coverage(edit, (FETCHED, LOOKED_UP))
        offered = offered.filter(~_is_within(offered, [(key, each.stored) for key, each in fetched.items()]))
    else:
        replaced = _drop_contradicted(edit, offered, covered)
    records = [
        {"address": bytes.fromhex(address[2:]), "first_block": first, "last_block": last, "whole": complete}
        for address, blocks, complete in covered
        for first, last in blocks.ranges or [(0, -1)]  # an address with no block yet is still on record
    ]
    if records:
        coverage = pa.Table.from_pylist(records, schema(COVERAGE))
        edit.add(edit.store.stage(COVERAGE, tag, BlockSet(), {COVERAGE: coverage}))
    for part in edit.manifest.parts_with(HISTORIES, _bounds(offered)):
        offered = offered.join(pl.DataFrame(edit.store.load(part, HISTORIES, [_HASH])), _HASH, "anti")
    _add_rows(edit, offered, IMPORTED if tag == IMPORTED else FETCHED)
    return offered.height - replaced


def _drop_contradicted(edit: Edit, fetched: pl.DataFrame, covered: list[HistoryRange]) -> int:
    """Drop the imported rows that this fetch gives otherwise, or would have given if they were real.

    Return how many of them the fetch replaces.
    """
    imported = [part for part in edit.manifest.parts_with(HISTORIES) if part.tag == IMPORTED]
    if not imported:
        return 0
    before = address_coverage(edit, (FETCHED, LOOKED_UP))
    just_seen = [(key, blocks - before.get(key, HistoryCoverage()).stored) for key, blocks, _ in covered]
    replaced = 0
    for part in imported:
        stored = pl.DataFrame(edit.store.load(part, HISTORIES))
        unconfirmed = stored.join(fetched, stored.columns, "anti", nulls_equal=True)
        differs = unconfirmed[_HASH].is_in(fetched[_HASH].implode())
        if len(wrong := unconfirmed.filter(differs | _is_within(unconfirmed, just_seen))):
            edit.remove([part])
            _add_rows(edit, stored.join(wrong, _HASH, "anti"), IMPORTED)
            edit.note_dropped_rows()
            replaced += int(differs.sum())
    return replaced


def _is_within(rows: pl.DataFrame, histories: list[tuple[str, BlockSet]]) -> pl.Series:
    """Whether each row belongs to one of these addresses, in that address's blocks."""
    ranges = pl.DataFrame(
        [(bytes.fromhex(key[2:]), *bounds) for key, blocks in histories for bounds in blocks.ranges],
        {"address": pl.Binary, "first": pl.Int64, "last": pl.Int64},
        orient="row",
    )
    parties = rows.unpivot(
        ["from_address", "to_address", "contract_address"],
        index=[_HASH, "block_number"],
        value_name="address",
    )
    inside = parties.join(ranges, "address").filter(pl.col("block_number").is_between("first", "last"))
    return rows[_HASH].is_in(inside[_HASH].implode())


def _add_rows(edit: Edit, rows: pl.DataFrame, tag: str) -> None:
    if rows.height:
        table = rows.sort("block_number", "transaction_index").to_arrow()
        edit.add(edit.store.stage(HISTORIES, tag, _bounds(rows), {HISTORIES: table}))


def _bounds(rows: pl.DataFrame) -> BlockSet:
    numbers = rows["block_number"].sort()
    return BlockSet.between(numbers[0], numbers[-1]) if rows.height else BlockSet()
