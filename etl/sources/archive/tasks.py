"""Run a task for each chunk of some blocks, in this process or on a cluster."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

import pyarrow as pa

from ...blockset import BlockSet
from ...runtime.progress import Advance, progress
from ...runtime.runner import open_threads
from ...runtime.tasks import open_runner
from ...store import Store
from .archive import Archive, by_chunk

type Task[Result] = Callable[[Store, Archive, BlockSet, Advance], Result]

_CHUNKS_AT_ONCE = 3  # one is converted while the next two download


@contextmanager
def map_chunks[Result](
    doing: str,
    task: Task[Result],
    store: Store,
    archive: Archive,
    blocks: BlockSet,
    scheduler: str | None,
) -> Iterator[Iterator[Result]]:
    workers = open_runner(store.root, scheduler) if scheduler else open_threads(_CHUNKS_AT_ONCE)
    with _system_allocator(), workers as runner, progress(doing, len(blocks), "blocks") as advance:
        chunks = by_chunk(blocks).values()
        if scheduler:
            results = runner.map(_RemoteTask(task, store, archive.client.url, archive.chain_id), chunks)
            yield _advancing(results, advance)
        else:
            yield runner.map(lambda own: task(store, archive, own, advance), chunks)


def _advancing[Result](results: Iterator[tuple[int, Result]], advance: Advance) -> Iterator[Result]:
    for done, result in results:
        advance(done)
        yield result


@contextmanager
def _system_allocator() -> Iterator[None]:
    """Arrow's own allocator asks the kernel for new pages so often that converting takes a third longer."""
    before = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())
    try:
        yield
    finally:
        pa.set_memory_pool(before)


@dataclass(frozen=True)
class _RemoteTask[Result]:
    task: Task[Result]
    store: Store
    url: str = field(repr=False)  # Dask logs a failed task, and a URL can hold a password
    chain_id: int

    def __call__(self, blocks: BlockSet) -> tuple[int, Result]:
        with _system_allocator(), closing(Archive(self.url, self.chain_id)) as archive:
            return len(blocks), self.task(self.store, archive, blocks, lambda _: None)
