"""`gtx fetch`."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from gtx.api.sources import has_node, open_archive, open_etherscan, open_node
from gtx.etl.blockset import LAST_POSSIBLE_BLOCK, BlockSet
from gtx.etl.chains import chain_name
from gtx.etl.durations import LengthLike
from gtx.etl.errors import GtxError, InputError, SourceError
from gtx.etl.ranges import BlocksLike, parse_blocks
from gtx.etl.sources.block_fetch import Outcome, missing_from
from gtx.etl.sources.periods import Period, Selection, TimeLike, parse_selection, select_blocks
from gtx.etl.sources.trace_store import untraced_blocks
from gtx.etl.store import Store, StoreLike
from gtx.etl.store.coverage import FETCHED
from gtx.etl.wording import count

if TYPE_CHECKING:
    from gtx.etl.runtime.runner import Runner
    from gtx.etl.sources.archive.archive import Archive
    from gtx.etl.sources.files.tables.addresses import AddressesLike
    from gtx.etl.sources.history_fetch import FetchedHistories, HistoryPlan
    from gtx.etl.sources.node.client import Node
    from gtx.etl.sources.node.finality import Tip
    from gtx.etl.sources.node.follow import Update

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FetchedBlocks:
    blocks: BlockSet
    already_stored: int
    new_blocks: int
    new_transactions: int
    new_logs: int
    new_bytes: int
    withdrawn: BlockSet  # stored blocks that the chain had replaced
    traced_blocks: int = 0  # those that gained their traces


@dataclass(frozen=True)
class FetchPlan:
    """What a fetch would do. Requests count each call of a batch. Of histories, only their least is known."""

    source: str
    blocks: BlockSet
    to_fetch: int
    unit: str  # "blocks" or "histories"
    estimated_requests: int
    estimated_transactions: int | None = None
    estimated_bytes: int | None = None  # in the store
    estimated_download_bytes: int | None = None  # from the archive, like the time
    estimated_seconds: float | None = None


def fetch(
    *,
    addresses: AddressesLike | None = None,
    blocks: BlocksLike | None = None,
    last: LengthLike | None = None,
    from_: TimeLike | None = None,
    to: TimeLike | None = None,
    traces: bool = False,
    archive: bool = False,
    archive_url: str | None = None,
    rpc: str | None = None,
    etherscan_url: str | None = None,
    chain: str | int | None = None,
    rate: float | None = None,
    dry_run: bool = False,
    scheduler: str | None = None,
    store: StoreLike = None,
) -> FetchedBlocks | FetchedHistories | FetchPlan:
    """Fetch the histories of `addresses`, or whole blocks. Only what the store lacks is asked for.

    The blocks are `blocks`, or those of the `last` length of time, or those `from_` a time until just
    before the time `to`. With `traces`, the ether that moved inside their transactions is stored too.
    Blocks come from the public archive with `archive` or `archive_url`, and when no node is set.
    """
    selection = parse_selection(blocks, last, from_, to)
    request = Request(Store(store), selection, rpc, chain, rate, dry_run)
    asks_for_archive = archive or archive_url is not None
    if addresses is None:
        if selection is None:
            raise InputError("Say what to fetch: --last 1d, --blocks RANGES, or --addresses FILE_OR_LIST.")
        if not (asks_for_archive or has_node(rpc)):
            log.info("No node is set, with --rpc or ETH_RPC_URL.")
        elif not asks_for_archive:
            return request.from_node(selection, traces, scheduler, Outcome())
        return request.from_archive(selection, archive_url, traces, scheduler)
    if traces or asks_for_archive:
        option = "--traces" if traces else "--archive"
        raise InputError(f"{option} is for whole blocks. Leave out either it or --addresses.")
    if scheduler:
        raise InputError(
            "--scheduler is for blocks. Histories come as fast as their source allows: leave it out."
        )
    return request.histories(addresses, etherscan_url)


def follow(
    *,
    blocks: BlocksLike | None = None,
    last: LengthLike | None = None,
    from_: TimeLike | None = None,
    traces: bool = False,
    rpc: str | None = None,
    chain: str | int | None = None,
    rate: float | None = None,
    store: StoreLike = None,
) -> Iterator[Update]:
    """Fetch `blocks` and every later block as it comes, and yield each change to the store.

    By default it starts after the newest stored block, or in an empty store at the head.
    """
    from gtx.etl.sources.node.follow import follow_chain

    selection = parse_selection(blocks, last, from_, None)
    with open_node(store, rpc, chain, rate) as (node, tip):
        wanted = None if selection is None else _on_node(selection, node, tip.head)
        yield from follow_chain(Store(store), node, tip, wanted, traces)


def fetch_traces(store: Store, transactions: Iterable[tuple[int, int, str]], rpc: str | None = None) -> int:
    """Trace stored transactions, given by block number, index and hash, where a node is set and can.

    Returns how many gained their traces. A node that fails is no error: their inner transfers stay unknown.
    """
    from gtx.etl.sources.node.traces import trace_transactions, untraced_transactions

    due = untraced_transactions(store, {(block, index): each for block, index, each in transactions})
    if not due or not has_node(rpc) or store.manifest().simulated:
        return 0
    failure: GtxError | None
    try:
        with open_node(store, rpc, needs_head=False) as (node, _):
            failure = trace_transactions(store, node, due)
    except GtxError as error:
        failure = error
    if left := untraced_transactions(store, due):
        log.info(
            f"No traces for {count(len(left), 'transaction')}, so their net profit is unknown. {failure}"
        )
    return len(due) - len(left)


def look_up_histories(
    store: Store,
    addresses: list[str],
    rpc: str | None = None,
    etherscan_url: str | None = None,
    chain: str | int | None = None,
    rate: float | None = None,
) -> dict[str, str]:
    """Store about the newest 1,000 transactions of each address, without changing any snapshot's defaults.

    The addresses are in lowercase. Returns the reason for each one that failed.
    """
    from gtx.etl.sources.history_lookup import look_up_newest
    from gtx.etl.sources.node.search import SearchSource

    if not _histories_come_from_node(rpc, etherscan_url):
        with open_etherscan(store, etherscan_url, chain, rate) as source:
            return look_up_newest(store, source, addresses, source.finalized_block())
    with open_node(store, rpc, chain, rate) as (node, tip):
        if search := SearchSource.if_offered(node, tip):
            return look_up_newest(store, search, addresses, tip.finalized)
        reason = f"{node.host} cannot list an address's transactions. Set ETHERSCAN_API_KEY, or use erigon."
        return dict.fromkeys(addresses, reason)


def _on_node(selection: Selection, node: Node, newest: int) -> BlockSet:
    from gtx.etl.sources.node.finality import block_time

    return select_blocks(selection, lambda: newest, partial(block_time, node))


def _most_blocks(selection: Selection) -> int:
    """How many blocks it can select, before the chain's head is known."""
    if isinstance(selection, Period):
        return LAST_POSSIBLE_BLOCK
    try:
        return len(parse_blocks(selection, head=lambda: LAST_POSSIBLE_BLOCK))
    except InputError:  # it is raised again if it holds for the real head
        return LAST_POSSIBLE_BLOCK


def _histories_come_from_node(rpc: str | None, etherscan_url: str | None) -> bool:
    if rpc is not None and etherscan_url is not None:
        raise InputError("Histories come from one source. Give --rpc or --etherscan-url, not both.")
    if rpc is not None or etherscan_url is not None:
        return rpc is not None
    has_etherscan = os.environ.get("ETHERSCAN_API_KEY") or os.environ.get("GTX_ETHERSCAN_URL")
    return bool(os.environ.get("ETH_RPC_URL")) and not has_etherscan


@dataclass(frozen=True, repr=False)
class Request:
    store: Store
    blocks: Selection | None
    rpc: str | None
    chain: str | int | None
    rate: float | None
    dry_run: bool = False
    tag: str = FETCHED  # of histories

    def from_node(
        self, selection: Selection, traces: bool, scheduler: str | None, outcome: Outcome
    ) -> FetchedBlocks | FetchPlan:
        from gtx.etl.sources.node.workers import open_workers

        store, size = self.store, _most_blocks(outcome.missing or selection)
        workers = nullcontext() if self.dry_run else open_workers(store, size, self.rate, scheduler)
        with workers as runner, open_node(store, self.rpc, self.chain, self.rate) as (node, tip):
            blocks = _on_node(selection, node, tip.finalized)
            if self.dry_run:
                return _plan_blocks(store, node, tip, blocks, traces)
            return _fetch_blocks(store, node, tip, blocks, traces, runner, outcome)

    def from_archive(
        self, selection: Selection, url: str | None, traces: bool, scheduler: str | None
    ) -> FetchedBlocks | FetchPlan:
        """A node, if one is set, says which blocks are meant and supplies those that the archive cannot."""
        from gtx.etl.sources.archive.fetch import fetch_from_archive
        from gtx.etl.sources.archive.traces import trace_from_archive

        store, chain, outcome = self.store, self.chain, Outcome()
        if has_node(self.rpc):
            with open_node(store, self.rpc, chain, self.rate) as (node, tip):
                selection, chain = _on_node(selection, node, tip.finalized), tip.chain_id
        with open_archive(store, url, chain) as archive:
            blocks = select_blocks(selection, lambda: archive.newest_block, archive.block_time)
            if self.dry_run:
                return _plan_from_archive(store, archive, blocks, traces)
            _begin(store, blocks, archive.chain_id, archive.host)
            fetch_from_archive(store, archive, blocks, outcome, scheduler)
            failure = trace_from_archive(store, archive, blocks, outcome, scheduler) if traces else None
        if not outcome.missing and not failure:
            return _fetched(blocks, outcome)
        if has_node(self.rpc):
            for reason in outcome.why_missing(archive.host) or [str(failure)]:
                log.info(reason)
            outcome.failures, outcome.stopped_by = {}, None
            return self.from_node(blocks, traces, scheduler, outcome)
        remedy = "A node supplies what the archive lacks, such as the last day's blocks: add --rpc URL."
        error = (
            outcome.error(archive.host, archive.known_end)
            if outcome.missing
            else _untraced_error(store, blocks, failure)
        )
        error.args = (f"{error}\n{remedy}",)
        raise error

    def histories(self, addresses: AddressesLike, etherscan_url: str | None) -> FetchedHistories | FetchPlan:
        if _histories_come_from_node(self.rpc, etherscan_url):
            return self._histories_from_node(addresses)
        return self._histories_from_etherscan(addresses, etherscan_url)

    def _histories_from_node(self, addresses: AddressesLike) -> FetchedHistories | FetchPlan:
        from gtx.etl.sources.files.tables.addresses import read_addresses
        from gtx.etl.sources.history_fetch import fetch_histories, plan_histories
        from gtx.etl.sources.node.ens import resolve_names
        from gtx.etl.sources.node.scan import scan_histories
        from gtx.etl.sources.node.search import SearchSource

        listed = read_addresses(addresses, allow_ens=True)
        with open_node(self.store, self.rpc, self.chain, self.rate) as (node, tip):
            search = SearchSource.if_offered(node, tip)
            if not search and self.blocks is None:
                raise InputError(
                    f"{node.host} cannot list an address's transactions: it lacks the ots_search methods. "
                    "Add --blocks RANGES to scan those blocks, use a node that has them (erigon), "
                    "or use Etherscan: set ETHERSCAN_API_KEY and leave out --rpc."
                )
            listed = resolve_names(node, listed)
            blocks = (
                _on_node(self.blocks, node, tip.finalized) if isinstance(self.blocks, Period) else self.blocks
            )
            plan = plan_histories(self.store, listed, blocks, lambda: tip.finalized, self.tag)
            if self.dry_run:
                return _plan_histories(node.host, plan, is_scan=not search)
            if search:
                return fetch_histories(self.store, search, plan)
            log.info(
                f"Scanning {count(len(plan.blocks_missing), 'block')}: {node.host} has no address index."
            )
            return scan_histories(self.store, node, tip, plan)

    def _histories_from_etherscan(
        self, addresses: AddressesLike, url: str | None
    ) -> FetchedHistories | FetchPlan:
        from gtx.etl.sources.files.tables.addresses import read_addresses
        from gtx.etl.sources.history_fetch import fetch_histories, plan_histories

        listed = read_addresses(addresses)
        with open_etherscan(self.store, url, self.chain, self.rate) as source:
            if isinstance(blocks := self.blocks, Period):
                blocks = blocks.blocks(source.block_time, source.finalized_block())
            plan = plan_histories(self.store, listed, blocks, source.finalized_block, self.tag)
            if self.dry_run:
                return _plan_histories(source.client.host, plan)
            return fetch_histories(self.store, source, plan)


