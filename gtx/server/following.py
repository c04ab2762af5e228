"""Keep something from a store in memory, and load it again when its files change."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path


class Followed[Value]:
    def __init__(self, load: Callable[[], Value], paths: Sequence[Path]) -> None:
        self._load, self._paths = load, paths
        self._loading = asyncio.Lock()
        self._held: tuple[object, Value] | None = None

    async def current(self) -> Value:
        """While nothing changes this costs one `stat` for each path. Loading runs in a thread."""
        async with self._loading:
            versions = [_version(path) for path in self._paths]
            if self._held is None or self._held[0] != versions:
                self._held = None  # let go of the old value first, so that memory never holds both
                self._held = versions, await asyncio.to_thread(self._load)
            return self._held[1]


def _version(path: Path) -> tuple[int, int] | None:
    """gtx changes a file by renaming a new one over it, which also changes the time of its folder."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns
