"""Sets of block numbers, held as ranges."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from .errors import name_some

LAST_POSSIBLE_BLOCK = 2**62


class BlockSet:
    """Sorted, disjoint `(first, last)` ranges with both ends included."""

    __slots__ = ("ranges",)

    def __init__(self, ranges: Iterable[tuple[int, int]] = ()) -> None:
        joined: list[tuple[int, int]] = []
        for first, last in sorted(ranges):
            if first > last:
                continue
            if joined and first <= joined[-1][1] + 1:
                joined[-1] = (joined[-1][0], max(last, joined[-1][1]))
            else:
                joined.append((first, last))
        self.ranges = tuple(joined)

    @classmethod
    def between(cls, first: int = 0, last: int = LAST_POSSIBLE_BLOCK) -> BlockSet:
        return cls([(first, last)])

    @classmethod
    def of(cls, numbers: Iterable[int]) -> BlockSet:
        return cls((number, number) for number in numbers)

    @property
    def first(self) -> int:
        return self.ranges[0][0]

    @property
    def last(self) -> int:
        return self.ranges[-1][1]

    def gaps(self) -> BlockSet:
        """The blocks missing between the first and the last."""
        return BlockSet.between(self.first, self.last) - self if self else self

    def overlaps(self, first: int, last: int) -> bool:
        index = self._first_reaching(first)
        return index < len(self.ranges) and self.ranges[index][0] <= last

    def chunks(self, size: int) -> Iterator[BlockSet]:
        """Consecutive pieces of `size` blocks; the last may be smaller."""
        piece: list[tuple[int, int]] = []
        room = size
        for first, last in self.ranges:
            while first <= last:
                taken = min(room, last - first + 1)
                piece.append((first, first + taken - 1))
                first, room = first + taken, room - taken
                if not room:
                    yield BlockSet(piece)
                    piece, room = [], size
        if piece:
            yield BlockSet(piece)

    def as_option(self) -> str:
        """The value of `--blocks` that selects these blocks. Its numeric ends are excluded."""
        return ",".join(str(first) if first == last else f"{first}:{last + 1}" for first, last in self.ranges)

    def _first_reaching(self, number: int) -> int:
        return bisect_left(self.ranges, number, key=lambda bounds: bounds[1])

    def __or__(self, other: BlockSet) -> BlockSet:
        return BlockSet(self.ranges + other.ranges)

    def __sub__(self, other: BlockSet) -> BlockSet:
        kept = []
        for first, last in self.ranges:
            index = other._first_reaching(first)
            while index < len(other.ranges) and other.ranges[index][0] <= last:
                kept.append((first, other.ranges[index][0] - 1))
                first = other.ranges[index][1] + 1
                index += 1
            kept.append((first, last))
        return BlockSet(kept)

    def __and__(self, other: BlockSet) -> BlockSet:
        return self - (self - other)

    def __contains__(self, number: int) -> bool:
        return self.overlaps(number, number)

    def __iter__(self) -> Iterator[int]:
        for first, last in self.ranges:
            yield from range(first, last + 1)

    def __len__(self) -> int:
        return sum(last - first + 1 for first, last in self.ranges)

    def __bool__(self) -> bool:
        return bool(self.ranges)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BlockSet) and self.ranges == other.ranges

    def __hash__(self) -> int:
        return hash(self.ranges)

    def __repr__(self) -> str:
        return f"BlockSet({list(self.ranges)})"

    def __str__(self) -> str:
        spelled = [str(first) if first == last else f"{first}–{last}" for first, last in self.ranges]
        return name_some(spelled) or "none"
