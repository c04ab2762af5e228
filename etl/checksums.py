"""Check a file against its checksum before it is read, and remember that it passed.

What is remembered is a stamp of the file's name, checksum, size and times, so any write to the file, and
any copy of it, is checked again. Damage that leaves all those alone is found only by `gtx verify`.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from .disk import checksum_of, replacing, write_atomically
from .errors import StoreError

_STAMP_BYTES = 17
_SPARE_STAMPS = 5000
_BYTES_WORTH_A_PROGRESS_BAR = 1 << 30


class DamagedFile(StoreError):
    """A file is lost, or is not what was written."""


@contextmanager
def replacing_checked(path: Path) -> Iterator[Path]:
    """`replacing`, for a file whose checksum no record holds. The checksum is kept beside it.

    Earlier checksums stay in the list, so the list and the file need not be replaced in one step.
    """
    with replacing(path) as temporary:
        yield temporary
        with checksum_list(path).open("a") as listed:
            listed.write(f"\n{checksum_of(temporary)}")


def checksum_list(path: Path) -> Path:
    return path.with_name(f".{path.name}.xxh3")


def listed_checksums(path: Path) -> str | None:
    """What `replacing_checked` kept, or None for a file that an older gtx wrote."""
    try:
        return checksum_list(path).read_text(errors="replace")
    except FileNotFoundError:
        return None


def require_intact(root: Path, path: Path, remedy: str, checksum: str | None = None) -> None:
    """Check one file of the store at `root`, against `checksum` or else the list beside it."""
    if expected := checksum or listed_checksums(path):
        require_all_intact(root, {str(path): expected}, remedy)


def require_all_intact(root: Path, checksums: Mapping[str, str], remedy: str) -> None:
    """Raise `DamagedFile` unless each path has its checksum. A file that passed before costs one `stat`."""
    passed = _passed(root)
    try:
        due = {path: stamp for path in checksums if (stamp := _stamp(path, checksums[path])) not in passed}
        for path in _showing_progress(list(due)):
            if checksum_of(Path(path)) not in checksums[path]:
                raise DamagedFile(f"{path} is damaged: its content has changed. {remedy}")
            _remember(root, due[path])
    except FileNotFoundError as error:
        raise DamagedFile(f"The store has lost {error.filename}. {remedy}") from None


def forget_checks(root: Path) -> None:
    _passed(root).clear()
    for place in _places(root):
        with suppress(OSError):
            place.unlink()


def prune_stamps(root: Path, files: int, checksums: Iterator[tuple[str, str]]) -> None:
    """Once most stamps are of files that are gone, keep only those of these `files` paths."""
    place = _places(root)[0]
    with suppress(OSError):
        if place.stat().st_size > _STAMP_BYTES * (2 * files + _SPARE_STAMPS):
            kept = set(place.read_bytes().split()) & {_stamp(*each) for each in checksums}
            write_atomically(place, b"\n".join(kept))


def _stamp(path: str, checksum: str) -> bytes:
    found = os.stat(path)  # noqa: PTH116 (Paths are slow to make)
    facts = f"{path.rpartition('/')[2]} {checksum} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
    return xxh3_64_hexdigest(os.fsencode(facts)).encode()


def _places(root: Path) -> tuple[Path, Path]:
    """Stamps go into the store, or into the user's cache if the store is read-only."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    return root / "verified", cache / "gtx" / f"verified-{xxh3_64_hexdigest(bytes(root))}"


@lru_cache(maxsize=8)
def _passed(root: Path) -> set[bytes]:
    stamps: set[bytes] = set()
    for place in _places(root):
        with suppress(OSError):
            stamps.update(place.read_bytes().split())
    return stamps


def _remember(root: Path, stamp: bytes) -> None:
    _passed(root).add(stamp)
    for place in _places(root):
        with suppress(OSError):
            place.parent.mkdir(parents=True, exist_ok=True)
            with place.open("ab") as stamps:
                stamps.write(b"\n" + stamp)
            return


def _showing_progress(paths: list[str]) -> Iterator[str]:
    if sum(map(os.path.getsize, paths)) < _BYTES_WORTH_A_PROGRESS_BAR:
        yield from paths
        return
    from .runtime.progress import progress

    with progress("Checking new or copied files", len(paths), "files") as advance:
        for path in paths:
            yield path
            advance(1)
