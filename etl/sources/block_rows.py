"""Blocks that have been converted to tables, and are yet to be written."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..blockset import BlockSet
from ..datasets import Tables
from ..datasets._arrow import floats, integers
from ..store import Store
from ..store.manifest import BLOCKS
from .block_fetch import UNLINKED, Staged

# transfer, transferFrom and approve. One that succeeds, and uses the gas of a write to storage, logs that.
_TOKEN_METHODS = [bytes.fromhex(each) for each in ("a9059cbb", "23b872dd", "095ea7b3")]
_LEAST_GAS_OF_A_WRITE = 29_000


@dataclass
class BlockRows:
    pieces: list[Tables] = field(default_factory=list)  # in block order
    failures: dict[int, str] = field(default_factory=dict)  # why other blocks are not among them

    @property
    def count(self) -> int:
        return sum(len(piece["blocks"]) for piece in self.pieces)

    def linked(self) -> tuple[BlockSet, Tables]:
        """The blocks and their tables. Both sides of a broken link fail, since either may be wrong."""
        if not self.count:
            return BlockSet(), {}
        tables = {name: pa.concat_tables(piece[name] for piece in self.pieces) for name in self.pieces[0]}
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

    def stage(self, store: Store, tag: str) -> Staged:
        blocks, tables = self.linked()
        self.pieces = []  # frees them while the next blocks are downloaded
        return Staged([store.stage(BLOCKS, tag, blocks, tables)] if blocks else [], self.failures)


def with_counts(tables: Tables) -> Tables:
    """Fill in `transaction_count`. Do so after the checks, which take a header's count for evidence."""
    headers, numbers = tables["blocks"], floats(tables["transactions"]["block_number"])
    listed, place = floats(headers["block_number"]), headers.column_names.index("transaction_count")
    counts = integers(numbers.searchsorted(listed, "right") - numbers.searchsorted(listed), pa.int32())
    return tables | {"blocks": headers.set_column(place, "transaction_count", counts)}


def blocks_lacking_logs(tables: Tables) -> list[int]:
    """Without blooms, only calls to tokens after a block's last log show that logs are missing."""
    rows, logs = tables["transactions"], tables["logs"]
    numbers = floats(rows["block_number"])
    # One number orders all transactions, since no block has a million.
    places = numbers * 1e6 + floats(rows["transaction_index"])
    logged = np.append(
        np.unique(floats(logs["block_number"]) * 1e6 + floats(logs["transaction_index"])), np.inf
    )
    is_suspect = logged[np.searchsorted(logged, places)] >= (numbers + 1) * 1e6
    is_suspect &= (floats(rows["success"]) == 1) & (floats(rows["gas_used"]) >= _LEAST_GAS_OF_A_WRITE)
    methods = rows["method_id"].take(integers(is_suspect.nonzero()[0], pa.int64())).to_pylist()
    is_token_call = [method in _TOKEN_METHODS for method in methods]
    blocks, calls = np.unique(numbers[is_suspect][is_token_call], return_counts=True)
    # A few of those calls could be to contracts that are no tokens, and log nothing.
    return [int(block) for block in blocks[calls > np.where(np.isin(blocks, np.floor(logged / 1e6)), 4, 1)]]
