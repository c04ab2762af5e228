"""What a fetch from the archive would take, from a few chunks' footers and a short trial of the line."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ...blockset import BlockSet
from .archive import Archive, by_chunk, chunk_of
from .download import RemoteFile, UnusableFile, download, reading_archive
from .pieces import Layout
from .tables import BLOCKS, LOGS, TRANSACTIONS
from .traces import TRACES

log = logging.getLogger(__name__)

_SAMPLED_CHUNKS, _TRIAL_REQUESTS = 6, 3
# Measured on recorded blocks, the second with two cores.
_STORED_BYTES_PER_ARCHIVED = 0.85
_CONVERTED_BYTES_PER_SECOND = 60e6


class Estimate(NamedTuple):
    requests: int
    transactions: int
    stored_bytes: int
    download_bytes: int
    seconds: float


class _Sample(NamedTuple):
    layout: Layout
    file: RemoteFile
    chunks: float  # that it stands for
    share: float  # of its blocks that are wanted


def estimate(archive: Archive, blocks: BlockSet, untraced: BlockSet) -> Estimate:
    samples = [*_samples(archive, blocks, BLOCKS, TRANSACTIONS, LOGS), *_samples(archive, untraced, TRACES)]
    requests = sum(each.chunks * (1 + len(each.file.requests)) for each in samples)
    downloaded = sum(each.chunks * each.file.bytes for each in samples)
    # Of the traces, next to nothing is stored.
    kept = [(each, each.chunks * each.share) for each in samples if each.layout is not TRACES]
    stored = sum(weight * each.file.size for each, weight in kept) * _STORED_BYTES_PER_ARCHIVED
    transactions = sum(weight * each.file.rows for each, weight in kept if each.layout is TRANSACTIONS)
    files = [each.file for each in samples]
    speed = _bytes_per_second(archive, max(files, key=lambda file: file.bytes)) if files else 1
    return Estimate(
        round(requests), round(transactions), round(stored), round(downloaded), downloaded / speed
    )


def _samples(archive: Archive, blocks: BlockSet, *layouts: Layout) -> Iterator[_Sample]:
    def sample(own: BlockSet) -> list[_Sample]:
        try:
            with reading_archive():
                held = archive.headers(chunk_of(own.first))["block_number"].to_pylist()
                share = sum(number in own for number in held) / len(held)
                return [_Sample(layout, archive.file(layout, own), weights[own], share) for layout in layouts]
        except UnusableFile as error:
            log.warning(f"The estimate leaves out blocks {own}: {error}.")
            return []

    chunks = list(by_chunk(archive.up_to_its_end(blocks)).values())
    # The first and the last chunk are often wanted only in part, and so stand for no other.
    middle = chunks[1:-1]
    chosen = middle[:: max(1, len(middle) // _SAMPLED_CHUNKS)]
    weights = {own: len(middle) / len(chosen) for own in chosen} | dict.fromkeys(
        chunks[:1] + chunks[-1:], 1.0
    )
    for samples in archive.connections.map(sample, weights):
        yield from samples


def _bytes_per_second(archive: Archive, file: RemoteFile) -> float:
    """The line's speed, or that of converting if the line is faster."""
    file.requests, began = file.requests[:_TRIAL_REQUESTS], time.monotonic()
    with suppress(UnusableFile):
        download([file], archive.connections)
    tried = sum(last - first + 1 for first, last in file.requests) or file.size
    return min(tried / (time.monotonic() - began), _CONVERTED_BYTES_PER_SECOND)
