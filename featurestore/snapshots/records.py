"""The snapshots in a store's `features/` folder: a Parquet file each, and a record of what it holds."""

from contextlib import AbstractContextManager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from gtx.etl.blockset import BlockSet
from gtx.etl.checksums import DamagedFile, checksum_list, replacing_checked, require_intact
from gtx.etl.disk import write_atomically
from gtx.etl.errors import InputError, StoreError, name_some
from gtx.etl.store import Store, StoreLike

from ..features.definitions import FeatureDefinition, Population

if TYPE_CHECKING:
    import polars as pl


class Snapshot(msgspec.Struct, frozen=True):
    """Its file has `address`, as lowercase text, and then the definition's columns, sorted by address."""

    name: str
    path: Path
    definition: FeatureDefinition
    blocks: BlockSet  # every account is seen over these
    as_of_block: int
    accounts: int
    idle_accounts: int  # those with no transaction in the blocks
    population: Population
    population_digest: str
    data_digest: str  # of where the blocks' rows came from
    data_version: int  # of the store, when a build last found these rows
    checksum: str  # of its file
    built_at: datetime

    @property
    def span(self) -> int:
        """The number of blocks that it sees."""
        return len(self.blocks)

    @property
    def record_path(self) -> Path:
        return self.path.with_suffix(".json")

    @property
    def bytes_on_disk(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def intact_path(self) -> Path:
        """Its file, once that is known to hold what was written."""
        remedy = f"Repeat its `gtx features build`, or run `gtx features remove {self.name}`."
        require_intact(self.path.parents[1], self.path, remedy, self.checksum)
        return self.path

    def read(self, where: pl.Expr | bool = True) -> pl.DataFrame:
        import polars as pl

        rows = pl.scan_parquet(self.intact_path(), glob=False, hive_partitioning=False)
        return rows.select("address", *self.definition.names).filter(where).collect()


def folder_of(store: StoreLike) -> Path:
    return Store(store).root / "features"


def list_snapshots(store: StoreLike) -> list[Snapshot]:
    """Newest first. The newest is the one that `gtx features build` last gave, built afresh or not."""
    snapshots = []
    for path in folder_of(store).glob("*.json"):
        with suppress(FileNotFoundError):  # removed meanwhile
            snapshots.append(_load(path))
    chosen = _chosen_name(folder_of(store))
    return sorted(snapshots, key=lambda each: (each.name == chosen, each.built_at, each.name), reverse=True)


def find_snapshot(store: StoreLike, name: str | None = None) -> Snapshot:
    """The newest snapshot, or the one whose name is or begins with `name`."""
    return _load(_find_record(store, name))


def save_snapshot(snapshot: Snapshot) -> None:
    """Publish a snapshot whose Parquet file is in place. Its name and path are those of its record."""
    fields = msgspec.structs.asdict(snapshot) | {"blocks": snapshot.blocks.ranges}
    record = {key: value for key, value in fields.items() if key not in ("name", "path")}
    with replacing_checked(snapshot.record_path) as temporary:
        temporary.write_bytes(msgspec.json.format(msgspec.json.encode(record)))


def make_newest(snapshot: Snapshot) -> None:
    if _chosen_name(snapshot.path.parent) != snapshot.name:
        write_atomically(snapshot.path.parent / "newest", snapshot.name.encode())


def changing_snapshots(store: StoreLike) -> AbstractContextManager[object]:
    """Builds and removals in one store take turns."""
    from filelock import FileLock

    return FileLock(Store(store).root / "features.lock")


def remove_snapshots(store: StoreLike, names: list[str]) -> list[str]:
    """Remove all of them, damaged or not, or none if a name is wrong. Return their full names."""
    records = list(dict.fromkeys(_find_record(store, name) for name in names))
    with changing_snapshots(store):  # a build may be starting from one of them
        for record in records:
            for path in (record, checksum_list(record), record.with_suffix(".parquet")):
                path.unlink(missing_ok=True)
    return [record.stem for record in records]


def _find_record(store: StoreLike, name: str | None) -> Path:
    folder = folder_of(store)
    records = {path.stem: path for path in sorted(folder.glob("*.json"))}
    if not records:
        raise StoreError(f"{folder.parent} has no snapshot of features. Run `gtx features build`.")
    if name is None:
        return records.get(_chosen_name(folder)) or list_snapshots(store)[0].record_path
    matches = [name] if name in records else [each for each in records if name and each.startswith(name)]
    if len(matches) != 1:
        problem = f"Several snapshots begin with {name!r}" if matches else f"There is no snapshot {name!r}"
        raise InputError(f"{problem}. Choose one of: {name_some(matches or list(records))}.")
    return records[matches[0]]


def _chosen_name(folder: Path) -> str:
    try:
        return (folder / "newest").read_text(errors="replace")
    except FileNotFoundError:
        return ""


def _load(record: Path) -> Snapshot:
    def convert(kind: type, value: object) -> object:
        return BlockSet(msgspec.convert(value, list[tuple[int, int]])) if kind is BlockSet else value

    content, remedy = record.read_bytes(), f"Run `gtx features remove {record.stem}`, and build it again."
    require_intact(record.parents[1], record, remedy)
    try:
        fields = msgspec.json.decode(content, type=dict)
        place = {"name": record.stem, "path": record.with_suffix(".parquet")}
        return msgspec.convert(fields | place, Snapshot, dec_hook=convert)
    except ValueError as error:
        raise DamagedFile(f"{record} is damaged ({error}). {remedy}") from None
