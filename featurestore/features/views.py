"""The SQL behind `features` and `paper_features` that depends on the store."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from gtx.etl.blockset import BlockSet
from gtx.sql.text import identifier, literal

from ..db import connection, scans
from ..snapshots.records import find_snapshot, folder_of
from .definitions import Column, define, set_columns
from .scope import covered_scope

if TYPE_CHECKING:
    from gtx.etl.store import StoreReader


def features(reader: StoreReader, blocks: BlockSet | None) -> str:
    if any(folder_of(reader.store).glob("*.json")):
        snapshot = find_snapshot(reader.store)
        columns, rows = snapshot.definition.columns, scans.scan_files([snapshot.path])
    else:
        columns = define().columns
        rows = scans.no_rows({"address": "VARCHAR"} | {column.name: "DOUBLE" for column in columns})
    about = "One row per account in the newest snapshot."
    return _described(about, "address COLLATE nocase", columns, f"({rows})")


def paper_features(reader: StoreReader, blocks: BlockSet | None) -> str:
    about = "One row per covered account: the 13 features, computed live with a window of 10 minutes."
    return _described(about, "to_hex_text(address)", set_columns("paper"), "paper_set")


def stored_activity(reader: StoreReader, blocks: BlockSet | None) -> str:
    """The transactions in the blocks that all covered accounts share."""
    shared = covered_scope(reader).blocks
    return scans.stored_transactions(reader, shared if blocks is None else shared & blocks)


def stored_addresses(reader: StoreReader, blocks: BlockSet | None) -> str:
    return select_accounts(covered_scope(reader).addresses, scans.stored_transactions(reader, blocks))


def select_accounts(addresses: Sequence[str] | None, transactions: str) -> str:
    """The listed addresses, or without a list, the senders of `transactions`."""
    if addresses is not None:
        return select_addresses(addresses)
    return f"SELECT DISTINCT from_address AS address FROM ({transactions}) WHERE from_address IS NOT NULL"


def select_addresses(addresses: Sequence[str]) -> str:
    if not addresses:
        return scans.no_rows({"address": "BLOB"})
    listed = literal(",".join(address[2:] for address in addresses))
    return f"SELECT unhex(unnest(string_split({listed}, ','))) AS address"


def _described(about: str, address: str, columns: Iterable[Column], source: str) -> str:
    header, names = ["-- @public", f"-- {about}", "--   address: The account"], [f"{address} AS address"]
    for column in columns:
        note = f"{column.name}: {column.description or 'Your own feature'}"
        # On one line, or a record from elsewhere could end the comment and go on as SQL.
        header.append("--   " + " ".join((f"{note} [{column.unit}]" if column.unit else note).split()))
        names.append(identifier(column.name))
    return "\n".join([*header, f"SELECT {', '.join(names)} FROM {source}"])


PUBLIC: dict[str, connection.Supplier] = {"features": features, "paper_features": paper_features}
SUPPLIED = PUBLIC | {"stored_activity": stored_activity, "stored_addresses": stored_addresses}
