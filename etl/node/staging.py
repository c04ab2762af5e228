"""Turn downloaded blocks into staged parts."""

import time
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import SourceError
from gtx.etl.manifest import BLOCKS
from gtx.etl.node.outcome import UNLINKED, Staged
from gtx.etl.node.replies import WholeBlock
from gtx.etl.node.rows import Tables, block_tables
from gtx.etl.node.whole import Batch
from gtx.etl.progress import Advance
from gtx.etl.store import Store

_TAG = "node"
_PART_BYTES = 64 << 20  # in memory
_PART_SECONDS = 3.0


def stage(store: Store, batches: Iterable[Batch], advance: Advance) -> Iterator[Staged]:
    """Yield a part whenever enough has arrived or a few seconds have passed, and before stopping."""
    held = Converted()
    try:
        for batch in batches:
            held.add(batch)
            advance(len(batch.whole) + len(batch.failures))
            if held.size >= _PART_BYTES or time.monotonic() - held.since >= _PART_SECONDS:
                full, held = held, Converted()
                yield _write(store, full)
                del full
    except (SourceError, KeyboardInterrupt):
        yield _write(store, held)
        raise
    yield _write(store, held)


class Converted:
    """Blocks as Arrow tables."""

    def __init__(self) -> None:
        self.pieces: list[Tables] = []
        self.failures: dict[int, str] = {}
        self.size, self.since = 0, time.monotonic()

    def add(self, batch: Batch) -> None:
        self.failures |= batch.failures
        if batch.whole:
            self._convert(dict(sorted(batch.whole.items())))

    def tables(self) -> Tables:
        return {name: pa.concat_tables(piece[name] for piece in self.pieces) for name in self.pieces[0]}

    def _convert(self, whole: dict[int, WholeBlock]) -> None:
        try:
            tables = block_tables(list(whole.values()))
        except ValueError as error:
            if len(whole) == 1:
                self.failures[min(whole)] = f"its answer is malformed: {error}"
            else:
                for number, one in whole.items():
                    self._convert({number: one})
        else:
            self.pieces.append(tables)
            self.size += sum(rows.get_total_buffer_size() for rows in tables.values())


def _write(store: Store, held: Converted) -> Staged:
    if not held.pieces:
        return Staged(failures=held.failures)
    tables = held.tables()
    headers = tables["blocks"].select(["block_number", "block_hash", "parent_hash"])
    numbers, hashes, parents = headers.to_pydict().values()
    hash_of = dict(zip(numbers, hashes, strict=True))
    # Either side of a broken link may be the wrong one.
    unlinked = BlockSet(
        (number - 1, number)
        for number, parent in zip(numbers, parents, strict=True)
        if hash_of.get(number - 1, parent) != parent
    )
    if unlinked:
        is_linked = ~pc.field("block_number").isin(list(unlinked))
        tables = {name: rows.filter(is_linked) for name, rows in tables.items()}
    kept = BlockSet.of(numbers) - unlinked
    parts = [store.stage(BLOCKS, _TAG, kept, tables)] if kept else []
    return Staged(parts, held.failures | dict.fromkeys(unlinked, UNLINKED))
