"""Keep rows in temporary files, to read them back a few blocks at a time, whatever order they came in."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from ....blockset import BlockSet
from ....datasets import Dataset
from .layouts import no_rows

CHUNK_BYTES = 96 << 20
_ROW_GROUP_ROWS = 8192


class Spool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, list[tuple[Path, int, int]]] = defaultdict(list)
        self._block_bytes: list[pl.DataFrame] = []

    def __contains__(self, table: str) -> bool:
        return bool(self._files[table])

    def add(self, table: str, rows: pl.DataFrame) -> None:
        if rows.height:
            rows = rows.sort("block_number", maintain_order=True)
            path = self._folder / f"{table}_{len(self._files[table])}.parquet"
            rows.write_parquet(path, compression="lz4", row_group_size=_ROW_GROUP_ROWS)
            self._files[table].append((path, rows["block_number"][0], rows["block_number"][-1]))
            row_bytes = rows.estimated_size() / rows.height
            self._block_bytes.append(rows.group_by("block_number").agg(size=pl.len() * row_bytes))

    def blocks(self) -> BlockSet:
        """The blocks that any row lies in."""
        return block_set(self._sizes()["block_number"])

    def chunks(self) -> Iterator[pl.Series]:
        """Those blocks' numbers in order, in portions that fit in memory."""
        sizes = self._sizes().with_columns(chunk=pl.col("size").cum_sum() // CHUNK_BYTES)
        return (chunk["block_number"] for chunk in sizes.partition_by("chunk"))

    def scan(self, layout: Dataset, blocks: BlockSet) -> pl.LazyFrame:
        """The rows from the first to the last of these blocks."""
        paths = [path for path, first, last in self._files[layout.name] if blocks.overlaps(first, last)]
        rows = pl.scan_parquet(paths, glob=False) if paths else no_rows(layout).lazy()
        return rows.filter(pl.col("block_number").is_between(blocks.first, blocks.last))

    def read(self, layout: Dataset, blocks: BlockSet) -> pl.DataFrame:
        return self.scan(layout, blocks).collect().filter(in_blocks(blocks))

    def _sizes(self) -> pl.DataFrame:
        none = pl.DataFrame(schema={"block_number": pl.Int64, "size": pl.Float64})
        return pl.concat([none, *self._block_bytes]).group_by("block_number").sum().sort("block_number")


def block_set(numbers: pl.Series) -> BlockSet:
    number = pl.col("number")
    ordered = numbers.unique().sort().to_frame("number")
    runs = ordered.group_by(run=number - pl.int_range(pl.len())).agg(first=number.min(), last=number.max())
    return BlockSet(runs.select("first", "last").rows())


def in_blocks(blocks: BlockSet) -> pl.Expr:
    """Whether `block_number` is in the set. Inside a range, an odd number of range edges lie below it."""
    edges = pl.Series([edge for first, last in blocks.ranges for edge in (first, last + 1)], dtype=pl.Int64)
    return pl.lit(edges).search_sorted(pl.col("block_number"), side="right") % 2 == 1
