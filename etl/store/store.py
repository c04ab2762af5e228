"""Open a store to read one version of it, or to change it."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import BinaryIO

from ..blockset import BlockSet
from ..errors import InputError, StoreError, name_some
from . import leases
from .edit import Edit
from .folder import StoreFolder
from .manifest import Manifest, Part

DEFAULT_FOLDER = "gtx-store"


class Store(StoreFolder):
    """Names a store. Nothing is created until something is written, and it can be sent to workers."""

    def __init__(self, location: StoreLike = None) -> None:
        if isinstance(location, Store):
            self.is_lookup, location = location.is_lookup, location.root
        location = location or os.environ.get("GTX_STORE") or DEFAULT_FOLDER
        # `Path` has turned the two slashes of a URL into one.
        if url := re.match(r"([a-zA-Z][a-zA-Z0-9+.-]+):/", os.fspath(location)):
            raise InputError(
                f"A store is a folder, not a URL ({url[1]}://…): it needs file locks and renames. "
                "Give --store a local or mounted folder, and copy that to the service afterwards."
            )
        super().__init__(Path(location).expanduser().resolve())

    def __repr__(self) -> str:
        return f"Store({str(self.root)!r})"

    def for_lookups(self) -> Store:
        """The same store, for fetching whole blocks only to answer a question.

        Such blocks are in every view, but change no snapshot until `request` names them.
        """
        store = Store(self)
        store.is_lookup = True
        return store

    def request(self, blocks: BlockSet) -> None:
        """Note that the user asked for these whole blocks, in case a lookup has stored some already."""
        if not self.is_lookup and blocks & BlockSet(self.manifest().looked_up):
            with self.edit() as edit:
                edit.request(blocks)

    def read(self) -> StoreReader:
        """The store as it is now. Its files stay on disk until the reader is closed."""
        manifest = self.manifest()
        while (lease := leases.take(self.root, manifest.version)) is None:
            manifest, seen = self.manifest(), manifest.version
            if manifest.version == seen:  # a new store, or a copy made without its empty lease file
                break
        return StoreReader(self, manifest, lease)

    @contextmanager
    def edit(self) -> Iterator[Edit]:
        """Change the store in one step, or not at all. Writers take turns; readers never wait."""
        from filelock import FileLock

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
        @cache  # one listing for each table is much quicker than a look for each file
        def present(table: str) -> set[str]:
            folder = self.store.root / "data" / table
            return set(os.listdir(folder) if folder.is_dir() else ())  # noqa: PTH208 (Paths are slow to make)

        return sorted(
            part.path(table)
            for part in parts
            for table in part.files
            if f"{part.name}.parquet" not in present(table)
        )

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
