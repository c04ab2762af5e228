"""What the archive holds. It lists nothing, so that is found by asking for files."""

import threading
from bisect import bisect_left
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache

import pyarrow as pa

from ...blockset import LAST_POSSIBLE_BLOCK, BlockSet
from ...datasets._arrow import floats
from ...errors import SourceError
from ...runtime.interrupts import ctrl_c_deferred
from ...runtime.processes import usable_cores
from .client import CHUNK_BLOCKS, Client
from .download import RemoteFile, UnusableFile, reading_archive
from .pieces import Layout
from .tables import BLOCKS, LOGS, TRANSACTIONS, read_headers

CONNECTIONS = 6
# One more than the cores hides the waits for the disk. More than three would take too much memory.
CONVERTERS = min(usable_cores() + 1, 3)
_MOST_CHUNKS = 1 << 16
_MOST_CHUNKS_TO_ASK_FOR_BLINDLY = 20


def by_chunk(blocks: BlockSet) -> dict[int, BlockSet]:
    """The blocks under the number of their chunk, which is that of its first block."""
    ranges: dict[int, list[tuple[int, int]]] = {}
    for first, last in blocks.ranges:
        for chunk in range(chunk_of(first), last + 1, CHUNK_BLOCKS):
            ranges.setdefault(chunk, []).append((max(first, chunk), min(last, chunk + CHUNK_BLOCKS - 1)))
    return {chunk: BlockSet(own) for chunk, own in ranges.items()}


def chunk_of(block: int) -> int:
    return block - block % CHUNK_BLOCKS


class Archive:
    def __init__(self, url: str, chain_id: int) -> None:
        self.client, self.chain_id = Client(url, chain_id), chain_id
        self.host, self.known_end = self.client.host, LAST_POSSIBLE_BLOCK  # until `newest_block` is found
        # Requests are served in turn, so an earlier chunk is complete, and converted, while later ones load.
        self.connections = ThreadPoolExecutor(CONNECTIONS)
        self.converters = ThreadPoolExecutor(CONVERTERS)  # shared, since each new thread takes new memory
        self.converting = threading.Lock()  # one chunk at a time, which bounds the memory
        self.headers = lru_cache(maxsize=32)(self._read_headers)

    @ctrl_c_deferred()
    def close(self) -> None:
        self.client.close()
        for threads in (self.connections, self.converters):
            threads.shutdown(wait=False, cancel_futures=True)

    def file(self, layout: Layout, blocks: BlockSet) -> RemoteFile:
        """The file for some blocks of one chunk."""
        return RemoteFile(self.client, layout, chunk_of(blocks.first), blocks)

    def _read_headers(self, chunk: int) -> pa.Table:
        with reading_archive():
            file = self.file(BLOCKS, BlockSet.between(chunk, chunk + CHUNK_BLOCKS - 1))
            for bounds in file.requests:  # here, since this may be one of the connections' own threads
                file.fill(*bounds)
            return read_headers(file.file)

    @cached_property
    def newest_block(self) -> int:
        """The chunks run from genesis, so a bisection finds their end."""
        chunks = range(0, _MOST_CHUNKS * CHUNK_BLOCKS, CHUNK_BLOCKS)
        end = bisect_left(chunks, True, key=lambda chunk: not self.client.has(BLOCKS.name, chunk))
        # Each table is published by itself, so one can be a few chunks behind.
        for chunk in chunks[:end][:-50:-1]:
            if all(self.client.has(layout.name, chunk) for layout in (TRANSACTIONS, LOGS)):
                self.known_end = int(self._headers_or_fail(chunk)["block_number"][-1].as_py())
                return self.known_end
        raise SourceError(
            f"Cannot find the newest block at {self.host}: it has no run of chunks from block 0. "
            "Check --archive-url, which ends before the network's name, or give --blocks with both ends."
        )

    def up_to_its_end(self, blocks: BlockSet) -> BlockSet:
        """Leave out a long stretch past the archive's end, so as not to ask for each of its chunks."""
        is_long = len(blocks) > _MOST_CHUNKS_TO_ASK_FOR_BLINDLY * CHUNK_BLOCKS
        if is_long and not self.client.has(LOGS.name, chunk_of(blocks.last)):
            return blocks & BlockSet.between(0, self.newest_block)
        return blocks

    def block_time(self, number: int) -> int:
        """In seconds since 1970. For a block that its chunk lacks, that of the next one."""
        headers = self._headers_or_fail(chunk_of(number))
        row = min(int(floats(headers["block_number"]).searchsorted(number)), len(headers) - 1)
        return int(headers["block_time"][row].value // 10**6)

    def _headers_or_fail(self, chunk: int) -> pa.Table:
        try:
            return self.headers(chunk)
        except UnusableFile as error:
            raise SourceError(
                f"Cannot search {self.host} near block {chunk}: {error}. Give --blocks with both ends."
            ) from None
