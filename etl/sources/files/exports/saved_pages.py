"""Whose histories saved `txlist` rows are, and over which blocks. A page is one reply or one CSV file."""

import logging
import re
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from ....blockset import BlockSet
from ....errors import InputError
from ....store.coverage import HistoryRange
from ....wording import count
from ..tables.addresses import ADDRESS
from .cut_histories import MERGED, OWN, STACKED, cut_histories, weigh_histories

log = logging.getLogger(__name__)

_PARTIES = ["sender", "to", "contract_address"]


@dataclass
class _Page:
    number: int
    rows: int = 0
    in_every_row: set[bytes] | None = None
    in_block_order: bool = True
    last_block: int = 0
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
        blocks = rows["block_number"]
        page.in_block_order &= page.last_block <= blocks[0] and blocks.is_sorted()
        page.last_block = blocks[-1]
        parties = (
            numbered.with_columns(pays=pl.col("value") > 0)
            .unpivot(_PARTIES, index=["row", "block_number", "nonce", "pays"], value_name="address")
            .drop_nulls("address")
            .unique(["row", "address"], keep="first")
            .select(
                "row",
                "block_number",
                "address",
                nonce=pl.when(variable="sender").then("nonce"),
                funds=pl.col("pays") & (pl.col("variable") == "to"),
                creates=pl.col("variable") == "contract_address",
            )
        )
        everywhere = set(parties.group_by("address").len().filter(len=rows.height)["address"])
        page.in_every_row = everywhere if page.in_every_row is None else page.in_every_row & everywhere
        if (head := rows.select((pl.col("block_number") + pl.col("confirmations")).min()).item()) is not None:
            page.saved_at = min(head - 1, page.saved_at or head)
        owners = self._listed if self.listed else pl.Series(list(everywhere), dtype=pl.Binary)
        page.parties.append(parties.filter(pl.col("address").is_in(owners.implode())))
        return rows.filter(numbered["row"].is_in(page.parties[-1]["row"].implode()))

    def coverage(self, asked_for: BlockSet) -> list[HistoryRange]:
        """A record for each history. `asked_for` is the range of the requests."""
        if not self._pages:
            return []
        rows = pl.concat(self._owners_rows(path, page) for (path, _), page in self._pages.items())
        rows = rows.sort("page", "row")
        weighed = weigh_histories(rows, asked_for)
        cut = cut_histories(rows, weighed)
        if partial := weighed.filter("is_merged", pl.col("starts_late") | pl.col("skips_nonces")).height:
            log.warning(
                f"Earlier nonces are missing from {count(partial, 'history', 'histories')}. A table of "
                "several accounts in block order is taken as it is; `gtx fetch --addresses` adds the rest."
            )
        block = pl.col("block_number")
        # A page of older rows that was saved later says nothing of the time between.
        newest_saved_at = pl.col("saved_at").filter(block == block.max()).max()
        histories = rows.group_by("address").agg(last=block.max(), saved_at=newest_saved_at)
        newest_row = max(histories["last"], default=0)
        records = []
        for address, last, saved_at in histories.sort("address").rows():
            end = max(last, saved_at) if saved_at is not None else newest_row
            blocks = BlockSet.between(0, end) & asked_for
            is_cut = address in cut and bool(blocks - cut[address])
            records.append(
                HistoryRange(f"0x{address.hex()}", blocks & cut[address] if is_cut else blocks, not is_cut)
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
        shape = OWN if owners else MERGED if page.in_block_order else STACKED
        if page.in_every_row:
            rows = rows.filter(pl.col("address").is_in(pl.Series(list(owners), dtype=pl.Binary).implode()))
        return rows.with_columns(
            page=pl.lit(page.number), shape=pl.lit(shape), saved_at=pl.lit(page.saved_at, pl.Int64)
        )
