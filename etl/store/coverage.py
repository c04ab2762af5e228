"""For which blocks a store holds every transaction of an address."""

import glob
from collections import defaultdict
from collections.abc import Container
from functools import cache, cached_property
from typing import NamedTuple, Protocol

from ..blockset import BlockSet
from .folder import StoreFolder
from .manifest import COVERAGE, Manifest
from .manifest import FETCHED as FETCHED
from .manifest import IMPORTED as IMPORTED
from .manifest import LOOKED_UP as LOOKED_UP

_ALL_TAGS = (FETCHED, IMPORTED, LOOKED_UP)


class HistoryRange(NamedTuple):
    """Every transaction of `address` in `blocks` is stored.

    It is `complete` when a fetch or import got all that it asked for. Other ranges are progress: a rerun
    skips their blocks, but no feature is computed from them.
    """

    address: str
    blocks: BlockSet
    complete: bool


class HistoryCoverage(NamedTuple):
    """The ranges of one address, added up."""

    stored: BlockSet = BlockSet()
    complete: BlockSet = BlockSet()  # empty for a history that is cut off


class ReaderOrEdit(Protocol):
    manifest: Manifest

    @property
    def store(self) -> StoreFolder: ...


class Coverage:
    """What whole blocks and histories cover together. Blocks that were only looked up do not count."""

    def __init__(self, reader: ReaderOrEdit, tags: Container[str] = _ALL_TAGS) -> None:
        self.reader, self.tags, self.blocks = reader, tags, reader.manifest.requested_blocks()

    @cached_property
    def histories(self) -> dict[str, HistoryCoverage]:
        return address_coverage(self.reader, self.tags)

    @property
    def without_lookups(self) -> Coverage:
        """What decides a snapshot's default accounts and blocks. Lookups count only if there is no other."""
        tags = {part.tag for part in self.reader.manifest.parts_with(COVERAGE)}
        return Coverage(self.reader, tags - {LOOKED_UP}) if tags > {LOOKED_UP} else self

    def is_cut_off(self, address: str) -> bool:
        return address in self.histories and not self.histories[address].complete

    def blocks_of(self, address: str) -> BlockSet:
        history = self.histories.get(address, HistoryCoverage()).complete
        return history | self.blocks if history and self.blocks else history or self.blocks


def address_coverage(reader: ReaderOrEdit, tags: Container[str] = _ALL_TAGS) -> dict[str, HistoryCoverage]:
    """Each address that has a history with one of these tags, in order."""
    parts = [part for part in reader.manifest.parts_with(COVERAGE) if part.tag in tags]
    if not parts:
        return {}
    import duckdb  # and not Arrow, whose import takes longer than the rest of a quick command

    paths = [glob.escape(path) for path in reader.store.intact_paths(parts, COVERAGE)]
    found = defaultdict(list)
    with duckdb.connect() as database:
        rows = database.read_parquet(paths, hive_partitioning=False)
        for address, *bounds in rows.project("address, first_block, last_block, whole").fetchall():
            found[address].append(tuple(bounds))

    @cache  # the addresses of one fetch have the same ranges
    def add_up(*ranges: tuple[int, int, bool]) -> HistoryCoverage:
        return HistoryCoverage(
            BlockSet((first, last) for first, last, _ in ranges),
            BlockSet((first, last) for first, last, is_complete in ranges if is_complete),
        )

    return {f"0x{address.hex()}": add_up(*found[address]) for address in sorted(found)}
