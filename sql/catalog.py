"""Find the views and macros in this folder, and order them by what they use.

A file is named after the view or macro that it defines. A view's file is one SELECT under a comment that
describes it. In that comment, `--   column: text` describes a column, and the line `-- @public` shows the
view or macro to users. A file uses a view right after FROM or JOIN, or as a table macro's argument there.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path

_PUBLIC_MARK = "-- @public"
_COLUMN_NOTE = re.compile(r"--\s{2,}(\w+): (.+)")
# The next two match quoted text first, so that a file's path is never taken for SQL.
_COMMENT = re.compile(r"('[^']*')|--.*")
_USE = re.compile(r"'[^']*'|((?<!DISTINCT )\b(?:FROM|JOIN)\s+\w+(?:\([\w, ]*\))?|(?<![\w.])\w+(?=\())")
_WITH_STEP = re.compile(r"(?:WITH|RECURSIVE|,)\s+(\w+)(?:\([\w, ]*\))? (?:USING KEY|AS [A-Z ]*\()")


class Definition:
    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.body = _COMMENT.sub(r"\1", text).strip()
        self.is_macro = self.body.upper().startswith("CREATE")
        header = re.split(r"(?m)^(?!--)", text, maxsplit=1)[0].splitlines()
        self.is_public = _PUBLIC_MARK in header
        self._header = [line for line in header if line != _PUBLIC_MARK]

    @property
    def description(self) -> str:
        return " ".join(line[2:].strip() for line in self._header if not _COLUMN_NOTE.match(line)).strip()

    @property
    def column_descriptions(self) -> dict[str, str]:
        return {note[1]: note[2] for line in self._header if (note := _COLUMN_NOTE.match(line))}

    @cached_property
    def uses(self) -> list[str]:
        """The names of the views and macros that it may read, apart from its own WITH steps."""
        steps = _WITH_STEP.findall(self.body)
        return [name for name in words(" ".join(_USE.findall(self.body))) if name not in steps]

    def qualified(self, schema: str, names: Container[str]) -> str:
        """Its body, with the schema put before each use of these names."""

        def qualify(word: re.Match[str]) -> str:
            return f"{schema}.{word[0]}" if word[0] in names and word[0] in self.uses else word[0]

        return _USE.sub(lambda use: re.sub(r"\w+", qualify, use[0]) if use[1] else use[0], self.body)


@cache
def paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.rglob("*.sql"))}


@cache
def definition(name: str) -> Definition:
    return Definition(name, paths()[name].read_text(encoding="utf-8"))


def public_names() -> list[str]:
    return [name for name in paths() if definition(name).is_public]


def words(query: str) -> list[str]:
    """Every word of a query that might name a view or macro."""
    return list(dict.fromkeys(re.findall(r"\w+", query.lower())))


def in_order_of_use(names: Iterable[str], supplied: Mapping[str, Callable[[], str]]) -> list[Definition]:
    """The named definitions and all that they use, each after what it needs. Unknown names are passed over.

    `supplied` maps further names to functions that return their SQL, and wins over the files.
    """
    return list(_visit(names, supplied, set()))


def _visit(
    names: Iterable[str], supplied: Mapping[str, Callable[[], str]], seen: set[str]
) -> Iterator[Definition]:
    for name in names:
        if name not in seen and (name in supplied or name in paths()):
            seen.add(name)
            found = Definition(name, supplied[name]()) if name in supplied else definition(name)
            yield from _visit(found.uses, supplied, seen)
            yield found
