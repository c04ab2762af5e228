"""The manifest: which files of a store are current, and what they cover."""

import re
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from ..blockset import BlockSet
from ..errors import StoreError

FORMAT = 1

# Kinds of part. A part of any other kind is derived from its blocks, and is dropped with them.
BLOCKS = "blocks"
HISTORIES = "histories"
COVERAGE = "coverage"


class Run(Struct, array_like=True, frozen=True, gc=False):
    """Consecutive blocks, with the hashes that link them to their neighbours where those are known."""

    first: int
    last: int
    parent_hash: str | None = None
    last_hash: str | None = None


class File(Struct, array_like=True, frozen=True, gc=False):
    rows: int
    size: int
    checksum: str


class Part(Struct, gc=False):
    """Parquet files that were written together, one for each table."""

    kind: str
    tag: str  # the source or definition behind the rows; only parts with equal tags are merged
    name: str
    runs: list[Run]
    files: dict[str, File]
    born: int = 0  # the manifest version that first listed it

    @property
    def blocks(self) -> BlockSet:
        return blocks_of([self])

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())

    def overlaps(self, blocks: BlockSet) -> bool:
        return any(blocks.overlaps(run.first, run.last) for run in self.runs)

    def path(self, table: str) -> str:
        return f"data/{table}/{self.name}.parquet"


class Retired(Struct):
    """Replaced files, kept while a reader of a version in `born <= version < until` is open."""

    paths: list[str]
    born: int
    until: int


class Manifest(Struct):
    format: int = FORMAT
    version: int = 0
    chain_id: int | None = None
    simulated: bool = False
    finalized: int = -1  # blocks above this one can still be reorganised
    blocks_dropped_at: int = 0  # the last version that removed or replaced stored blocks or histories
    unfinished_fetches: dict[str, int] = {}  # the end block of each fetch of histories, by its digest
    parts: list[Part] = []  # in block order
    retired: list[Retired] = []

    def parts_with(self, table: str, blocks: BlockSet | None = None) -> list[Part]:
        """The parts that hold `table`, or only those of them that touch `blocks`."""
        return [
            part for part in self.parts if table in part.files and (blocks is None or part.overlaps(blocks))
        ]

    def covered(self, table: str = "transactions") -> BlockSet:
        """The whole blocks for which `table` is stored. Imported blocks can lack logs."""
        return blocks_of(self.parts_with(table))

    def rows(self, table: str) -> int:
        return sum(part.files[table].rows for part in self.parts_with(table))


class _Versioned(Struct):
    format: int


def decode_manifest(path: Path) -> Manifest:
    text = path.read_bytes()
    try:
        if (found := msgspec.json.decode(text, type=_Versioned).format) != FORMAT:
            raise StoreError(
                f"{path.parent} has format version {found}, and this gtx reads {FORMAT}. Upgrade gtx."
            )
        manifest = msgspec.json.decode(text, type=Manifest)
        _check_paths(manifest)
    except ValueError as error:
        raise StoreError(
            f"{path} is damaged or is not a gtx manifest ({error}). "
            "Restore it from a backup, or choose another folder with --store."
        ) from None
    return manifest


def _check_paths(manifest: Manifest) -> None:
    """A store from elsewhere must not make gtx read or delete files outside it."""
    names = "".join(name for part in manifest.parts for name in (part.name, *part.files))
    retired = "".join(f"{path} " for entry in manifest.retired for path in entry.paths)
    if not re.fullmatch(r"[\w-]*", names) or not re.fullmatch(r"(data/\w+/[\w-]+\.parquet )*", retired):
        raise ValueError("it names a file outside the store")


def blocks_of(parts: Iterable[Part]) -> BlockSet:
    return BlockSet((run.first, run.last) for part in parts for run in part.runs)
