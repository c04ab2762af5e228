"""Work out whose histories the saved pages are, and which blocks each history covers."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ....blockset import BlockSet
from ....errors import InputError
from ....store.coverage import HistoryRange
from ....wording import count
from ..tables.addresses import ADDRESS
from .cut_off import MERGED, OWN, STACKED, cut_off_histories, summarize

log = logging.getLogger(__name__)

PARTIES = ["from_address", "to_address", "contract_address"]
_BLOCK = pl.col("block_number")


def history_ranges(
    rows: pl.LazyFrame, files: Sequence[Path], listed: list[str] | None, asked_for: BlockSet
) -> list[HistoryRange]:
    """A range for each history. `files` has each page's file, and `asked_for` is the requests' range."""
    parts = _accounts_rows(rows, files, {bytes.fromhex(each[2:]) for each in listed or []})
    histories = summarize(parts, asked_for)
    cut = cut_off_histories(parts, histories)
    if partial := histories.filter("is_merged", pl.col("starts_late") | pl.col("skips_nonces")).height:
        log.warning(
            f"Earlier nonces are missing from {count(partial, 'history', 'histories')}. A table of "
            "several accounts in block order is taken as it is; `gtx fetch --addresses` adds the rest."
        )
    newest_row, ranges = max(histories["last_block"], default=0), []
    for address, last, saved_at in (
        histories.select("address", "last_block", "saved_at").sort("address").rows()
    ):
        blocks = BlockSet.between(0, newest_row if saved_at is None else max(last, saved_at)) & asked_for
        sure = blocks & cut.get(address, blocks)
        ranges.append(HistoryRange(f"0x{address.hex()}", sure, complete=sure == blocks))
    return ranges


def _accounts_rows(rows: pl.LazyFrame, files: Sequence[Path], listed: set[bytes]) -> pl.DataFrame:
    """A row for each transaction of a page and each account whose history that page holds."""
    needed = rows.select(
        "page", "line", _BLOCK, "nonce", "confirmations", *PARTIES, pays=pl.col("value_wei") > 0
    )
    table = needed.sort("page", "line").collect().with_row_index("row")
    firsts = [pl.col(party).first() for party in PARTIES]
    in_every_row = [
        pl.when(pl.any_horizontal(pl.col(PARTIES).eq_missing(first)).all()).then(first) for first in firsts
    ]
    pages = table.group_by("page").agg(
        *(party.alias(f"common_{number}") for number, party in enumerate(in_every_row)),
        ascends=(_BLOCK.diff() >= 0).all(),
        # The newest block when the page was saved.
        saved_at=(_BLOCK + pl.col("confirmations")).min() - 1,
    )
    commons = pl.concat_list("^common_.$").list.drop_nulls()
    owners = [
        _owners(files[page], set(common), listed) for page, common in pages.select("page", commons).rows()
    ]
    pages = pages.select(
        "page",
        "saved_at",
        owners=pl.Series(owners, dtype=pl.List(pl.Binary)),
        shape=pl.when(commons.list.len() > 0)
        .then(pl.lit(OWN))
        .when("ascends")
        .then(pl.lit(MERGED))
        .otherwise(pl.lit(STACKED)),
    )
    address, is_listed = (
        pl.col("address"),
        pl.col("address").is_in(pl.Series(list(listed), dtype=pl.Binary).implode()),
    )
    return (
        table.unpivot(
            PARTIES,
            index=["page", "row", "block_number", "nonce", "pays"],
            variable_name="party",
            value_name="address",
        )
        .join(pages, "page", maintain_order="left")
        .filter(pl.when(shape=OWN).then(address.is_in("owners")).otherwise(is_listed))
        .unique(["row", "address"], keep="first")
        .with_columns(
            nonce=pl.when(party="from_address").then("nonce"),
            funds=pl.col("pays") & (pl.col("party") == "to_address"),
            creates=pl.col("party") == "contract_address",
        )
        .sort("row")
    )


def _owners(path: Path, in_every_row: set[bytes], listed: set[bytes]) -> list[bytes]:
    """A page whose every row involves one account is that account's history, not its counterparties'."""
    owners = in_every_row & listed if listed else in_every_row
    owners = owners & {bytes.fromhex(each[2:]) for each in re.findall(ADDRESS, path.name.lower())} or owners
    if not listed and len(owners) != 1:
        raise InputError(f"Cannot tell whose history {path} is. Name the accounts with --addresses.")
    return list(owners)
