"""A table as its rules see it: columns of NumPy, with rows that know their block."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ._arrow import floats

Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]

_ROUNDING = 2.0**-50


class Rows:
    """The rows are in block order, and `blocks` has the number of each block once, in order."""

    def __init__(self, table: pa.Table, blocks: NDArray[np.int64]) -> None:
        self.table, self._blocks = table, blocks
        self._columns: dict[str, Numbers] = {}
        self.block = blocks.searchsorted(self["block_number"])  # each row's, as a position in `blocks`
        self.counts = np.bincount(self.block, minlength=len(blocks))

    def __getitem__(self, column: str) -> Numbers:
        """Null is NaN, for which no comparison holds: a rule passes where a source lacks its column."""
        if column not in self._columns:
            self._columns[column] = floats(self.table[column])
        return self._columns[column]

    @cached_property
    def position(self) -> NDArray[np.int64]:
        """Each row's place in its block, from 0."""
        return np.arange(len(self.block)) - self.first[self.block]

    @cached_property
    def first(self) -> NDArray[np.int64]:
        """Each block's first row."""
        return np.append(0, self.counts.cumsum())[:-1]

    def is_null(self, column: str) -> Mask:
        return floats(self.table[column].is_null()) > 0

    def starts_with(self, column: str, prefix: bytes) -> Mask:
        return floats(pc.starts_with(self.table[column], prefix)) > 0

    def repeats(self, column: str) -> Mask:
        """Whether an earlier row of the block has the same value."""
        encoded = self.table[column].combine_chunks().dictionary_encode("encode")
        is_repeat = np.full(len(encoded), len(encoded.dictionary) < len(encoded))
        if is_repeat.any():
            is_repeat[np.unique(floats(encoded.indices) * len(self._blocks) + self.block, True)[1]] = False
        return is_repeat

    def total(self, values: Numbers | Mask) -> Numbers:
        """The sum for each block."""
        return np.bincount(self.block, values, len(self._blocks)).astype(np.float64)

    def running_total(self, values: Numbers) -> Numbers:
        """The sum over each row and those before it in its block."""
        known = np.nan_to_num(values)
        sums: Numbers = known.cumsum() - (self.total(known).cumsum() - self.total(known))[self.block]
        return sums

    def blocks_where(self, mask: Mask) -> list[int]:
        return sorted(set(self._blocks[self.block[mask]].tolist()))


def differ(one: Numbers, other: Numbers) -> Mask:
    """Both are known, and further apart than rounding to floats explains."""
    return np.abs(one - other) > _ROUNDING * np.abs(one)
