"""Whose histories saved `txlist` rows are, and over which blocks. A page is one reply or one CSV file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError
from gtx.etl.files.addresses import ADDRESS
from gtx.etl.histories import Covered

# Every cap is a multiple of this: 1,000 on Etherscan's free plan, 5,000 on Routescan, 10,000 elsewhere.
CAP_ROWS = 1000
# People also ask for smaller pages. Only a page of one account's rows can show that it is one.
PAGE_ROWS = 100
_PARTIES = ["sender", "to", "contract_address"]
_SKIPS_NONCES = (pl.col("nonce").drop_nulls().unique().sort().diff() > 1).any()


@dataclass
class _Page:
    number: int
    rows: int = 0
    in_every_row: set[bytes] | None = None
    saved_at: int | None = None  # the newest block at the time, where `confirmations` tells it
    parties: list[pl.DataFrame] = field(default_factory=list)


class SavedPages:
    def __init__(self, listed: list[str] | None) -> None:
        self.listed = listed
        self._listed = pl.Series(dtype=pl.Binary, values=[bytes.fromhex(each[2:]) for each in listed or []])
        self._pages: dict[tuple[Path, int], _Page] = {}

    def note(self, path: Path, number: int, rows: pl.DataFrame) -> pl.DataFrame:
        """Take note of a page's next rows, and return those that belong to the histories."""
        if not rows.height:
            return rows
        page = self._pages.setdefault((path, number), _Page(len(self._pages)))
        numbered = rows.with_row_index("row", offset=page.rows)
        page.rows += rows.height
        parties = (
            numbered.unpivot(_PARTIES, index=["row", "block_number", "nonce"], value_name="address")
            .drop_nulls("address")
            .unique(["row", "address"], keep="first")
            .select("row", "block_number", "address", nonce=pl.when(variable="sender").then("nonce"))
        )
        everywhere = set(parties.group_by("address").len().filter(len=rows.height)["address"])
        page.in_every_row = everywhere if page.in_every_row is None else page.in_every_row & everywhere
        if (head := rows.select((pl.col("block_number") + pl.col("confirmations")).min()).item()) is not None:
            page.saved_at = min(head - 1, page.saved_at or head)
        owners = self._listed if self.listed else pl.Series(list(everywhere), dtype=pl.Binary)
        page.parties.append(parties.filter(pl.col("address").is_in(owners.implode())))
        return rows.filter(numbered["row"].is_in(page.parties[-1]["row"].implode()))

    def coverage(self, asked_for: BlockSet) -> list[Covered]:
        """A record for each history. `asked_for` is the range of the requests."""
        if not self._pages:
            return []
        rows = pl.concat(self._owners_rows(path, page) for (path, _), page in self._pages.items())
        rows = rows.sort("page", "row")
        block = pl.col("block_number")
        histories = rows.group_by("address").agg(last=block.max(), saved_at=pl.col("saved_at").max())
        cut, newest_row = _cut_histories(rows), max(histories["last"], default=0)
        records = []
        for address, last, saved_at in histories.sort("address").rows():
            end = max(last, saved_at) if saved_at is not None else newest_row
            blocks = BlockSet.between(0, end) & asked_for
            is_cut = address in cut and bool(blocks - cut[address])
            records.append(
                Covered(f"0x{address.hex()}", blocks & cut[address] if is_cut else blocks, not is_cut)
            )
        return records

    def _owners_rows(self, path: Path, page: _Page) -> pl.DataFrame:
        """A page whose every row is one account's is no evidence for that account's counterparties."""
        owners = page.in_every_row or set()
        if self.listed:
            owners = set(self._listed.filter(self._listed.is_in(list(owners)))) if owners else owners
        named = {bytes.fromhex(each[2:]) for each in re.findall(ADDRESS, path.name.lower())}
        owners = owners & named or owners
        if not self.listed and len(owners) != 1:
            raise InputError(f"Cannot tell whose history {path} is. Name the accounts with --addresses.")
        rows = pl.concat(page.parties)
        return (rows.filter(pl.col("address").is_in(list(owners))) if owners else rows).with_columns(
            page=pl.lit(page.number), is_own_page=bool(owners), saved_at=pl.lit(page.saved_at, pl.Int64)
        )


def _cut_histories(rows: pl.DataFrame) -> dict[bytes, BlockSet]:
    """The histories that probably lack rows, with the blocks for which each is still complete."""
    long = rows.filter(pl.len().over("address") >= PAGE_ROWS)
    skipping = rows.group_by("address").agg(is_cut=_SKIPS_NONCES & pl.all("is_own_page")).filter("is_cut")
    cut = dict.fromkeys(skipping["address"], BlockSet())
    for (address,), history in long.partition_by("address", as_dict=True).items():
        if limits := list(_limits(history)):
            cut[address] = min(limits, key=len)
    return cut


def _limits(history: pl.DataFrame) -> Iterator[BlockSet]:
    block = pl.col("block_number")
    ends = {"start": block.first(), "end": block.last()}
    is_own, is_capped = pl.col("is_own_page").first(), pl.len() % CAP_ROWS == 0
    is_longest = pl.len() == history["page"].unique_counts().max()
    is_full = is_capped | (is_own & is_longest & (pl.len() % PAGE_ROWS == 0))
    pages = history.group_by("page").agg(**ends, is_own=is_own, is_full=is_full)
    # Replies that were written one below another show as runs of adjacent rows.
    runs = history.group_by("page", run=pl.col("row") - pl.int_range(pl.len())).agg(**ends, is_full=is_capped)
    has_missing_page = history.select(_SKIPS_NONCES).item()
    for stretches in (pages, runs):
        for page, start, end in stretches.filter("is_full").select("page", "start", "end").rows():
            others = pages.filter("is_own", pl.col("page") != page)
            ascends = start <= end
            reaches_on = pl.col("end") > end if ascends else pl.col("end") < end
            ends_there = (pl.col("end") == end) & ~pl.col("is_full")
            if has_missing_page or not others.filter(reaches_on | ends_there).height:
                yield BlockSet.between(0, end - 1) if ascends else BlockSet.between(end + 1)