def _begin(store: Store, blocks: BlockSet, chain_id: int, host: str, more: str = "") -> None:
    with store.read() as reader:
        reader.require_files(reader.manifest.parts_with("logs", blocks))
    log.info(f"Blocks {blocks} of {chain_name(chain_id)} ({len(blocks):,} in all), from {host}.{more}")


def _fetch_blocks(
    store: Store,
    node: Node,
    tip: Tip,
    blocks: BlockSet,
    traces: bool,
    runner: Runner | None,
    outcome: Outcome,
) -> FetchedBlocks:
    from gtx.etl.sources.node.fetch import fetch_blocks
    from gtx.etl.sources.node.traces import trace_blocks

    _begin(
        store,
        outcome.missing or blocks,
        tip.chain_id,
        node.host,
        f" The newest final block is {tip.finalized}.",
    )
    fetch_blocks(store, node, blocks, tip, outcome, runner)
    if outcome.missing:
        raise outcome.error(node.host, tip.head)
    untraced = untraced_blocks(store.manifest(), blocks) if traces else BlockSet()
    if untraced and (failure := trace_blocks(store, node, untraced)):
        raise _untraced_error(store, blocks, failure)
    outcome.traced += len(untraced)
    return _fetched(blocks, outcome)


def _untraced_error(store: Store, blocks: BlockSet, cause: object) -> SourceError:
    left = untraced_blocks(store.manifest(), blocks)
    return SourceError(
        f"{cause}\nAll the blocks are stored, but {count(len(left), 'has', 'have')} no traces: {left}. "
        "A rerun asks only for those."
    )


