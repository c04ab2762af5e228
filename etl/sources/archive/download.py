"""Download only those parts of a Parquet file that hold the wanted columns and blocks."""

import mmap
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ...blockset import BlockSet
from ...runtime.progress import Advance
from ...secrets import redact
from .client import Client
from .pieces import Layout, row_groups_with

_TAIL_BYTES = 128 << 10  # holds the footer, and all of a small file
_REQUEST_BYTES = 4 << 20
_GAP_BYTES = 256 << 10  # a smaller gap between wanted bytes costs less to download than another request


class UnusableFile(Exception):
    """The archive lacks a file, or it cannot be read. The message is the reason why its blocks fail."""


@contextmanager
def reading_archive() -> Iterator[None]:
    """Turn what Arrow and the decoders say of a bad file into `UnusableFile`."""
    try:
        yield
    except (ValueError, OSError, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        if getattr(error, "errno", None):  # this machine's own fault, such as a full disk
            raise
        raise UnusableFile(f"the archive's file cannot be read ({redact(error, '')})") from None


def download(files: Sequence[RemoteFile], connections: Executor, advance: Advance = lambda _: None) -> None:
    """Afterwards the wanted parts of each can be read. `advance` is given shares that add up to 1."""
    requests = [connections.submit(file.fill, *bounds) for file in files for bounds in file.requests]
    for request in requests:
        request.result()
        advance(1 / len(requests))
    advance(not requests)


class RemoteFile:
    """One table's file of a chunk. Making it reads the footer; `download` fetches the rest."""

    def __init__(self, client: Client, layout: Layout, chunk: int, blocks: BlockSet) -> None:
        self._client, self._table, self._chunk = client, layout.name, chunk
        if not (tail := client.get(layout.name, chunk, f"-{_TAIL_BYTES}")):
            raise UnusableFile(f"the archive has no {layout.name} file for that chunk")
        if not tail.content.endswith(b"PAR1"):
            raise ValueError("it is not a whole Parquet file")
        self.size, self._etag = tail.size, tail.etag
        # As large as the file, but pages that are never written take no memory.
        self._content = mmap.mmap(-1, tail.size, flags=mmap.MAP_PRIVATE)
        self._content[tail.start :] = tail.content
        footer_start = tail.size - 8 - int.from_bytes(tail.content[-8:-4], "little")
        if 0 <= footer_start < tail.start:
            self.fill(footer_start, tail.start - 1)
        self.file = pq.ParquetFile(pa.BufferReader(pa.py_buffer(self._content)), pre_buffer=False)
        self.rows = self.file.metadata.num_rows
        self._row_groups = row_groups_with(self.file.metadata, blocks)
        wanted = BlockSet(self._byte_ranges(layout.archive_columns))  # a set of byte positions, not of blocks
        wanted |= BlockSet(gap for gap in wanted.gaps().ranges if gap[1] - gap[0] < _GAP_BYTES)
        self.requests = [
            (start, min(last, start + _REQUEST_BYTES - 1))
            for first, last in (wanted - BlockSet.between(tail.start)).ranges
            for start in range(first, last + 1, _REQUEST_BYTES)
        ]
        self.bytes = len(tail.content) + sum(last - first + 1 for first, last in self.requests)

    def _byte_ranges(self, columns: Collection[str]) -> Iterator[tuple[int, int]]:
        for group in map(self.file.metadata.row_group, self._row_groups):
            column: Any
            for column in map(group.column, range(group.num_columns)):
                if column.path_in_schema in columns:
                    start = min(
                        column.dictionary_page_offset or column.data_page_offset, column.data_page_offset
                    )
                    yield start, start + column.total_compressed_size - 1

    def fill(self, first: int, last: int) -> None:
        reply = self._client.get(self._table, self._chunk, f"{first}-{last}")
        if not reply or (reply.size, reply.etag) != (self.size, self._etag):
            raise UnusableFile(f"the archive's {self._table} file changed during its download")
        if not reply.start <= first <= last < reply.start + len(reply.content):
            raise UnusableFile("the archive answers with other bytes than were asked for")
        self._content[reply.start : reply.start + len(reply.content)] = reply.content
