"""The text of a user's file, gzipped or not, with plain line ends."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from os import PathLike
from pathlib import Path

from charset_normalizer import from_bytes

from ....errors import InputError

LARGEST_TEXT = 1 << 30
PIECE_CHARACTERS = 16 << 20
DEEPEST_JSON = 64
# The first bytes of files of each format. An .xlsx workbook is a zip file.
PARQUET, ZIP, _GZIP, _XLS = b"PAR1", b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"
_LONGEST_LINE = 32 << 20
_NO_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_ENCODINGS = ["utf_8", "utf_16", "latin_1"]  # what gtx reads is ASCII, so one code page serves for all

type FileLike = str | PathLike[str]


def existing_file(path: FileLike) -> Path:
    path = Path(path).expanduser()
    if path.is_dir() or not path.exists():
        raise InputError(f"There is no file {path}. Check the path.")
    return path


def starts_with(path: Path, magic: bytes) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def starts_as_json(text: str) -> bool:
    """Whether the text begins like a JSON object, or a list of objects."""
    return bool(re.match(r"\s*(\{|\[\s*[\[{\]])", text))


def read_text(path: FileLike) -> str:
    with _open(existing_file(path)) as file:
        content = file.read(LARGEST_TEXT + 1)
    if len(content) > LARGEST_TEXT:
        raise InputError(f"{path} holds over 1 GB of text. Split it, or save it as Parquet.")
    text = str(from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best() or "")
    return re.sub("\r\n?", "\n", text)


def text_pieces(path: Path) -> Iterator[str]:
    """A large export's text, many lines at a time. Only a line longer than any transaction is cut in two."""
    with _open(path) as content:
        file = io.TextIOWrapper(content, json.detect_encoding(content.peek(4)), errors="replace")
        while piece := file.read(PIECE_CHARACTERS):
            yield piece + file.readline(_LONGEST_LINE)


def refuse_deep_json(source: str, text: str) -> None:
    """JSON parsers recurse, so deep nesting would overflow the stack."""
    brackets = text.encode().translate(None, _NO_BRACKETS)
    if any(depth > DEEPEST_JSON for depth in accumulate(1 if each in b"[{" else -1 for each in brackets)):
        raise InputError(f"{source} nests JSON over {DEEPEST_JSON} levels deep. Save it as a list of rows.")


@contextmanager
def _open(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    try:
        with gzip.open(path) if starts_with(path, _GZIP) else path.open("rb") as file:
            if file.peek(4).startswith((ZIP, _XLS)):
                raise InputError(f"{path} is not a text file. Unpack a zip file; save a spreadsheet as CSV.")
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}). Save it again.") from None