def _fetched(blocks: BlockSet, outcome: Outcome) -> FetchedBlocks:
    return FetchedBlocks(
        blocks=blocks,
        already_stored=len(blocks - outcome.added),
        new_blocks=len(outcome.added),
        new_transactions=outcome.transactions,
        new_logs=outcome.logs,
        new_bytes=outcome.size,
        withdrawn=outcome.withdrawn,
        traced_blocks=outcome.traced,
    )


def _plan_from_archive(store: Store, archive: Archive, blocks: BlockSet, traces: bool) -> FetchPlan:
    from gtx.etl.sources.archive.estimate import estimate

    missing = missing_from(manifest := store.manifest(), blocks)
    untraced = missing | untraced_blocks(manifest, blocks) if traces else BlockSet()
    return FetchPlan(archive.host, blocks, len(missing), "blocks", *estimate(archive, missing, untraced))


def _plan_blocks(store: Store, node: Node, tip: Tip, blocks: BlockSet, traces: bool) -> FetchPlan:
    from gtx.etl.sources.node.download import estimate

    if blocks.last > tip.head:
        raise InputError(f"The newest block that {node.host} has is {tip.head}. Choose earlier --blocks.")
    missing = missing_from(store.manifest(), blocks)
    calls, transactions, size = estimate(node, missing)
    if traces:
        calls += len(missing | untraced_blocks(store.manifest(), blocks))
    return FetchPlan(node.host, blocks, len(missing), "blocks", calls, transactions, size)


def _plan_histories(host: str, plan: HistoryPlan, is_scan: bool = False) -> FetchPlan:
    requests = (
        len(plan.blocks_missing) if is_scan else sum(len(left.ranges) for left in plan.missing.values())
    )
    return FetchPlan(host, plan.wanted, len(plan.missing), "histories", requests)
