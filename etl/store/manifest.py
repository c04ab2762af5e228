"""The manifest: which files of a store are current, and what they cover."""

from collections.abc import Iterable

from msgspec import Struct

from ..blockset import BlockSet

FORMAT = 1

# Kinds of part. Any other kind holds results derived from whole blocks, and goes when they go.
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
    unfinished_fetches: dict[str, int] = {}  # digest of an address fetch: the end block that it fixed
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


def blocks_of(parts: Iterable[Part]) -> BlockSet:
    return BlockSet((run.first, run.last) for part in parts for run in part.runs)
