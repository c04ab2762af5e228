"""Read one of the archive's files a few blocks at a time, so that a whole chunk is never in memory."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ...blockset import BlockSet
from ...datasets import Type
from ...datasets._arrow import ARROW_TYPES, floats, from_buffers
from .values import decode

UPDATED = "updated_date_time"
_BATCH_ROWS = 8192
_PIECE_BYTES = 32 << 20  # uncompressed; converting a piece takes a few times as much memory


class Layout(NamedTuple):
    """How the archive holds one table."""

    name: str
    columns: Mapping[str, tuple[str, Type]]  # by our name: the archive's, and the type to give it
    key: tuple[str, ...]  # rows that agree on these are versions of one row
    order: tuple[str, ...]
    optional: frozenset[str] = frozenset()  # columns that a file may lack

    @property
    def archive_columns(self) -> set[str]:
        return {UPDATED, *(name for name, _ in self.columns.values())}


def row_groups_with(metadata: pq.FileMetaData, blocks: BlockSet) -> list[int]:
    """The row groups that can hold any of these blocks."""
    column = metadata.schema.names.index("block_number")
    bounds = (metadata.row_group(group).column(column).statistics for group in range(metadata.num_row_groups))
    return [
        group
        for group, held in enumerate(bounds)
        if held is None or not held.has_min_max or blocks.overlaps(held.min, held.max)
    ]


def split_blocks(blocks: BlockSet, held: int, *files: pq.ParquetFile) -> list[BlockSet]:
    """Pieces of about equal weight, whatever the size of a block. The files have `held` blocks."""
    groups = (file.metadata.row_group(group) for file in files for group in range(file.num_row_groups))
    size = sum(group.total_byte_size for group in groups)
    return list(blocks.chunks(1 + held * _PIECE_BYTES // max(1, size)))


def read_pieces(file: pq.ParquetFile, layout: Layout, pieces: Sequence[BlockSet]) -> Iterator[pa.Table]:
    """Yield each piece's rows as the file has them, as soon as all have been read. Any order will do."""
    needed = {name for ours, (name, _) in layout.columns.items() if ours not in layout.optional}
    if absent := needed.difference(file.schema_arrow.names):
        raise ValueError(f"the {layout.name} file has no column {min(absent)}")
    schema = pa.schema(each for each in file.schema_arrow if each.name in layout.archive_columns)
    groups = row_groups_with(file.metadata, BlockSet(bounds for piece in pieces for bounds in piece.ranges))
    numbers = floats(file.read_row_groups(groups, ["block_number"], use_threads=False)["block_number"])
    piece_of_row = np.full(len(numbers), -1, np.int16)
    for index, piece in enumerate(pieces):
        for first, last in piece.ranges:
            piece_of_row[(first <= numbers) & (numbers <= last)] = index
    batches = file.iter_batches(_BATCH_ROWS, groups, schema.names, use_threads=False)
    found: list[list[pa.RecordBatch]] = [[] for _ in pieces]
    position = 0
    for index in range(len(pieces)):
        last_row = np.flatnonzero(piece_of_row == index).max(initial=-1)
        while position <= last_row:
            batch = next(batches)
            owners, position = piece_of_row[position : position + len(batch)], position + len(batch)
            for owner in np.unique(owners[owners >= 0]):
                found[owner].append(where(batch, owners == owner))
        yield pa.Table.from_batches(found[index], schema)
        found[index] = []


def tidy(raw: pa.Table, layout: Layout) -> pa.Table:
    """Rows from `read_pieces` under our names and types, each once, and in the chain's order."""
    columns = {**layout.columns, UPDATED: (UPDATED, Type.TIME)}
    decoded = {
        ours: pa.chunked_array((decode(each, kind) for each in raw[name].chunks), ARROW_TYPES[kind])
        for ours, (name, kind) in columns.items()
        if name in raw.column_names
    }
    return _latest_in_order(pa.table(decoded), layout)


def _latest_in_order(rows: pa.Table, layout: Layout) -> pa.Table:
    """The archive sorts by hash, and may hold earlier versions of a row."""
    newest_first = [(UPDATED, "descending")] * (UPDATED in rows.column_names)
    by_key = pc.sort_indices(rows, [*((name, "ascending") for name in layout.key), *newest_first])
    is_latest = np.arange(len(rows)) == 0
    for column in rows.select(layout.key).take(by_key).columns:
        is_latest[1:] |= floats(pc.not_equal(column[1:], column[: max(0, len(rows) - 1)])) > 0
    latest = where(by_key, is_latest)
    if layout.order != layout.key:
        ordered = [(name, "ascending") for name in layout.order]
        latest = latest.take(pc.sort_indices(rows.select(layout.order).take(latest), ordered))
    return rows.take(latest)


def where(rows: Any, keep: NDArray[np.bool_]) -> Any:
    if keep.all():
        return rows
    return rows.filter(from_buffers(pa.bool_(), len(keep), None, np.packbits(keep, bitorder="little")))


def pick(column: pa.ChunkedArray, rows: NDArray[Any], present: NDArray[np.bool_]) -> pa.ChunkedArray:
    """The values at these rows, and null where `present` is false."""
    return column.take(from_buffers(pa.int64(), len(rows), present, rows.astype(np.int64)))


def null_unless(column: pa.ChunkedArray, present: NDArray[np.bool_]) -> pa.ChunkedArray:
    return column if present.all() else pick(column, np.arange(len(column)), present)
