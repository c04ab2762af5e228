"""Decide for which blocks an export holds every row of a table that no header counts, such as the logs."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl
from eth_hash.auto import keccak

from ....blockset import BlockSet
from ..tables.text import PARQUET, starts_with
from .spool import block_set, in_blocks

PLAIN_TRANSFER_GAS = 21_000
_BLOOM_BYTES = 256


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
    counts = logs.group_by("block_number").agg(has_gaps=pl.col("log_index").max() + 1 != pl.len())
    with_logs = block_set(counts["block_number"])
    with_gaps = block_set(counts.filter("has_gaps")["block_number"])
    # A gap shows a filter, which may also have taken the last logs of the file's other blocks.
    unfiltered = spanned(file for file in files if not file.blocks & with_gaps)
    may_log = (pl.col("gas_used") > PLAIN_TRANSFER_GAS) & pl.col("success").fill_null(True)
    blocks = block_set(headers["block_number"])
    silent = blocks - block_set(transactions.filter(may_log)["block_number"])
    by_files = blocks & unfiltered | silent

    # A bloom filter, where the header has one, settles what the files leave open.
    blooms = headers.filter(pl.col("logs_bloom").is_not_null() & ~in_blocks(with_gaps | by_files & with_logs))
    logs_of = logs.filter(in_blocks(block_set(blooms["block_number"]))).partition_by(
        "block_number", as_dict=True
    )
    matching = BlockSet.of(
        number
        for number, bloom in blooms.select("block_number", "logs_bloom").rows()
        if _bloom(logs_of.get((number,))) == bloom
    )
    return (by_files - block_set(blooms["block_number"]) | matching) - with_gaps


def _bloom(logs: pl.DataFrame | None) -> bytes:
    """Each address and topic sets three of 2,048 bits (Yellow Paper, section 4.3.1)."""
    bits = 0
    if logs is not None:
        for item in pl.concat(logs.select("address", "^topic.$").get_columns()).drop_nulls().unique():
            digest = keccak(item)
            for start in (0, 2, 4):
                bits |= 1 << int.from_bytes(digest[start : start + 2]) % (8 * _BLOOM_BYTES)
    return bits.to_bytes(_BLOOM_BYTES)
