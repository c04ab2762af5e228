"""Run independent tasks here, or the same tasks on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..store import Store
from .runner import Runner, open_threads


@contextmanager
def open_runner(store: Store, scheduler: str | None = None, *, threads: int = 1) -> Iterator[Runner]:
    """A runner on the cluster at `scheduler`, or else on `threads` threads of this process."""
    if scheduler:
        from .cluster import connect_to_cluster

        with connect_to_cluster(store, scheduler) as (executor, workers):
            yield Runner(executor, workers, is_remote=True)
    elif threads == 1:
        yield Runner(None, 1)
    else:
        with open_threads(threads) as runner:
            yield runner
