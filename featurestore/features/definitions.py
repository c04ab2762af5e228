"""What a table of features means: the set, its window, and the user's own SQL."""

import hashlib
import re
import shlex
from functools import cache
from typing import Literal

from msgspec import Struct

from gtx.etl.durations import LengthLike, parse_seconds, spell_seconds
from gtx.etl.errors import InputError, name_some
from gtx.sql import catalog

# The files of `sql/features` whose columns make up each set.
SETS = {"paper": ("paper_set",), "full": ("paper_set", "full_set")}
DEFAULT_SET = "full"
DEFAULT_WINDOW = "10m"

# Whose features they are: the senders in whole blocks, the fetched histories, or those of `--addresses`.
Population = Literal["senders", "histories", "addresses"]

_NOTE = re.compile(r"(?P<description>.*?)\s*(\[(?P<unit>[^\[\]]*?)(, version (?P<version>\d+))?\])?")


class Column(Struct, frozen=True):
    name: str
    unit: str
    description: str
    version: int = 1  # goes up when the column's meaning changes


class OwnFeatures(Struct, frozen=True):
    """A user's `.sql` file, as it was when the definition was made."""

    file: str
    sql: str
    columns: tuple[Column, ...]


class FeatureDefinition(Struct, frozen=True):
    """Enough to compute the same features again. It converts to and from JSON with msgspec."""

    set: str
    window_seconds: int
    columns: tuple[Column, ...]  # all of them, in order: the set's, then the user's
    own: tuple[OwnFeatures, ...] = ()

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def digest(self) -> str:
        """Equal for definitions with the same columns and meanings."""
        return digest_of(*self._meanings().items())

    def missing_from(self, other: FeatureDefinition) -> list[str]:
        """The columns that `other` lacks, or has with another meaning."""
        theirs = other._meanings()
        return [name for name, meaning in self._meanings().items() if theirs.get(name) != meaning]

    def as_options(self) -> str:
        """The options of `gtx features build` that choose this definition."""
        files = "".join(f" --sql {shlex.quote(own.file)}" for own in self.own)
        return f"--set {self.set} --window {spell_seconds(self.window_seconds)}{files}"

    def built_in_names(self) -> list[str]:
        """The columns that are not the user's. Refuses those that this release defines otherwise."""
        built_in = self.columns[: len(self.columns) - sum(len(own.columns) for own in self.own)]
        current = {column.name: column.version for column in define().columns}
        if changed := [column.name for column in built_in if current.get(column.name) != column.version]:
            raise InputError(
                f"This gtx cannot compute {name_some(changed)} as another release did. Upgrade gtx, or "
                "run `gtx features build` and train again."
            )
        return [column.name for column in built_in]

    def _meanings(self) -> dict[str, object]:
        built_in = {column.name: (column.version, self.window_seconds) for column in self.columns}
        return built_in | {column.name: own.sql for own in self.own for column in own.columns}


def define(
    set: str = DEFAULT_SET, window: LengthLike = DEFAULT_WINDOW, own: tuple[OwnFeatures, ...] = ()
) -> FeatureDefinition:
    name = set.strip().lower()
    if name not in SETS:
        raise InputError(f"There is no feature set {set!r}. Choose {' or '.join(SETS)}.")
    columns = [column for view in SETS[name] for column in columns_of(view)]
    for features in own:
        taken = {column.name for column in columns}
        if twice := next((column.name for column in features.columns if column.name in taken), None):
            raise InputError(f"{locate(features, twice)}: there is already a feature `{twice}`. Rename it.")
        columns += features.columns
    return FeatureDefinition(name, parse_seconds(window, "--window"), tuple(columns), own)


@cache
def columns_of(view: str) -> tuple[Column, ...]:
    """The features of a file in `sql/features`: each `AS name` in its last SELECT, and the comment above."""
    select = catalog.definition(view).text.rpartition("\nSELECT")[2].partition("\nFROM")[0]
    columns, note = [], ""
    for line in select.splitlines():
        code, _, comment = line.partition("--")
        note += comment
        for name in re.findall(r"(?i)\bAS (\w+)\s*(?:,|$)", code):
            columns.append(described_column(name, note))
            note = ""
    return tuple(columns)


def described_column(name: str, note: str) -> Column:
    """A column from its comment, which may end in `[unit]` or `[unit, version 2]`."""
    parts = _NOTE.fullmatch(note.strip())
    assert parts  # each part of the pattern is optional
    return Column(name, parts["unit"] or "", parts["description"], int(parts["version"] or 1))


def locate(features: OwnFeatures, word: str) -> str:
    """The file's name, with the last line whose SQL holds `word`."""
    lines = enumerate(features.sql.lower().split("\n"), start=1)
    pattern = re.compile(rf"(?<!\w){re.escape(word.lower())}(?!\w)")
    found = [number for number, line in lines if pattern.search(line.partition("--")[0])]
    return f"{features.file}, line {found[-1]}" if found else features.file


def digest_of(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
