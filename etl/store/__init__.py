"""A store: a folder of Parquet files for one chain, and the manifest that lists them."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import msgspec

from ..blockset import BlockSet
from ..datasets import to_parquet
from ..disk import checksum_of, replacing, unique_suffix, write_atomically
from ..errors import StoreError, name_some
from . import leases
from .manifest import FORMAT, File, Manifest, Part, Run

if TYPE_CHECKING:
    import pyarrow as pa

    from .edit import Edit

DEFAULT_FOLDER = "gtx-store"
_PLAIN_NAME = re.compile(r"[\w-]+")


class _Versioned(msgspec.Struct):
    format: int


class Store:
    """Names a store. Nothing is created until something is written, and it can be sent to workers."""

    def __init__(self, location: StoreLike = None) -> None:
        if isinstance(location, Store):
            location = location.root
        self.root: Path = (
            Path(location or os.environ.get("GTX_STORE") or DEFAULT_FOLDER).expanduser().resolve()
        )
        self.manifest_path = self.root / "manifest.json"

    def __repr__(self) -> str:
        return f"Store({str(self.root)!r})"

    def manifest(self) -> Manifest:
        """What the store holds now. To open the files that it lists, use `read`."""
        try:
            text = self.manifest_path.read_bytes()
        except FileNotFoundError:
            # Only a first write that was killed leaves version 1 on offer with no manifest.
            is_lost = any(lease.name != "1" for lease in self.root.glob("leases/[0-9]*"))
            if is_lost and not self.manifest_path.exists():
                raise StoreError(
                    f"{self.manifest_path} is missing, and nothing else tells which files are current. "
                    "Restore it from a backup, or fetch into another folder with --store."
                ) from None
            return Manifest()
        except NotADirectoryError:
            raise StoreError(f"{self.root} is not a folder. Give --store a folder.") from None
        try:
            if (found := msgspec.json.decode(text, type=_Versioned).format) != FORMAT:
                raise StoreError(
                    f"{self.root} has format version {found}, and this gtx reads {FORMAT}. Upgrade gtx."
                )
            manifest = msgspec.json.decode(text, type=Manifest)
            _check_paths(manifest)
        except ValueError as error:
            raise StoreError(
                f"{self.manifest_path} is damaged or is not a gtx manifest ({error}). "
                "Restore it from a backup, or choose another folder with --store."
            ) from None
        return manifest

    def read(self) -> StoreReader:
        """The store as it is now. Its files stay on disk until the reading is closed."""
        manifest = self.manifest()
        while (lease := leases.take(self.root, manifest.version)) is None:
            manifest, seen = self.manifest(), manifest.version
            if manifest.version == seen:  # a new store, or a copy made without its empty lease file
                break
        return StoreReader(self, manifest, lease)

    def stage(self, kind: str, tag: str, blocks: BlockSet, tables: Mapping[str, pa.Table]) -> Part:
        """Write a part's files, in any process and with no lock. An `Edit` then makes them current."""
        import xxhash

        name = f"{blocks.first:09}_to_{blocks.last:09}_{unique_suffix()}" if blocks else unique_suffix()
        part = Part(kind, tag, name, _runs(blocks, tables.get("blocks")), files={})
        for table, rows in tables.items():
            content = memoryview(to_parquet(table, rows))
            write_atomically(self.staged_path(part, table), content)
            part.files[table] = File(rows.num_rows, len(content), xxhash.xxh3_64_hexdigest(content))
        return part

    def stage_with(self, kind: str, tag: str, blocks: BlockSet, write: Callable[[Path], int]) -> Part:
        """Stage a part with one table, named as its kind. `write` fills a file and returns its rows."""
        part = self.stage(kind, tag, blocks, {})
        with replacing(path := self.staged_path(part, kind)) as temporary:
            rows = write(temporary)
        part.files[kind] = File(rows, path.stat().st_size, checksum_of(path))
        return part

    def staged_path(self, part: Part, table: str) -> Path:
        return self.root / "staging" / f"{part.name}.{table}"

    def load(self, part: Part, table: str, columns: list[str] | None = None) -> pa.Table:
        """Read one file of a current part."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            return pq.ParquetFile(self.root / part.path(table)).read(columns)
        except (OSError, pa.ArrowInvalid) as error:
            raise StoreError(f"Cannot read {part.path(table)} ({error}). Run `gtx verify`.") from None

    @contextmanager
    def edit(self) -> Iterator[Edit]:
        """Change the store in one step, or not at all. Writers take turns; readers never wait."""
        from filelock import FileLock

        from .edit import Edit

        self.root.mkdir(parents=True, exist_ok=True)
        with FileLock(self.root / "write.lock"):
            edit = Edit(self, self.manifest())
            yield edit
            edit.commit()


StoreLike = Store | str | os.PathLike[str] | None


@dataclass
class StoreReader:
    """One version of a store."""

    store: Store
    manifest: Manifest
    lease: BinaryIO | None

    def missing_files(self, parts: Iterable[Part]) -> list[str]:
        """One listing for each table: asking after each file would take seconds in a large store."""
        listed: dict[str, set[str]] = defaultdict(set)
        for part in parts:
            name = f"{part.name}.parquet"
            for table in part.files:
                listed[table].add(name)
        for table, names in listed.items():
            if (folder := self.store.root / "data" / table).is_dir():
                names.difference_update(os.listdir(folder))  # noqa: PTH208 (Paths are slow to make)
        return sorted(f"data/{table}/{name}" for table, names in listed.items() for name in names)

    def require_files(self, parts: Iterable[Part]) -> None:
        if missing := self.missing_files(parts):
            raise StoreError(
                f"The store has lost {name_some(missing, 2)}. Restore what is lost, or run "
                "`gtx verify --mend` and fetch again."
            )

    def close(self) -> None:
        if self.lease:
            self.lease.close()

    def __enter__(self) -> StoreReader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _runs(blocks: BlockSet, headers: pa.Table | None) -> list[Run]:
    if headers is None:
        return [Run(first, last) for first, last in blocks.ranges]
    row_of = {number: row for row, number in enumerate(headers["block_number"].to_pylist())}

    def hash_at(column: str, number: int) -> str | None:
        value = headers[column][row_of[number]].as_py()
        return value.hex() if value else None

    return [
        Run(first, last, hash_at("parent_hash", first), hash_at("block_hash", last))
        for first, last in blocks.ranges
    ]


def _check_paths(manifest: Manifest) -> None:
    """A store from elsewhere must not make gtx read or delete files outside it."""
    names = {table for part in manifest.parts for table in part.files}
    plain = _PLAIN_NAME.fullmatch("-".join([*names, *(part.name for part in manifest.parts), "-"]))
    retired = (path for entry in manifest.retired for path in entry.paths)
    if not plain or not all(re.fullmatch(r"data/\w+/[\w-]+\.parquet", path) for path in retired):
        raise ValueError("it names a file outside the store")
