"""The files of the activity index. A segment holds the activity in some of the store's parts.

Its folder has `addresses.parquet`, which numbers its addresses in order, `activity.parquet`, sorted by
that number, and a record, which is written last. A segment never changes, and needs no other.
"""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import duckdb
import msgspec

from gtx.etl.checksums import DamagedFile, require_all_intact
from gtx.etl.disk import checksum_of, replacing, write_atomically
from gtx.sql import catalog

from ..db.scans import scan_files
from ..db.workspace import workspace, write_parquet
from .definitions import digest_of

_RECORD, _ADDRESSES, _ACTIVITY = "segment.json", "addresses.parquet", "activity.parquet"
_ADDRESS_AS_TEXT = "'0x' || lower(hex(address))"
# Looking up an account reads one row group of each file.
_ROW_GROUP_ROWS = {_ADDRESSES: 8_192, _ACTIVITY: 65_536}
_ENCODING = ("PARQUET_VERSION v2", "COMPRESSION uncompressed")  # its packed integers compress little further
_NUMBER_ADDRESSES = """
    CREATE TABLE numbered AS
    SELECT (row_number() OVER ())::INTEGER AS number, address, hash(address) AS address_hash
    FROM (
        SELECT from_address AS address FROM ({transactions}) WHERE address IS NOT NULL
        UNION SELECT coalesce(to_address, contract_address) AS address FROM ({transactions})
        WHERE address IS NOT NULL
        ORDER BY address
    )
"""


class Segment(msgspec.Struct, frozen=True):
    layout: str  # see `current_layout`
    table: str
    parts: frozenset[str]
    checksums: dict[str, str] = {}

    @property
    def name(self) -> str:
        return f"{self.table}_{digest_of(self.layout, *sorted(self.parts))}"


def current_layout() -> str:
    """Changes with what a segment holds. DuckDB's `hash` may differ between its versions."""
    return digest_of(catalog.definition("activity").body, duckdb.__version__)


def scan_segment(folder: Path) -> str:
    addresses, activity = (scan_files([folder / name]) for name in (_ADDRESSES, _ACTIVITY))
    return f"SELECT * EXCLUDE (number) FROM ({addresses}) JOIN ({activity}) USING (number)"


def scan_unindexed(transactions: str) -> str:
    """The rows that a segment of these transactions would have."""
    columns = f"* EXCLUDE (address_hash) REPLACE ({_ADDRESS_AS_TEXT} AS address)"
    return f"SELECT {columns} FROM ({_activity_of(transactions)})"


def write_segment(folder: Path, segment: Segment, transactions: str, memory_limit: int | None) -> None:
    with workspace(memory_limit) as database:
        database.execute(_NUMBER_ADDRESSES.format(transactions=transactions))
        # Hashes are joined in half the time, and do as well unless two addresses share one.
        query = "SELECT count(DISTINCT address_hash) = count(*) FROM numbered"
        key = "address_hash" if database.execute(query).fetchall()[0][0] else "address"
        queries = {
            _ADDRESSES: f"SELECT number, {_ADDRESS_AS_TEXT} AS address FROM numbered",
            _ACTIVITY: f"""
                SELECT number, activity.* EXCLUDE (address, address_hash)
                FROM ({_activity_of(transactions)}) AS activity JOIN numbered USING ({key}) ORDER BY number
            """,
        }
        for name, query in queries.items():
            with replacing(folder / name) as temporary:
                write_parquet(
                    database, query, temporary, *_ENCODING, f"ROW_GROUP_SIZE {_ROW_GROUP_ROWS[name]}"
                )
    checksums = {name: checksum_of(folder / name) for name in queries}
    record = msgspec.structs.replace(segment, checksums=checksums)
    write_atomically(folder / _RECORD, msgspec.json.encode(record))


def read_segment(folder: Path) -> Segment | None:
    """None where it is unfinished, damaged or of another layout."""
    with suppress(OSError, msgspec.DecodeError, UnicodeError, KeyError, DamagedFile):
        segment = msgspec.json.decode((folder / _RECORD).read_bytes(), type=Segment)
        if (segment.name, segment.layout) == (folder.name, current_layout()):
            checksums = {str(folder / name): segment.checksums[name] for name in (_ADDRESSES, _ACTIVITY)}
            require_all_intact(folder.parents[1], checksums, remedy="")
            return segment
    return None


def hold_segment(folder: Path) -> BinaryIO | None:
    """Keep it from being deleted until the returned file is closed. None means that it has just gone."""
    with suppress(FileNotFoundError):
        record = (folder / _RECORD).open("rb")
        fcntl.flock(record, fcntl.LOCK_SH)
        if os.fstat(record.fileno()).st_nlink:
            return record
        record.close()
    return None


def delete_unless_held(folder: Path) -> None:
    with suppress(BlockingIOError), (folder / _RECORD).open("ab") as record:
        fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(folder)


def _activity_of(transactions: str) -> str:
    return f"WITH stored_transactions AS ({transactions}) FROM ({catalog.definition('activity').body})"
