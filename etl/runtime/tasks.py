"""Run independent tasks here, or the same tasks on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError
from .runner import Runner


@contextmanager
def open_runner(folder: Path, scheduler: str | None = None) -> Iterator[Runner]:
    """A runner on the cluster at `scheduler`, or else in the caller's own thread."""
    if not scheduler:
        yield Runner(None, 1)
        return
    try:
        from .cluster import open_cluster
    except ImportError:
        raise InputError('--scheduler needs Dask. In the gtx checkout: pip install ".[cluster]"') from None
    with open_cluster(scheduler, folder) as runner:
        yield runner
