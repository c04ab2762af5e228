"""What a user asks `gtx check` about: addresses, transaction hashes and ENS names, in a list or a column."""

import polars as pl

from ....errors import InputError
from .addresses import ADDRESS_SPELLINGS, parse_list, plain_hex
from .patterns import ADDRESS_OR_HASH_DIGITS, ENS_NAME
from .table import FileLike, Table, table_or_text, with_address_column

MOST_SUBJECTS = 1_000_000

_HASH_NAMES = ("transaction_hash", "tx_hash", "txhash", "txn_hash", "hash", "transaction", "tx")
_SPELLINGS = {"address": ("subject", "subjects", *ADDRESS_SPELLINGS["address"], *_HASH_NAMES)}


def read_subjects(path: FileLike) -> list[str]:
    """One for each row, in order and in lowercase. A cell that is none of the three is returned as it is."""
    found = table_or_text(path, _SPELLINGS)
    table = with_address_column(found) if isinstance(found, Table) else parse_list(str(path), found)
    if not 0 < table.rows.height <= MOST_SUBJECTS:
        raise InputError(
            f"{table.source} holds {table.rows.height:,} rows. Give from 1 to {MOST_SUBJECTS:,}."
        )
    typed = table.text("address").fill_null("")
    subject = plain_hex(typed)
    is_subject = subject.str.contains(f"^0x{ADDRESS_OR_HASH_DIGITS}$|{ENS_NAME}")
    return table.rows.select(pl.when(is_subject).then(subject).otherwise(typed)).to_series().to_list()
