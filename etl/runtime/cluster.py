"""The connection to a dask.distributed cluster whose workers share the store's folder."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker

from ..errors import InputError, SourceError, name_some
from .runner import Runner, in_background

log = logging.getLogger(__name__)


_WAIT_SECONDS = 10
_LONGEST_SILENCE_SECONDS = 60  # from the scheduler or a worker
_LONGEST_WITHOUT_WORKERS_SECONDS = 60
_SCHEDULER_LOST = "The Dask scheduler went away. Start it, and rerun: finished work is kept."
_WORKERS_LOST = "The cluster has lost all its workers. Start some, and rerun: finished work is kept."


@contextmanager
def open_cluster(scheduler: str, folder: Path) -> Iterator[Runner]:
    with _open_client(scheduler) as client:
        cluster = _Cluster(client)
        folder.mkdir(parents=True, exist_ok=True)
        sees_store = cluster.start(_prepare_workers(client, folder)).result()
        if not sees_store:
            raise InputError(f"The cluster has no workers. Start some: dask worker {scheduler}")
        if blind := [worker for worker, sees in sees_store.items() if not sees]:
            raise InputError(
                f"Workers {name_some(blind)} cannot see {folder}. Mount the store at that path on each."
            )
        yield Runner(cluster, len(sees_store), is_remote=True)


@contextmanager
def _open_client(scheduler: str) -> Iterator[Client]:
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs what is raised here
    try:
        # Dask's own timeout does not cover a port that accepts the connection and then stays silent.
        connecting = in_background(lambda: Client(scheduler, timeout=_WAIT_SECONDS, set_as_default=False))
        client = connecting.result(_WAIT_SECONDS + 2)
    except OSError, ValueError:
        raise InputError(
            "No Dask scheduler answers at the address in --scheduler. Give the one that `dask scheduler` "
            "prints, such as tcp://HOST:8786."
        ) from None
    try:
        yield client
    finally:
        with suppress(OSError):
            client.close(timeout=_WAIT_SECONDS)


async def _prepare_workers(client: Any, folder: Path) -> dict[str, bool]:
    """Return whether each worker sees the folder. On its own loop, a client's methods are coroutines."""
    try:
        with suppress(TimeoutError):
            await client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        async with asyncio.timeout(_LONGEST_SILENCE_SECONDS + _WAIT_SECONDS):
            return dict(await client.run(Path.is_dir, folder, on_error="ignore"))
    except TimeoutError:
        raise SourceError("A Dask worker is frozen. Restart it, and rerun.") from None
    except OSError:
        raise SourceError(_SCHEDULER_LOST) from None


class _Cluster(Executor):
    """Unlike Dask's own executor, it fails its futures once the scheduler or every worker is gone."""

    def __init__(self, client: Client) -> None:
        self._client, self._loop = client, client.loop.asyncio_loop  # type: ignore[union-attr]
        self._lost = asyncio.run_coroutine_threadsafe(self._watch(), self._loop)

    def submit[Result](self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        return self.start(self._run(fn, *args, **kwargs))

    def start[Result](self, work: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(self._unless_lost(work), self._loop)

    async def _unless_lost[Result](self, work: Coroutine[Any, Any, Result]) -> Result:
        task = asyncio.ensure_future(work)
        try:
            while not task.done():
                if self._lost.done():
                    raise SourceError(self._lost.result())
                await asyncio.wait([task], timeout=1)
            return task.result()
        finally:
            task.cancel()

    async def _run[Result](self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Result:
        if self._client.status != "running":
            raise SourceError(_SCHEDULER_LOST)
        future = self._client.submit(fn, *args, pure=False, **kwargs)
        try:
            result: Result = await future
        except KilledWorker:
            raise SourceError(
                "Several workers died or froze on one task, most likely out of memory. Give them more, "
                "and rerun: finished work is kept."
            ) from None
        except CancelledError, OSError:
            if future.status == "error":  # the task's own, such as a full disk
                raise
            raise SourceError(_SCHEDULER_LOST) from None
        return result

    async def _watch(self) -> str:
        """Have frozen workers replaced. Return, with the reason, when no task can finish any more."""
        idle_seconds = 0
        silent_seconds: dict[tuple[str, float], int] = {}  # since a worker's latest heartbeat
        with suppress(OSError, RuntimeError):
            while self._client.status == "running" and (scheduler := self._client.scheduler):
                cluster = await asyncio.wait_for(scheduler.identity(n_workers=-1), _LONGEST_SILENCE_SECONDS)
                beats = [(address, worker["last_seen"]) for address, worker in cluster["workers"].items()]
                silent_seconds = {beat: silent_seconds.get(beat, 0) + 1 for beat in beats}
                if frozen := [beat[0] for beat in beats if silent_seconds[beat] > _LONGEST_SILENCE_SECONDS]:
                    log.warning(f"Dask workers {name_some(frozen)} are frozen. Others repeat their tasks.")
                    await scheduler.restart_workers(
                        workers=frozen, wait_for_workers=False, on_error="return", stimulus_id="gtx"
                    )
                idle_seconds = 0 if beats else idle_seconds + 1
                if idle_seconds > _LONGEST_WITHOUT_WORKERS_SECONDS:
                    return _WORKERS_LOST
                await asyncio.sleep(1)
        return _SCHEDULER_LOST
