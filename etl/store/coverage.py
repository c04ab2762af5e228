"""Which blocks a store holds each address's history for."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from ..blockset import BlockSet
from . import Reading

# The tags of coverage: what brought the histories.
FETCHED, IMPORTED = "", "import"
LOOKED_UP = "lookup"  # fetched only to score an address, so not among a snapshot's default accounts


class Covered(NamedTuple):
    """Every transaction of `address` in `blocks` is stored.

    It is `whole` when a fetch or import got all that it asked for. Other records are progress: a rerun
    skips their blocks, but no feature is computed from them.
    """

    address: str
    blocks: BlockSet
    whole: bool


@dataclass(frozen=True)
class Coverage:
    stored: BlockSet = field(default_factory=BlockSet)
    whole: BlockSet = field(default_factory=BlockSet)  # empty for a history that is cut off


def address_coverage(
    reading: Reading, tags: Container[str] = (FETCHED, IMPORTED, LOOKED_UP)
) -> dict[str, Coverage]:
    """Each address that a fetch or import has asked for. Whole blocks cover every address besides."""
    return coverage_by_address(
        record
        for part in reading.manifest.parts_with("coverage")
        if part.tag in tags
        for record in zip(*reading.store.load(part, "coverage").to_pydict().values(), strict=True)
    )


def coverage_by_address(records: Iterable[tuple[bytes, int, int, bool]]) -> dict[str, Coverage]:
    """Add up the rows of the table `coverage`."""
    found = defaultdict(list)
    for address, first, last, is_whole in records:
        found[address].append((first, last, is_whole))

    @cache  # the addresses of one fetch have the same records
    def add_up(*own: tuple[int, int, bool]) -> Coverage:
        return Coverage(
            BlockSet((first, last) for first, last, _ in own),
            BlockSet((first, last) for first, last, is_whole in own if is_whole),
        )

    return {f"0x{address.hex()}": add_up(*found[address]) for address in sorted(found)}
