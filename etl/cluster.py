"""The connection to a dask.distributed cluster whose workers share the store's folder."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from pathlib import Path

from gtx.etl.errors import InputError, SourceError, name_some
from gtx.etl.store import Store

_WAIT_SECONDS = 10


@contextmanager
def connect_to_cluster(store: Store, scheduler: str) -> Iterator[tuple[Executor, int]]:
    """Yield an executor, and the number of workers behind it."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError('--scheduler needs Dask. In the gtx checkout: pip install ".[cluster]"') from None
    try:
        # Dask's own timeout does not cover a port that accepts the connection and then stays silent.
        with ThreadPool(1) as patience:
            options = {"timeout": _WAIT_SECONDS, "set_as_default": False}
            client = patience.apply_async(Client, (scheduler,), options).get(_WAIT_SECONDS + 2)
    except (OSError, ValueError, multiprocessing.TimeoutError):
        raise InputError(
            "No Dask scheduler answers at the address in --scheduler. Give the one that `dask scheduler` "
            "prints, such as tcp://HOST:8786."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError:
            raise InputError(f"The cluster has no workers. Start some: dask worker {scheduler}") from None
        store.root.mkdir(parents=True, exist_ok=True)
        sees_store = client.run(Path.is_dir, store.root)
        if blind := [worker for worker, sees in sees_store.items() if not sees]:
            raise InputError(
                f"Workers {name_some(blind)} cannot see {store.root}. Mount the store at that path on each."
            )
        try:
            yield client.get_executor(pure=False), len(sees_store)
        except KilledWorker:
            raise SourceError(
                "Several workers died on one task, most likely out of memory. Give them more, and rerun: "
                "finished work is kept."
            ) from None
        except CancelledError:
            raise SourceError(
                "The Dask scheduler went away. Start it, and rerun: finished work is kept."
            ) from None
