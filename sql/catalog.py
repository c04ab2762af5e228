"""Find the views and macros in this folder, and order them by what they use.

A file is named after the view or macro that it defines. A view's file is one SELECT under a comment
that describes it; comment lines of the form `--   column: text` describe its columns.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

_COLUMN_NOTE = re.compile(r"--\s{2,}(\w+): (.+)")
_COMMENT = re.compile(r"--.*")


class Definition:
    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.body = _COMMENT.sub("", text).strip()
        self.is_macro = self.body.upper().startswith("CREATE")

    @property
    def description(self) -> str:
        return " ".join(line[2:].strip() for line in self._header() if not _COLUMN_NOTE.match(line)).strip()

    @property
    def column_descriptions(self) -> dict[str, str]:
        return {note[1]: note[2] for line in self._header() if (note := _COLUMN_NOTE.match(line))}

    def statement(self) -> str:
        # The line break ends any comment on the last line, so that a semicolon can follow.
        text = f"{self.text.strip()}\n"
        return text if self.is_macro else f"CREATE VIEW {self.name} AS\n{text}"

    def _header(self) -> list[str]:
        header = re.match(r"(--.*\n)*", self.text)
        return header[0].splitlines() if header else []


@cache
def paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.rglob("*.sql"))}


@cache
def definition(name: str) -> Definition:
    return Definition(name, paths()[name].read_text(encoding="utf-8"))


def names_in_folder(folder: str) -> list[str]:
    return [name for name, path in paths().items() if path.parent.name == folder]


def words(query: str) -> list[str]:
    """Every word of a query that might name a view or macro."""
    return list(dict.fromkeys(re.findall(r"\w+", query.lower())))


def in_order_of_use(names: Iterable[str], others: Mapping[str, str]) -> list[Definition]:
    """The named definitions and all that they use, each after what it needs.

    `others` maps further names to their SQL, and wins over the files. Unknown names are passed over.
    """
    return list(_visit(names, others, set()))


def _visit(names: Iterable[str], others: Mapping[str, str], seen: set[str]) -> Iterator[Definition]:
    for name in names:
        if name not in seen and (name in others or name in paths()):
            seen.add(name)
            found = Definition(name, others[name]) if name in others else definition(name)
            # What Python supplies as `stored_*` is lists of files: long, and using nothing.
            if not name.startswith("stored_"):
                yield from _visit(words(found.body), others, seen)
            yield found
