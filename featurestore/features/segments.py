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
    rows = f"FROM ({_activity_of(transactions)}) WHERE address IS NOT NULL"
    return f"SELECT * REPLACE ({_ADDRESS_AS_TEXT} AS address) {rows}"


def write_segment(folder: Path, segment: Segment, transactions: str, memory_limit: int | None) -> None:
    activity = _activity_of(transactions)
    parties = f"""
        SELECT from_address AS address FROM ({transactions})
        UNION ALL SELECT coalesce(to_address, contract_address) FROM ({transactions})
    """
    queries = {
        _ADDRESSES: f"SELECT number, {_ADDRESS_AS_TEXT} AS address FROM numbered",
        _ACTIVITY: f"SELECT number, activity.* EXCLUDE (address) FROM ({activity}) AS activity "
        "JOIN numbered USING (address) ORDER BY number",
    }
    with workspace(memory_limit) as database:
        database.execute(
            "CREATE TABLE numbered AS SELECT (row_number() OVER ())::INTEGER AS number, address "
            f"FROM (SELECT DISTINCT address FROM ({parties}) WHERE address IS NOT NULL ORDER BY address)"
        )
        for name, query in queries.items():
            with replacing(folder / name) as temporary:
                row_groups = f"ROW_GROUP_SIZE {_ROW_GROUP_ROWS[name]}"
                write_parquet(
                    database, query, temporary, "PARQUET_VERSION v2", "COMPRESSION uncompressed", row_groups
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
