"""Find the saved histories that were probably cut off at a row cap or a page size.

A row here is one account's part in a transaction: `address`, `page`, `row`, `block_number`, the `nonce` if
the account sent it, whether it `funds` or `creates` the account, and the page's `shape`.
"""

from collections.abc import Iterator

import polars as pl

from ....blockset import BlockSet

# The shapes of a page
OWN = "one account's rows"
STACKED = "several accounts' replies, one below another"
MERGED = "several accounts' rows in block order"  # a prepared data set, which may be of part of each life

# Every cap is a multiple of this: 1,000 on Etherscan's free plan, 5,000 on Routescan, 10,000 elsewhere.
CAP_ROWS = 1000
# People also ask for smaller pages, of a round size. Few complete histories are a multiple of this by chance.
PAGE_ROWS = 100

_BLOCK, _NONCE, _SHAPE = pl.col("block_number"), pl.col("nonce"), pl.col("shape")


def summarize(rows: pl.DataFrame, asked_for: BlockSet) -> pl.DataFrame:
    """A row for each `address`, with what its nonces and oldest rows show."""
    was_funded = _BLOCK.filter("funds").min() <= _BLOCK.filter(_NONCE == 0).min()
    return rows.group_by("address").agg(
        first_block=_BLOCK.min(),
        last_block=_BLOCK.max(),
        # Only the page with the newest row shows that nothing came after that row.
        saved_at=pl.col("saved_at").filter(_BLOCK.max() == _BLOCK).max(),
        is_merged=(_SHAPE == MERGED).any(),
        skips_nonces=(_NONCE.drop_nulls().unique().sort().diff() > 1).any(),
        starts_late=(_NONCE.min() > 0).fill_null(False) & (0 in asked_for),
        # A payment from a contract has no row, so a complete history need not show its beginning.
        shows_beginning=pl.col("creates").any() | was_funded.fill_null(False),
    )


def cut_off_histories(rows: pl.DataFrame, histories: pl.DataFrame) -> dict[bytes, BlockSet]:
    """The histories that probably lack rows, with the blocks for which each is still complete."""
    cut: dict[bytes, BlockSet] = {}
    replies = _replies(rows, histories).filter(pl.col("is_full").any().over("address"))
    for (address,), history in replies.partition_by("address", as_dict=True).items():
        for limit in _limits(history):
            cut[address] = cut.get(address, limit) & limit
    saved = histories.filter(~pl.col("is_merged"))
    for address in saved.filter("skips_nonces")["address"]:
        cut.setdefault(address, BlockSet())
    for address, first in saved.filter("starts_late").select("address", "first_block").rows():
        cut[address] = cut.get(address, BlockSet.between()) & BlockSet.between(first + 1)
    return cut


def _replies(rows: pl.DataFrame, histories: pl.DataFrame) -> pl.DataFrame:
    """Rows that may have been one reply, and whether that reply `is_full`, so that more may have followed."""
    summary = [
        pl.col("shape", "folder").first(),
        _BLOCK.last().alias("end"),
        pl.len().alias("size"),
        (_BLOCK.diff() >= 0).all().alias("ascends"),
        (_BLOCK.diff() <= 0).all().alias("descends"),
    ]
    adjacent = pl.col("row") - pl.int_range(pl.len()).over("address", "page")
    runs = rows.group_by("address", "page", run=adjacent).agg(summary).drop("run")
    # An account's rows among others', wherever they lie, are judged like those of a merged table.
    scattered = rows.filter(_SHAPE != OWN).group_by("address", "page").agg(summary)
    replies = pl.concat([runs, scattered.with_columns(shape=pl.lit(MERGED))]).join(histories, "address")

    size, is_reply = pl.col("size"), _SHAPE != MERGED
    is_newest_first = pl.col("descends") & ~pl.col("ascends")
    may_be_page = ((size % 10 == 0) | (size % 25 == 0)) & ~(is_newest_first & pl.col("shows_beginning"))
    # Replies that were saved together have one page size, and a longer reply shows that it was not reached.
    least_page_size = size.filter(is_reply & ~may_be_page).max().over("folder").fill_null(0)
    is_page = is_reply & may_be_page & (size > least_page_size)
    is_own_page = (_SHAPE == OWN) & ((size % PAGE_ROWS == 0) | may_be_page & is_newest_first)
    is_longest = size == size.filter(is_reply).max().over("address")  # a history's last page is shorter
    return replies.with_columns(
        is_full=(size % CAP_ROWS == 0) | (is_page | is_own_page) & is_longest.fill_null(False)
    )


def _limits(history: pl.DataFrame) -> Iterator[BlockSet]:
    """For each full reply that no other continues, the blocks that it is complete for."""
    has_missing_page = history["skips_nonces"][0]
    for page, end, ascends, descends in history.filter("is_full")[
        "page", "end", "ascends", "descends"
    ].rows():
        others = history.filter(_SHAPE == OWN, pl.col("page") != page)
        reaches_on = pl.col("end") > end if ascends else pl.col("end") < end
        ends_there = (pl.col("end") == end) & ~pl.col("is_full")
        if not (ascends or descends):  # a query's LIMIT can leave out any rows
            if not others.height:
                yield BlockSet()
        elif has_missing_page or not others.filter(reaches_on | ends_there).height:
            yield BlockSet.between(0, end - 1) if ascends else BlockSet.between(end + 1)
