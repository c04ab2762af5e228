"""Fill a store with blocks from the archive, converting each chunk while the next ones download."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import partial

import pyarrow as pa

from ...blockset import LAST_POSSIBLE_BLOCK, BlockSet
from ...errors import SourceError
from ...runtime.progress import Advance
from ...runtime.runner import Runner
from ...store import Store
from ...store.manifest import BLOCKS, blocks_of
from ..block_fetch import Outcome, Staged, commit_staged
from .archive import CONVERTERS, Archive, chunk_of
from .client import CHUNK_BLOCKS
from .download import UnusableFile, download, reading_archive
from .tables import LOGS, TRANSACTIONS, Piece, convert, split_chunk
from .tasks import map_chunks

TAG = "archive"


def fetch_from_archive(
    store: Store, archive: Archive, blocks: BlockSet, outcome: Outcome, scheduler: str | None = None
) -> None:
    """Fetch those of `blocks` that the store lacks. What the archive cannot give is in `outcome.missing`."""
    store.request(blocks)
    try:
        _settle_unfinalized(store, archive, blocks, outcome)
        if due := archive.up_to_its_end(blocks - store.manifest().covered("logs")):
            with map_chunks("Fetching", _stage_chunk, store, archive, due, scheduler) as results:
                try:
                    commit_staged(
                        store, _claiming(store, archive.chain_id, results), outcome, LAST_POSSIBLE_BLOCK
                    )
                finally:
                    _settle_unfinalized(store, archive, blocks, outcome)
    except SourceError as error:
        outcome.stopped_by = outcome.stopped_by or error
    outcome.missing = blocks - store.manifest().covered("logs")


def _claiming(store: Store, chain_id: int, results: Iterator[Staged]) -> Generator[Staged]:
    """The store is bound to the chain only once there is something to put into it."""
    is_claimed = False
    for staged in results:
        if staged.parts and not is_claimed:
            with store.edit() as edit:
                edit.claim_chain(chain_id)
            is_claimed = True
        yield staged


def _stage_chunk(store: Store, archive: Archive, blocks: BlockSet, advance: Advance) -> Staged:
    def stage(piece: Piece) -> Staged:
        return convert(piece, archive.chain_id).stage(store, TAG)

    total = Staged()
    try:
        with reading_archive(), closing(_download_pieces(archive, blocks, advance)) as pieces:
            for staged in Runner(archive.converters, CONVERTERS).map(stage, pieces):
                total.parts += staged.parts
                total.failures |= staged.failures
    except UnusableFile as error:
        total.failures = dict.fromkeys(blocks - blocks_of(total.parts), str(error)) | total.failures
    pa.default_memory_pool().release_unused()  # or each thread keeps what it once needed
    return total


def _download_pieces(archive: Archive, blocks: BlockSet, advance: Advance) -> Generator[Piece]:
    headers = archive.connections.submit(_headers_with_parent, archive, blocks)
    transactions, logs = archive.connections.map(partial(archive.file, blocks=blocks), (TRANSACTIONS, LOGS))
    download([transactions, logs], archive.connections, lambda share: advance(share * len(blocks)))
    with archive.converting:
        yield from split_chunk(headers.result(), transactions.file, logs.file, blocks)


def _headers_with_parent(archive: Archive, blocks: BlockSet) -> pa.Table:
    """The archive has no parent hashes, so a chunk's first block needs the last one of the chunk before."""
    headers = archive.headers(chunk := chunk_of(blocks.first))
    if chunk in blocks and chunk > 0:
        with suppress(UnusableFile):
            return pa.concat_tables(
                [archive.headers(chunk - CHUNK_BLOCKS)[-1:], headers], promote_options="default"
            )
    return headers


def _settle_unfinalized(store: Store, archive: Archive, asked: BlockSet, outcome: Outcome) -> None:
    """The archive holds only final blocks. Say so in the store, as far as that is true of its other blocks.

    Those that a node gave before they were final must have the archive's hash, or they are withdrawn.
    """
    manifest = store.manifest()
    unfinalized = BlockSet.between(manifest.finalized + 1, asked.last)
    parts = [part for part in manifest.parts if part.kind == BLOCKS and part.overlaps(unfinalized)]
    final, stale = manifest.finalized, BlockSet()
    runs = [(run, part.tag) for part in parts for run in part.runs if run.last > manifest.finalized]
    for run, tag in sorted(runs, key=lambda each: each[0].first):
        if tag != TAG and run.last_hash:
            if (true_hash := _hash_of(archive, run.last)) is None:
                break
            if true_hash != run.last_hash:
                stale |= BlockSet.between(max(run.first, manifest.finalized + 1), run.last)
        final = run.last
    if final > manifest.finalized:
        with store.edit() as edit:
            edit.drop_blocks(stale)
            edit.finalize(final)
        outcome.withdrawn |= stale


def _hash_of(archive: Archive, number: int) -> str | None:
    try:
        headers = archive.headers(chunk_of(number)).select(["block_number", "block_hash"])
    except UnusableFile:
        return None
    found = dict(zip(*headers.to_pydict().values(), strict=True)).get(number)
    return found.hex() if found else None
