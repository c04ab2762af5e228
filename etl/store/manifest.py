"""The manifest: which files of a store are current, and what they cover."""

import re
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from ..blockset import BlockSet
from ..errors import StoreError

FORMAT = 2  # what this gtx writes; it reads the earlier ones too

# Kinds of part. A part of any other kind is derived from its blocks, and is dropped with them.
BLOCKS = "blocks"
HISTORIES = "histories"
COVERAGE = "coverage"

# The tags of histories and coverage, which say what brought them.
FETCHED, IMPORTED = "", "import"
LOOKED_UP = "lookup"  # fetched only to answer a question about the address

_CHECKSUM_KEY = b',"checksum":'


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
    data_version: int = 0  # the last version that changed the default accounts or blocks of a snapshot
    looked_up: tuple[tuple[int, int], ...] = ()  # ranges of whole blocks that only a lookup asked for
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

    def requested_blocks(self) -> BlockSet:
        """The whole blocks that the user fetched or imported: those that a snapshot sees."""
        return self.covered() - BlockSet(self.looked_up)

    def rows(self, table: str) -> int:
        return sum(part.files[table].rows for part in self.parts_with(table))


class _Versioned(Struct):
    format: int


def encode_manifest(manifest: Manifest) -> bytes:
    """JSON whose last key is the checksum of all that comes before that key."""
    body = msgspec.json.encode(manifest).removesuffix(b"}")
    return body + _CHECKSUM_KEY + _ending(body)


def _ending(body: bytes) -> bytes:
    return f'"{xxh3_64_hexdigest(body)}"}}'.encode()


def decode_manifest(path: Path) -> Manifest:
    text = path.read_bytes()
    try:
        body, key, ending = text.rpartition(_CHECKSUM_KEY)
        if key and ending != _ending(body):
            raise ValueError("its checksum does not match")
        if not 1 <= (found := msgspec.json.decode(text, type=_Versioned).format) <= FORMAT:
            raise StoreError(
                f"{path.parent} has format version {found}, and this gtx reads up to {FORMAT}. Upgrade gtx."
            )
        manifest = msgspec.json.decode(text, type=Manifest)
        _check_paths(manifest)
    except ValueError as error:
        raise StoreError(
            f"{path} is damaged or is not a gtx manifest ({error}). "
            "Restore it from a backup, or choose another folder with --store."
        ) from None
    return _from_format_1(manifest) if found == 1 else manifest


def _from_format_1(manifest: Manifest) -> Manifest:
    """Fill in what format 1 did not record. The store on disk changes only when it is next written to."""
    inputs = [part for part in manifest.parts if part.kind in (BLOCKS, COVERAGE) and part.tag != LOOKED_UP]
    manifest.data_version = max([manifest.blocks_dropped_at, *(part.born for part in inputs)])
    if any(part.tag == IMPORTED for part in manifest.parts_with(COVERAGE)):
        for part in manifest.parts_with(HISTORIES):  # any of their rows may be imported
            part.tag = IMPORTED
    return manifest


def _check_paths(manifest: Manifest) -> None:
    """A store from elsewhere must not make gtx read or delete files outside it."""
    names = "".join(name for part in manifest.parts for name in (part.name, *part.files))
    retired = "".join(f"{path} " for entry in manifest.retired for path in entry.paths)
    if not re.fullmatch(r"[\w-]*", names) or not re.fullmatch(r"(data/\w+/[\w-]+\.parquet )*", retired):
        raise ValueError("it names a file outside the store")


def blocks_of(parts: Iterable[Part]) -> BlockSet:
    return BlockSet((run.first, run.last) for part in parts for run in part.runs)
