"""What a table of features means: the set, its window, and the user's own SQL."""

import hashlib
import re
import shlex

from msgspec import Struct

from gtx.etl.errors import InputError
from gtx.sql import catalog

from ..db.quantities import LengthLike, parse_seconds, spell_seconds

# The version of each set's meaning. A change to a column's values needs a new version, with the old SQL kept
# for the models that use it. A faster query for the same values does not.
VERSIONS = {"paper": 1, "full": 1}
DEFAULT_SET = "full"
DEFAULT_WINDOW = "10m"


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
    version: int
    window_seconds: int
    columns: tuple[Column, ...]  # all of them, in order: the set's, then the user's
    own: tuple[OwnFeatures, ...] = ()

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def digest(self) -> str:
        """Equal for definitions of equal meaning."""
        return digest_of(self.set, self.version, self.window_seconds, *(own.sql for own in self.own))

    def missing_from(self, other: "FeatureDefinition") -> list[str]:
        """The columns that `other` lacks, or has with another meaning."""
        theirs = other._meanings()
        return [name for name, meaning in self._meanings().items() if theirs.get(name) != meaning]

    def _meanings(self) -> dict[str, object]:
        built_in = {column.name: (column.version, self.window_seconds) for column in self.columns}
        return built_in | {column.name: own.sql for own in self.own for column in own.columns}

    def as_options(self) -> str:
        """The options of `gtx features build` that choose this definition."""
        files = "".join(f" --sql {shlex.quote(own.file)}" for own in self.own)
        return f"--set {self.set} --window {spell_seconds(self.window_seconds)}{files}"

    def check_known(self) -> None:
        if VERSIONS.get(self.set) != self.version:
            raise InputError(
                f"These features are version {self.version} of the set {self.set!r}, which this gtx cannot "
                "compute. Upgrade gtx."
            )


def define(
    set: str = DEFAULT_SET, window: LengthLike = DEFAULT_WINDOW, own: tuple[OwnFeatures, ...] = ()
) -> FeatureDefinition:
    name = set.strip().lower()
    if name not in VERSIONS:
        raise InputError(f"There is no feature set {set!r}. Choose {' or '.join(VERSIONS)}.")
    columns = list(set_columns(name))
    for features in own:
        taken = {column.name for column in columns}
        if twice := next((column.name for column in features.columns if column.name in taken), None):
            raise InputError(f"{locate(features, twice)}: there is already a feature `{twice}`. Rename it.")
        columns += features.columns
    return FeatureDefinition(name, VERSIONS[name], parse_seconds(window, "--window"), tuple(columns), own)


def set_columns(name: str) -> tuple[Column, ...]:
    views = dict.fromkeys(("paper_set", f"{name}_set"))
    notes = [note for view in views for note in catalog.definition(view).column_descriptions.items()]
    return tuple(described_column(*note) for note in notes)


def described_column(name: str, note: str) -> Column:
    """A column from its note in a SQL file's header, which may end in `[unit]`."""
    with_unit = re.fullmatch(r"(.*?)\s*\[([^\[\]]*)\]", note.strip())
    return Column(name, with_unit[2], with_unit[1]) if with_unit else Column(name, "", note.strip())


def locate(features: OwnFeatures, word: str) -> str:
    """The file's name, with the last line whose SQL holds `word`."""
    lines = enumerate(features.sql.lower().split("\n"), start=1)
    pattern = re.compile(rf"(?<!\w){re.escape(word.lower())}(?!\w)")
    found = [number for number, line in lines if pattern.search(line.partition("--")[0])]
    return f"{features.file}, line {found[-1]}" if found else features.file


def digest_of(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
