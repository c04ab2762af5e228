"""Work out whose histories the saved pages are, and which blocks each history covers."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from ....blockset import BlockSet
from ....errors import InputError
from ....store.coverage import HistoryRange
from ....wording import count
from ..tables.patterns import ADDRESS
from .cut_off import MERGED, OWN, STACKED, cut_off_histories, summarize

log = logging.getLogger(__name__)

PARTIES = ["from_address", "to_address", "contract_address"]
_BLOCK = pl.col("block_number")
_DESCRIPTION = {"page": pl.Int32(), "shape": pl.String(), "owners": pl.List(pl.Binary), "folder": pl.String()}


class Page(NamedTuple):
    """One saved reply, or else all the rows of a file."""

    path: Path
    reply: int
    is_txlist: bool  # if not, it is the result of a query


def history_ranges(
    rows: pl.LazyFrame, pages: Sequence[Page], listed: list[str] | None, asked_for: BlockSet
) -> list[HistoryRange]:
    """A range for each history. A row's `page` indexes `pages`, and `asked_for` is the requests' range."""
    pays = (pl.col("value_wei") > 0).alias("pays")
    table = rows.select("page", "line", _BLOCK, "nonce", "confirmations", *PARTIES, pays).collect()
    parts = _accounts_rows(
        table.sort("page", "line"), pages, {bytes.fromhex(each[2:]) for each in listed or []}
    )
    histories = summarize(parts, asked_for)
    cut = cut_off_histories(parts, histories)
    partial = histories.filter("is_merged", pl.col("starts_late") | pl.col("skips_nonces"))
    if partial.height:
        log.warning(
            f"Earlier nonces are missing from {count(partial.height, 'history', 'histories')}. A table of "
            "several accounts in block order is taken as it is; `gtx fetch --addresses` adds the rest."
        )
    # A query whose result lacks early nonces was for a period, and says nothing of the time before it.
    is_period = partial["starts_late"].any() and not any(page.is_txlist for page in pages)
    first, newest_row = (
        min(table["block_number"]) if is_period else 0,
        max(histories["last_block"], default=0),
    )
    ranges = []
    for address, last, saved_at in (
        histories.select("address", "last_block", "saved_at").sort("address").rows()
    ):
        blocks = BlockSet.between(first, newest_row if saved_at is None else max(last, saved_at)) & asked_for
        sure = blocks & cut.get(address, blocks)
        ranges.append(HistoryRange(f"0x{address.hex()}", sure, complete=sure == blocks))
    return ranges


def _accounts_rows(table: pl.DataFrame, pages: Sequence[Page], listed: set[bytes]) -> pl.DataFrame:
    """A row for each transaction of a page and each account whose history that page holds."""
    address = pl.col("address")
    is_listed = address.is_in(pl.Series(list(listed), dtype=pl.Binary).implode())
    kept = ["page", "row", "block_number", "nonce", "pays"]
    return (
        table.with_row_index("row")
        .unpivot(PARTIES, index=kept, variable_name="party", value_name="address")
        .join(_describe(table, pages, listed), "page", maintain_order="left")
        .filter(pl.when(shape=OWN).then(address.is_in("owners")).otherwise(is_listed))
        .unique(["row", "address"], keep="first")
        .with_columns(
            nonce=pl.when(party="from_address").then("nonce"),
            funds=pl.col("pays") & (pl.col("party") == "to_address"),
            creates=pl.col("party") == "contract_address",
        )
        .sort("row")
    )


def _describe(table: pl.DataFrame, pages: Sequence[Page], listed: set[bytes]) -> pl.DataFrame:
    """A row for each page: its `shape`, `owners` and `folder`, and the newest block when it was saved."""
    firsts = [pl.col(party).first() for party in PARTIES]
    # A party to every row is one of the first row's.
    common = [
        pl.when(pl.any_horizontal(pl.col(PARTIES).eq_missing(each)).all()).then(each) for each in firsts
    ]
    summary = table.group_by("page").agg(
        *common, ascends=(_BLOCK.diff() >= 0).all(), saved_at=(_BLOCK + pl.col("confirmations")).min() - 1
    )
    described = []
    for number, *parties, ascends, saved_at in summary.rows():
        path, in_every_row = pages[number].path, set(parties) - {None}
        shape = OWN if in_every_row else MERGED if ascends else STACKED
        described.append((number, shape, _owners(path, in_every_row, listed), str(path.parent), saved_at))
    return pl.DataFrame(described, {**_DESCRIPTION, "saved_at": pl.Int64()}, orient="row")


def _owners(path: Path, in_every_row: set[bytes], listed: set[bytes]) -> list[bytes]:
    """A page whose every row involves one account is that account's history, not its counterparties'."""
    owners = in_every_row & listed if listed else in_every_row
    owners = owners & {bytes.fromhex(each[2:]) for each in re.findall(ADDRESS, path.name.lower())} or owners
    if not listed and len(owners) != 1:
        raise InputError(f"Cannot tell whose history {path} is. Name the accounts with --addresses.")
    return list(owners)
