"""What a file in this folder declares about its table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pyarrow as pa

    from ._rows import Mask, Rows

Tables = dict[str, "pa.Table"]  # by the name of their dataset

# For each rule of a table: which of its rows break it, and what to say of their blocks.
Rules = Iterator[tuple["Mask", str]]


class Type(Enum):
    """What a column holds. Each source has one way to read each of these."""

    BIGINT = auto()
    INTEGER = auto()
    BOOLEAN = auto()
    WEI = auto()
    TIME = auto()  # in UTC
    HASH = auto()
    ADDRESS = auto()
    BYTES = auto()
    TEXT = auto()  # not from a node, whose fields are all hex


SQL_TYPES = {
    Type.BIGINT: "BIGINT",
    Type.INTEGER: "INTEGER",
    Type.BOOLEAN: "BOOLEAN",
    Type.WEI: "DECIMAL(38, 0)",
    Type.TIME: "TIMESTAMP",
    Type.HASH: "BLOB",
    Type.ADDRESS: "BLOB",
    Type.BYTES: "BLOB",
    Type.TEXT: "VARCHAR",
}


class Column(NamedTuple):
    """A column, and where each source keeps it. It is null where a source or an older file lacks it.

    `node` is a field of a node's `block`, `transaction` or `receipt`, such as `block.miner`, or of the
    items of a list in one of them, such as `receipt.logs.address`. A table has a row for each of the
    innermost things that its columns name.
    """

    type: Type
    node: str | None = None
    required: bool = False  # a row without it is malformed
    stored: bool = True  # if not, it is read only to complete or check the other columns


class Need(Enum):
    """What an exported file must have of a column."""

    VALUES = auto()  # a value in every row
    COLUMN = auto()  # the column, though cells may be empty
    NOTHING = auto()


class Exported(NamedTuple):
    """How other tools' files hold a table, for `gtx import`. Their names are in lowercase, with `_`."""

    signs: Sequence[set[str]] = ()  # a file holds this table if it has all the columns of one set
    names: Mapping[str, tuple[str, ...]] = {}  # theirs for a column, best first, if they differ from ours
    needs: Mapping[str, Need] = {}  # by default, the values of a required column, and nothing of any other


class Dataset(NamedTuple):
    """A stored table."""

    name: str
    kind: str  # tables of one kind are written, replaced and merged together, as a part of that kind
    key: tuple[str, ...]  # the columns that tell its rows apart and order them; `block_number` first
    columns: Mapping[str, Column]
    # Returns the columns that follow from others, whatever the source.
    derive: Callable[[pa.Table], Mapping[str, pa.ChunkedArray]] | None = None
    # Takes all the tables that a source gave for some blocks, and the chain's id.
    rules: Callable[[Mapping[str, Rows], int], Rules] | None = None
    exported: Exported = Exported()

    @property
    def sql_types(self) -> dict[str, str]:
        """DuckDB's type for each stored column."""
        return {name: SQL_TYPES[column.type] for name, column in self.columns.items() if column.stored}
