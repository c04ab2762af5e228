"""Which blocks a store holds each address's history for."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from gtx.etl.blockset import BlockSet


@dataclass(frozen=True)
class Coverage:
    stored: BlockSet = field(default_factory=BlockSet)
    whole: BlockSet = field(default_factory=BlockSet)  # empty for a history that is cut off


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
