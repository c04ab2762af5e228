"""The view `paper_features`, and what it reads. Their SQL depends on the store."""

from collections.abc import Iterable

from gtx.etl.blockset import BlockSet
from gtx.etl.store import StoreReader
from gtx.sql.text import identifier

from ..db import connection
from .cohort import covered_cohort
from .definitions import Column, define
from .engine import select_addresses, select_features, window_macro
from .index import indexed_activity


def paper_features(reader: StoreReader, blocks: BlockSet | None) -> str:
    about = "One row per covered account: the 13 features, computed live with a window of 10 minutes."
    paper = define("paper")
    rows = select_features(paper.names, "FROM covered_accounts")
    # The condition always holds. From it DuckDB infers that a filter on `address`, in any letter case, is one
    # on the lowercase `account`, which it passes down to the index.
    return public_view(about, paper.columns, f"{rows} WHERE account = lower(address)")


def covered_activity(reader: StoreReader, blocks: BlockSet | None) -> str:
    """The activity in the blocks that all covered accounts share."""
    shared = covered_cohort(reader).blocks
    return indexed_activity(reader, shared if blocks is None else shared & blocks)


def covered_accounts(reader: StoreReader, blocks: BlockSet | None) -> str:
    """Here an account is its address and not a number, so that a query's filter on one reaches the index."""
    addresses = covered_cohort(reader).addresses
    chosen = "FROM covered_activity WHERE is_sent" if addresses is None else select_addresses(addresses)
    return f"SELECT address AS account, any_value(address) AS address FROM ({chosen}) GROUP BY account"


def public_view(about: str, columns: Iterable[Column], rows: str) -> str:
    header = ["-- @public", f"-- {about}", "--   address: The account"]
    names = ["address COLLATE nocase AS address"]
    for column in columns:
        note = f"{column.name}: {column.description or 'Your own feature'}"
        # On one line, or a record from elsewhere could end the comment and go on as SQL.
        header.append("--   " + " ".join((f"{note} [{column.unit}]" if column.unit else note).split()))
        names.append(identifier(column.name))
    return "\n".join([*header, f"SELECT {', '.join(names)} FROM ({rows})"])


PUBLIC: dict[str, connection.Supplier] = {"paper_features": paper_features}
SUPPLIED: dict[str, connection.Supplier] = PUBLIC | {
    "indexed_activity": indexed_activity,
    "covered_activity": covered_activity,
    "covered_accounts": covered_accounts,
    "account_history": lambda *_: "SELECT address AS account, * EXCLUDE (address) FROM covered_activity",
    "window_seconds": lambda *_: window_macro(define().window_seconds),
}
