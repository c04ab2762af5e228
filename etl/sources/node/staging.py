"""Turn downloaded blocks into tables, and those into staged parts."""

import time
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from ...blockset import BlockSet
from ...errors import SourceError
from ...store import Store
from ...store.manifest import BLOCKS
from .outcome import UNLINKED, Staged
from .replies import WholeBlock
from .rows import Tables, block_tables
from .whole import Batch

_TAG = "node"
_PART_BYTES = 64 << 20  # in memory
_PART_SECONDS = 3.0


class Converted:
    """Blocks as Arrow tables, and the reasons why others are not among them."""

    def __init__(self) -> None:
        self.failures: dict[int, str] = {}
        self.size, self.since = 0, time.monotonic()
        self._pieces: list[Tables] = []

    def add(self, batch: Batch) -> None:
        self.failures |= batch.failures
        if batch.whole:
            self._convert(dict(sorted(batch.whole.items())))

    def take_linked(self) -> tuple[BlockSet, Tables]:
        """Hand over the blocks and their rows. Both sides of a broken link fail: either may be wrong."""
        pieces, self._pieces = self._pieces, []
        if not pieces:
            return BlockSet(), {}
        tables = {name: pa.concat_tables(piece[name] for piece in pieces) for name in pieces[0]}
        headers = tables["blocks"].select(["block_number", "block_hash", "parent_hash"])
        numbers, hashes, parents = headers.to_pydict().values()
        hash_of = dict(zip(numbers, hashes, strict=True))
        unlinked = BlockSet(
            (number - 1, number)
            for number, parent in zip(numbers, parents, strict=True)
            if hash_of.get(number - 1, parent) != parent
        )
        if unlinked:
            self.failures |= dict.fromkeys(unlinked, UNLINKED)
            is_linked = ~pc.field("block_number").isin(list(unlinked))
            tables = {name: rows.filter(is_linked) for name, rows in tables.items()}
        return BlockSet.of(numbers) - unlinked, tables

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
            self._pieces.append(tables)
            self.size += sum(rows.get_total_buffer_size() for rows in tables.values())


def convert(batches: Iterable[Batch]) -> Iterator[Converted]:
    """Yield whenever enough has arrived or a few seconds have passed, and before stopping."""
    held = Converted()
    try:
        for batch in batches:
            held.add(batch)
            if held.size >= _PART_BYTES or time.monotonic() - held.since >= _PART_SECONDS:
                yield held
                held = Converted()
    except (SourceError, KeyboardInterrupt):
        yield held
        raise
    yield held


def stage(store: Store, batches: Iterable[Batch]) -> Iterator[Staged]:
    return (_write(store, held) for held in convert(batches))


def _write(store: Store, held: Converted) -> Staged:
    blocks, tables = held.take_linked()
    return Staged([store.stage(BLOCKS, _TAG, blocks, tables)] if blocks else [], held.failures)
