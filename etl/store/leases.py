"""Keep replaced files on disk for exactly as long as some reader still needs them.

Each manifest version has an empty lease file. A reader holds a shared lock on it, which needs no
write access and ends with the reader's process. Writers only ever test the lock, so nobody waits.
"""

import fcntl
import os
from pathlib import Path
from typing import BinaryIO

from .manifest import Manifest


def offer(root: Path, version: int) -> None:
    (root / "leases").mkdir(exist_ok=True)
    (root / "leases" / str(version)).touch()


def take(root: Path, version: int) -> BinaryIO | None:
    """Hold a version until the returned file is closed. None means that it is no longer offered."""
    try:
        lease = (root / "leases" / str(version)).open("rb")
    except FileNotFoundError:
        return None
    fcntl.flock(lease, fcntl.LOCK_SH)
    if os.fstat(lease.fileno()).st_nlink:
        return lease
    lease.close()
    return None


def delete_unread(root: Path, manifest: Manifest) -> None:
    """Delete the retired files that belong to no version still being read."""
    versions = [int(path.name) for path in (root / "leases").glob("[0-9]*")]
    held = [version for version in versions if version != manifest.version and not _withdraw(root, version)]
    for retired in manifest.retired:
        if not any(retired.born <= version < retired.until for version in held):
            for path in retired.paths:
                (root / path).unlink(missing_ok=True)


def _withdraw(root: Path, version: int) -> bool:
    path = root / "leases" / str(version)
    with path.open("r+b") as lease:
        try:
            fcntl.flock(lease, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        path.unlink()
        return True
