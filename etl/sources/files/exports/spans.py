"""Decide for which blocks an export holds every row of a table that no header counts, such as the logs."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, reduce
from operator import or_
from pathlib import Path

import polars as pl

from ....blockset import BlockSet
from ....datasets.logs import bloom_of
from ..tables.text import PARQUET, starts_with
from .spool import block_set, in_blocks


class FileSpan:
    """The blocks for which a file has all its table's rows, provided that no filter was applied to it."""

    def __init__(self, path: Path) -> None:
        named = re.search(r"__(\d{8,12})_to_(\d{8,12})\.", path.name)  # cryo's
        self._named = BlockSet.between(int(named[1]), int(named[2])) if named else BlockSet()
        self._can_be_cut = not starts_with(path, PARQUET)
        self._seen = self._ends_in = BlockSet()

    def extend(self, block_numbers: pl.Series) -> None:
        if len(block_numbers):
            self._seen |= block_set(block_numbers)
            self._ends_in = BlockSet.of([block_numbers[-1]])

    @property
    def blocks(self) -> BlockSet:
        # A text file may have been cut anywhere, so its last block is in doubt unless its name ends there.
        span = self._seen | self._seen.gaps()
        ran_to_its_end = bool(self._named and self._named.last in self._ends_in)
        return span - self._ends_in if self._can_be_cut and not ran_to_its_end else span | self._named


def spanned(files: Iterable[FileSpan]) -> BlockSet:
    return BlockSet(bounds for file in files for bounds in file.blocks.ranges)


def blocks_with_all_logs(tables: Mapping[str, pl.DataFrame], files: Iterable[FileSpan]) -> BlockSet:
    headers, transactions, logs = tables["blocks"], tables["transactions"], tables["logs"]
    index = pl.col("log_index")
    counts = logs.group_by("block_number").agg(has_gaps=index.max() >= index.n_unique())
    with_gaps = block_set(counts.filter("has_gaps")["block_number"])
    # A gap shows a filter, which may also have taken the last logs of the file's other blocks.
    unfiltered = spanned(file for file in files if not file.blocks & with_gaps)
    empty = block_set(headers["block_number"]) - block_set(transactions["block_number"])

    # Where a header has a bloom filter, that decides in place of the files.
    blooms = headers.drop_nulls("logs_bloom").select("block_number", "logs_bloom")
    shown = _blooms_of(logs.filter(in_blocks(block_set(blooms["block_number"]))))
    matching = BlockSet.of(n for n, bloom in blooms.rows() if not int.from_bytes(bloom) & ~shown.get(n, 0))
    return (unfiltered - block_set(blooms["block_number"]) | matching | empty) - with_gaps


def _blooms_of(logs: pl.DataFrame) -> dict[int, int]:
    """Each block's bloom filter. An address or topic that recurs is hashed once."""
    items = logs.select("block_number", "address", "^topic.$").unpivot(index="block_number").drop_nulls()
    bloom_of_one = cache(lambda item: bloom_of([item]))
    by_block = items.group_by("block_number").agg(pl.col("value").unique())
    return {number: reduce(or_, map(bloom_of_one, values)) for number, values in by_block.iter_rows()}
