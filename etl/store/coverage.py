"""Which blocks a store holds each address's history for."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from ..blockset import BlockSet
from . import StoreReader

# The tags of coverage: what brought the histories.
FETCHED, IMPORTED = "", "import"
LOOKED_UP = "lookup"  # fetched only to score an address, so not among a snapshot's default accounts


class HistoryRange(NamedTuple):
    """Every transaction of `address` in `blocks` is stored.

    It is `complete` when a fetch or import got all that it asked for. Other records are progress: a rerun
    skips their blocks, but no feature is computed from them.
    """

    address: str
    blocks: BlockSet
    complete: bool


@dataclass(frozen=True)
class HistoryCoverage:
    stored: BlockSet = field(default_factory=BlockSet)
    complete: BlockSet = field(default_factory=BlockSet)  # empty for a history that is cut off


def address_coverage(
    reader: StoreReader, tags: Container[str] = (FETCHED, IMPORTED, LOOKED_UP)
) -> dict[str, HistoryCoverage]:
    """Each address that a fetch or import has asked for. Whole blocks cover every address besides."""
    return coverage_by_address(
        record
        for part in reader.manifest.parts_with("coverage")
        if part.tag in tags
        for record in zip(*reader.store.load(part, "coverage").to_pydict().values(), strict=True)
    )


def coverage_by_address(records: Iterable[tuple[bytes, int, int, bool]]) -> dict[str, HistoryCoverage]:
    """Add up the rows of the table `coverage`."""
    found = defaultdict(list)
    for address, first, last, is_complete in records:
        found[address].append((first, last, is_complete))

    @cache  # the addresses of one fetch have the same records
    def add_up(*own: tuple[int, int, bool]) -> HistoryCoverage:
        return HistoryCoverage(
            BlockSet((first, last) for first, last, _ in own),
            BlockSet((first, last) for first, last, is_complete in own if is_complete),
        )

    return {f"0x{address.hex()}": add_up(*found[address]) for address in sorted(found)}
