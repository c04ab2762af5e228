"""Fetch the histories of many addresses from any source, so that a rerun asks only for the rest."""

import hashlib
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from ..blockset import BlockSet
from ..errors import InputError, SourceError, name_some
from ..ranges import BlocksLike, parse_blocks
from ..runtime.interrupts import ctrl_c_deferred
from ..runtime.progress import progress
from ..runtime.runner import open_threads
from ..store import Store
from ..store.coverage import FETCHED, LOOKED_UP, HistoryCoverage, HistoryRange, address_coverage
from ..store.edit import Edit
from ..store.histories import add_histories
from ..store.merge import merge_small_parts
from ..wording import count

log = logging.getLogger(__name__)

# An address waits for all the others after this many pages, so that one exchange cannot starve them.
PAGES_PER_TURN = 10
_SAVE_EVERY_SECONDS = 2.0
_SAVE_EVERY_ROWS = 100_000


class Page(NamedTuple):
    """All of an address's transactions from where the previous page ended, through block `through`."""

    rows: Sequence[Any]
    through: int


class AddressError(SourceError):
    """One address cannot be fetched. The others go on."""


class HistorySource(Protocol):
    chain_id: int
    threads: int

    def pages(self, address: str, first: int, last: int) -> Iterator[Page]:
        """Pages in block order, the last of them through `last`."""

    def pages_backwards(self, address: str, first: int, last: int) -> Iterator[Page]:
        """Pages from `last` down, the final one through `first`, or as far as the source's history goes."""

    def to_transactions(self, rows: list[Any]) -> pa.Table: ...


@dataclass(frozen=True)
class FetchedHistories:
    addresses: int
    already_stored: int
    blocks: BlockSet
    new_transactions: int


@dataclass(frozen=True)
class HistoryPlan:
    key: str  # a digest of the request, under which the manifest keeps `end` for a rerun
    end: int
    addresses: int
    wanted: BlockSet
    missing: dict[str, BlockSet]  # only the addresses that lack some blocks
    first_records: list[HistoryRange]  # stored at the start, so that a killed fetch shows as cut off
    tag: str

    @cached_property
    def blocks_missing(self) -> BlockSet:
        return BlockSet(bounds for left in self.missing.values() for bounds in left.ranges)

    def fetched(self, new_transactions: int) -> FetchedHistories:
        return FetchedHistories(
            self.addresses, self.addresses - len(self.missing), self.wanted, new_transactions
        )


def plan_histories(
    store: Store,
    addresses: list[str],
    blocks: BlocksLike | None,
    finalized_block: Callable[[], int],
    tag: str,
) -> HistoryPlan:
    """Fix one end block for all the addresses, and find what each lacks. It writes nothing."""
    key = hashlib.sha256(f"{sorted(addresses)} {blocks!r}".encode()).hexdigest()[:16]
    end = store.manifest().unfinished_fetches.get(key)
    if end is None:
        end = finalized_block()
    else:
        log.info(
            f"Resuming the fetch that ends at block {end}. Run it once more afterwards for newer blocks."
        )
    wanted = _final_part(parse_blocks(":" if blocks is None else blocks, lambda: end), end)
    with store.read() as reader:
        reader.require_files(
            [*reader.manifest.parts_with("coverage"), *reader.manifest.parts_with("histories")]
        )
        # A saved file cannot prove that it lacks no rows, so a fetch asks for its blocks again.
        coverage = address_coverage(reader, (FETCHED, LOOKED_UP))
        on_record = address_coverage(reader, [tag])
    missing = {address: wanted - coverage.get(address, HistoryCoverage()).stored for address in addresses}
    lacking = {address: left for address, left in missing.items() if left}
    first_records = list(_first_records(missing, on_record, wanted))
    return HistoryPlan(key, end, len(addresses), wanted, lacking, first_records, tag)


@contextmanager
def fetching(store: Store, chain_id: int, plan: HistoryPlan) -> Iterator[None]:
    """Keep a plan on record until it has been carried out."""
    with store.edit() as edit:
        claim_through(edit, chain_id, plan.end)
        edit.manifest.unfinished_fetches[plan.key] = plan.end
        add_histories(edit, None, plan.first_records, plan.tag)
    if plan.missing:
        log.info(f"Fetching {count(len(plan.missing), 'history', 'histories')} over blocks {plan.wanted}.")
    yield
    with store.edit() as edit:
        edit.manifest.unfinished_fetches.pop(plan.key, None)


def claim_through(edit: Edit, chain_id: int, end: int) -> None:
    """Note the chain, and that `end` is final. Blocks stored before they were final need a node's check."""
    edit.claim_chain(chain_id)
    if not edit.manifest.covered().overlaps(edit.manifest.finalized + 1, end):
        edit.finalize(end)


def fetch_histories(store: Store, source: HistorySource, plan: HistoryPlan) -> FetchedHistories:
    with fetching(store, source.chain_id, plan), HistoryWriter(store, source, plan.tag) as writer:
        _Fetch(source, plan, writer).run()
    return plan.fetched(writer.new_transactions)


