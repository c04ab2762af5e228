"""From times to blocks and back, by the blocks that a store has seen."""

import re
from datetime import UTC, date, datetime
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gtx.etl.blockset import BlockSet
from gtx.etl.chains import CHAINS, MAINNET
from gtx.etl.datasets import COLUMNS
from gtx.etl.errors import InputError, StoreError
from gtx.etl.ranges import parse_block_number
from gtx.etl.store import StoreReader

from ..db.database import open_database
from ..db.quantities import LengthLike, parse_seconds
from ..db.scans import scan_parts

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Moment = int | datetime
MomentLike = int | str | date


class Lookback(NamedTuple):
    amount: int
    in_blocks: bool


def parse_moment(given: MomentLike) -> Moment:
    """A block number, or a time in UTC."""
    text = str(given).strip()
    if re.fullmatch(r"\d{1,3}(([,'\s]\d{3})+|(\.\d{3}){2,})", text):
        return int(re.sub(r"\D", "", text))
    if (block := parse_block_number(text)) is not None:
        return block
    if re.fullmatch(r"-?\d+([.,]\d+)?([eE]\+?\d+)?", text):
        raise InputError(f"{text[:40]} is not a block number. Give a block from 0 up, or a date.")
    from gtx.etl.sources.files.tables.times import parse_time

    return parse_time(text)


def parse_lookback(text: LengthLike) -> Lookback:
    if blocks := re.fullmatch(r"0*([1-9][\d_,]{0,14})\s*b(locks?)?", str(text).strip().lower()):
        return Lookback(int(re.sub(r"\D", "", blocks[1])), in_blocks=True)
    try:
        return Lookback(parse_seconds(text, "--lookback"), in_blocks=False)
    except InputError as error:
        raise InputError(f"{error} Or count blocks: 7200blocks.") from None


class Clock:
    """Exact for stored blocks. Others are estimated from the nearest blocks that have a stored row.

    No stored transaction is ever put on the wrong side of a time.
    """

    def __init__(self, reader: StoreReader) -> None:
        self.reader = reader
        self.block_seconds = CHAINS.get(reader.manifest.chain_id or MAINNET, CHAINS[MAINNET]).block_seconds

    def last_block(self, moment: Moment) -> int:
        """The last block made by this moment, or -1."""
        return moment if isinstance(moment, int) else self._block_at(_seconds(moment))

    def stretch(self, moment: Moment, lookback: Lookback | None) -> BlockSet:
        """The blocks up to and including a moment, back to `lookback` before it or to the first."""
        last = self.last_block(moment)
        if lookback is None:
            return BlockSet.between(0, last)
        if lookback.in_blocks:
            return BlockSet.between(max(0, last - lookback.amount + 1), last)
        end = self._time_of(moment) if isinstance(moment, int) else _seconds(moment)
        return BlockSet.between(self._block_at(end - lookback.amount) + 1, last)

    def _block_at(self, time: float) -> int:
        numbers, times = self._known
        after = int(times.searchsorted(int(time // 1), side="right"))
        anchor = max(0, after - 1)
        block_seconds = self.block_seconds
        if 0 < after < len(numbers):  # slower blocks would run up against the next that is known
            block_seconds = max(
                block_seconds, (times[after] - times[anchor]) / (numbers[after] - numbers[anchor])
            )
        estimate = int(numbers[anchor] + (time - times[anchor]) // block_seconds)
        return max(-1, min(estimate, int(numbers[after]) - 1) if after < len(numbers) else estimate)

    def _time_of(self, block: int) -> float:
        numbers, times = self._known
        anchor = max(0, int(numbers.searchsorted(block, side="right")) - 1)
        return int(times[anchor]) + (block - int(numbers[anchor])) * self.block_seconds

    @cached_property
    def _known(self) -> tuple["NDArray[np.int64]", "NDArray[np.int64]"]:
        manifest = self.reader.manifest
        scans = [
            scan_parts(self.reader, manifest.parts_with(table), table, COLUMNS[table], None)
            for table in ("blocks", "histories")
        ]
        rows = " UNION ALL ".join(f"SELECT block_number, block_time FROM ({scan})" for scan in scans)
        with open_database() as database:
            known = database.sql(
                f"SELECT block_number, epoch(max(block_time))::BIGINT AS time FROM ({rows}) "
                "GROUP BY block_number ORDER BY block_number"
            ).fetchnumpy()
        if not len(known["time"]):
            raise StoreError("The store has no transaction to tell the time by. Count in blocks instead.")
        return known["block_number"], known["time"]


def _seconds(time: datetime) -> float:
    return time.replace(tzinfo=UTC).timestamp()
