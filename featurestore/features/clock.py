"""Turn an as-of moment and a lookback into blocks, by the block times that a store knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gtx.etl.blockset import BlockSet
from gtx.etl.chains import CHAINS, MAINNET
from gtx.etl.errors import StoreError
from gtx.etl.store import StoreReader

from ..db import scans
from ..db.workspace import workspace
from .engine import select_addresses
from .index import indexed_activity
from .moments import Lookback, Moment

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Timeline:
    """Blocks whose time is known, in order. Estimates for others never contradict them."""

    blocks: NDArray[np.int64]
    times: NDArray[np.int64]
    block_seconds: float

    def stretch(self, moment: Moment, lookback: Lookback | None) -> BlockSet:
        last = moment if isinstance(moment, int) else self._block_at(_seconds(moment))
        if lookback is None or lookback.in_blocks:
            return _counted_back(last, lookback)
        end = self._time_of(moment) if isinstance(moment, int) else _seconds(moment)
        return BlockSet.between(self._block_at(end - lookback.amount) + 1, last)

    def _block_at(self, time: float) -> int:
        """The last block made by this time, or -1."""
        blocks, times, pace = self.blocks, self.times, self.block_seconds
        after = int(times.searchsorted(int(time // 1), side="right"))
        before = max(0, after - 1)
        if 0 < after < len(blocks):  # blocks were slower in the chain's early years
            pace = max(pace, (times[after] - times[before]) / (blocks[after] - blocks[before]))
        estimate = int(blocks[before] + (time - times[before]) // pace)
        return max(-1, min(estimate, int(blocks[after]) - 1) if after < len(blocks) else estimate)

    def _time_of(self, block: int) -> float:
        before = max(0, int(self.blocks.searchsorted(block, side="right")) - 1)
        return int(self.times[before]) + (block - int(self.blocks[before])) * self.block_seconds


class Clock:
    """Knows the times of whole blocks, and of the blocks in which the listed accounts have a transaction."""

    def __init__(self, reader: StoreReader, addresses: Sequence[str] = ()) -> None:
        manifest = reader.manifest
        self.reader, self.whole_blocks = reader, manifest.requested_blocks()
        self.addresses = addresses if manifest.parts_with("histories") else ()
        self.block_seconds = CHAINS.get(manifest.chain_id or MAINNET, CHAINS[MAINNET]).block_seconds

    def stretch(self, moment: Moment, lookback: Lookback | None) -> BlockSet:
        """The blocks up to and including a moment, back to `lookback` before it or to the first."""
        if isinstance(moment, int) and (lookback is None or lookback.in_blocks):
            return _counted_back(moment, lookback)
        return self._shared.stretch(moment, lookback)

    def stretch_of(self, address: str, moment: Moment, lookback: Lookback | None) -> BlockSet:
        """`stretch` for one account, such that its transactions in it do not depend on who else is stored.

        A length of time back from a block needs that block's time, and a number of blocks back from a time
        needs that time's block. Where the store lacks it, only the account's own transactions estimate it.
        """
        shared = self.stretch(moment, lookback)
        needs_estimate = lookback and lookback.in_blocks != isinstance(moment, int)
        if needs_estimate and shared and shared.last not in self.whole_blocks and address in self._own:
            return self._own[address].stretch(moment, lookback)
        return shared

    @cached_property
    def _shared(self) -> Timeline:
        headers = scans.stored("blocks", self.reader, self.whole_blocks)
        known = self._fetch(f"""
            SELECT block_number, max(time) AS time FROM (
                SELECT block_number, epoch(block_time)::BIGINT AS time FROM ({headers})
                UNION ALL SELECT block_number, time FROM ({self._listed_activity()})
            ) GROUP BY block_number ORDER BY block_number
        """)
        if not len(known["time"]):
            raise StoreError("The store has no transaction to tell the time by. Count in blocks instead.")
        return Timeline(known["block_number"], known["time"], self.block_seconds)

    @cached_property
    def _own(self) -> dict[str, Timeline]:
        known = self._fetch(f"""
            SELECT address, list(block_number ORDER BY block_number) AS blocks,
                list(time ORDER BY block_number) AS times
            FROM ({self._listed_activity()}) GROUP BY address
        """)
        rows = zip(*known.values(), strict=True)
        return {address: Timeline(blocks, times, self.block_seconds) for address, blocks, times in rows}

    def _listed_activity(self) -> str:
        activity = indexed_activity(self.reader, None if self.addresses else BlockSet())
        return f"FROM ({activity}) WHERE address IN ({select_addresses(self.addresses)})"

    def _fetch(self, query: str) -> dict[str, Any]:
        with workspace() as database:
            return database.sql(query).fetchnumpy()


def _counted_back(last: int, lookback: Lookback | None) -> BlockSet:
    return BlockSet.between(max(0, last - lookback.amount + 1) if lookback else 0, last)


def _seconds(time: datetime) -> float:
    return time.replace(tzinfo=UTC).timestamp()
