"""The view `features`."""

from gtx.etl.blockset import BlockSet
from gtx.etl.store import StoreReader

from ..db import connection, scans
from ..features.definitions import define
from ..features.views import public_view
from .records import find_snapshot, folder_of


def features(reader: StoreReader, blocks: BlockSet | None) -> str:
    if any(folder_of(reader.store).glob("*.json")):
        snapshot = find_snapshot(reader.store)
        columns, rows = snapshot.definition.columns, scans.scan_files([snapshot.intact_path()])
    else:
        columns = define().columns
        rows = scans.no_rows({"address": "VARCHAR"} | {column.name: "DOUBLE" for column in columns})
    return public_view("One row per account in the newest snapshot.", columns, rows)


PUBLIC: dict[str, connection.Supplier] = {"features": features}
