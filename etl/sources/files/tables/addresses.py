"""Addresses as a list, a text file or a table's column."""

import os
import re
from collections.abc import Iterable, Sequence

import polars as pl

from ....errors import InputError
from .headers import LIKE_AN_ADDRESS
from .patterns import ADDRESS, ADDRESS_OR_HASH_DIGITS, ENS_NAME, names_a_file, split_list
from .table import LINE, Table, read_table, table_or_text, with_address_column

MOST_ADDRESSES = 10_000_000

type AddressesLike = str | os.PathLike[str] | Iterable[str]

ADDRESS_SPELLINGS = {
    "address": (
        *("addresses", "account", "accounts", "addr", "wallet", "wallets"),
        *("account_address", "wallet_address", "eth_address", "ethereum_address"),
    )
}


def read_addresses(given: AddressesLike, *, allow_ens: bool = False) -> list[str]:
    """Lowercase addresses, each once, in the order given. A string is a file or a comma-separated list."""
    if isinstance(given, os.PathLike) or (isinstance(given, str) and names_a_file(given)):
        found = table_or_text(given, ADDRESS_SPELLINGS)
        table = with_address_column(found) if isinstance(found, Table) else parse_list(str(given), found)
    elif hasattr(given, "collect_schema") or hasattr(given, "columns"):  # a frame of polars or pandas
        table = read_table(given, ADDRESS_SPELLINGS)  # type: ignore[arg-type]
    else:
        items = split_list(given) if isinstance(given, str) else [str(item) for item in given]
        rows = pl.DataFrame({"address": items}, {"address": pl.String}).with_row_index(LINE, offset=1)
        table = Table("--addresses", rows, unit="item")
    if not 0 < table.rows.height <= MOST_ADDRESSES:
        raise InputError(
            f"{table.source} holds {table.rows.height:,} addresses. Give from 1 to {MOST_ADDRESSES:,}."
        )
    return address_column(table, allow_ens=allow_ens).unique(maintain_order=True).to_list()


def read_address(text: str) -> str:
    """One address that was given by itself, in lowercase."""
    # Most need no cleaning, and building a table takes longer than the server's whole lookup.
    if re.fullmatch(ADDRESS, str(text).lower()):
        return str(text).lower()
    return str(address_column(Table("", pl.DataFrame({LINE: 1, "address": str(text)})))[0])


def address_column(table: Table, *, allow_ens: bool = False) -> pl.Series:
    """A table's addresses as lowercase 0x text. The first bad one is reported with its line."""
    address = plain_hex(table.text("address"))
    is_name = address.str.contains(ENS_NAME)
    table.refuse(
        ~(address.str.contains(f"^{ADDRESS}$") | is_name).fill_null(False),
        "address",
        "is not an address. An address is 0x and 40 hexadecimal digits",
    )
    if not allow_ens:
        table.refuse(
            is_name, "address", "is an ENS name, which only `gtx fetch --rpc` resolves. Give its address"
        )
    return table.rows.select(address).to_series()


def plain_hex(cell: pl.Expr) -> pl.Expr:
    """An address or a hash in lowercase, with 0x, and without what programs put around it."""
    # Spreadsheets keep a cell as text with a leading apostrophe, or as ="…".
    text = cell.str.strip_chars("'\"= \u200b\ufeff").str.to_lowercase()
    # Dune has written \x for 0x, and its queries often make links to an explorer.
    text = text.str.replace(r"^.*/(?:address|tx)/(0x[0-9a-f]+).*$", "$1")
    return text.str.replace(rf"^(?:\\x)?{ADDRESS_OR_HASH_DIGITS}$", "0x$1")


def addresses_option(addresses: Sequence[str]) -> str:
    """A value for `--addresses` in a suggested command."""
    return ",".join(addresses) if 0 < len(addresses) <= 5 else "FILE_OR_LIST"


def parse_list(source: str, text: str) -> Table:
    """Lines of addresses, perhaps under a title and with notes beside them."""
    found: list[tuple[int, str]] = []
    for number, line in enumerate(text.split("\n"), start=1):
        words = re.findall(r"""[^\s,;|"'\[\]]+""", line.partition("#")[0])
        meant = [word for word in words if LIKE_AN_ADDRESS.search(word)]
        is_title = not found and not meant
        if is_title and sum(bool(re.search("from|to|hash", word, re.IGNORECASE)) for word in words) > 1:
            raise InputError(f"{source} has no `address` column. Name the column that holds the addresses.")
        if words and not is_title:
            found += [(number, word) for word in meant or [line.strip()]]
    return Table(source, pl.DataFrame(found, {LINE: pl.Int64, "address": pl.String}, orient="row"))