class HistoryWriter(AbstractContextManager["HistoryWriter"]):
    """Saves what it is given every few seconds, and when it is left, also by an error or Ctrl-C."""

    def __init__(self, store: Store, source: HistorySource, tag: str) -> None:
        self.store, self.source, self.tag = store, source, tag
        self.new_transactions, self._saved_at = 0, time.monotonic()
        self._rows: list[Any] = []
        self._covered: list[HistoryRange] = []

    def add(self, rows: list[Any], covered: HistoryRange) -> None:
        self._rows += rows
        self._covered.append(covered)
        if len(self._rows) >= _SAVE_EVERY_ROWS or time.monotonic() - self._saved_at >= _SAVE_EVERY_SECONDS:
            self._save()

    def __exit__(self, *_: object) -> None:
        self._save()

    @ctrl_c_deferred()  # or the save that follows Ctrl-C could wait for a lock that this one left held
    def _save(self) -> None:
        if self._covered:
            transactions = self.source.to_transactions(self._rows) if self._rows else None
            with self.store.edit() as edit:
                self.new_transactions += add_histories(edit, transactions, self._covered, self.tag)
            self._rows, self._covered = [], []
            merge_small_parts(self.store)
        self._saved_at = time.monotonic()


def _final_part(blocks: BlockSet, end: int) -> BlockSet:
    final = blocks & BlockSet.between(0, end)
    if not final:
        raise InputError(f"Blocks {blocks} lie past the newest final block, {end}. Choose earlier ones.")
    if final != blocks:
        log.info(f"Stopping at block {end}, the newest that is final.")
    return final


def _first_records(
    missing: dict[str, BlockSet], on_record: dict[str, HistoryCoverage], wanted: BlockSet
) -> Iterator[HistoryRange]:
    for address, left in missing.items():
        if not left and wanted - on_record.get(address, HistoryCoverage()).complete:
            yield HistoryRange(address, wanted, complete=True)
        elif address not in on_record:
            yield HistoryRange(address, BlockSet(), complete=False)


@dataclass
class _Turn:
    address: str
    blocks: BlockSet = field(default_factory=BlockSet)
    rows: list[Any] = field(default_factory=list)
    error: SourceError | None = None


class _Fetch:
    def __init__(self, source: HistorySource, plan: HistoryPlan, writer: HistoryWriter) -> None:
        self.source, self.wanted, self.writer = source, plan.wanted, writer
        self.missing, self.total = dict(plan.missing), len(plan.missing)
        self.rows_seen: Counter[str] = Counter()
        self.failed: dict[str, SourceError] = {}

    def run(self) -> None:
        with (
            open_threads(self.source.threads) as runner,
            progress("Fetching", self.total, "addresses") as advance,
        ):
            rounds = 0
            while waiting := [address for address in self.missing if address not in self.failed]:
                rounds += 1
                # A long history is cut into more and more pieces, to keep every thread busy.
                pieces = max(1, min(rounds, runner.workers // len(waiting)))
                tasks = [
                    (address, piece)
                    for address in waiting
                    for piece in self.missing[address].chunks(-(-len(self.missing[address]) // pieces))
                ]
                for turn in runner.map(self._take_turn, tasks):
                    self._record(turn)
                    advance(turn.address not in self.missing)
                self._report_long_histories(rounds)
        if self.failed:
            raise SourceError(
                f"{next(iter(self.failed.values()))} These histories are cut off, and get no features: "
                f"{name_some(list(self.failed))}."
            )

    def _take_turn(self, task: tuple[str, BlockSet]) -> _Turn:
        address, blocks = task
        turn, pages = _Turn(address), 0
        try:
            for first, last in blocks.ranges:
                for page in self.source.pages(address, first, last):
                    turn.rows += page.rows
                    turn.blocks |= BlockSet.between(first, page.through)
                    if (pages := pages + 1) == PAGES_PER_TURN:
                        return turn
        except SourceError as error:
            turn.error = error
        return turn

    def _record(self, turn: _Turn) -> None:
        left = self.missing[turn.address] - turn.blocks
        self.writer.add(turn.rows, HistoryRange(turn.address, turn.blocks if left else self.wanted, not left))
        self.rows_seen[turn.address] += len(turn.rows)
        if left:
            self.missing[turn.address] = left
        else:
            del self.missing[turn.address]
        if isinstance(turn.error, AddressError):
            self.failed[turn.address] = turn.error
        elif turn.error:
            raise SourceError(
                f"{turn.error} {self.total - len(self.missing):,} of {self.total:,} histories are complete; "
                "the same command fetches the rest."
            )

    def _report_long_histories(self, rounds: int) -> None:
        long = [address for address in self.missing if address not in self.failed and self.rows_seen[address]]
        is_due = rounds & (rounds - 1) == 0 or rounds % 10 == 0
        if long and is_due:
            for address in sorted(long, key=self.rows_seen.__getitem__, reverse=True)[:5]:
                log.warning(
                    f"{address} has a long history: {self.rows_seen[address]:,} transactions so far, "
                    f"with {len(self.missing[address]):,} blocks to go."
                )
            log.info("Long histories use up quota. Ctrl-C keeps what is fetched, and --blocks sets a bound.")
