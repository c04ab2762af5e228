"""`gtx fetch`."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gtx.etl.blockset import LAST_POSSIBLE_BLOCK, BlockSet
from gtx.etl.chains import chain_name, parse_chain
from gtx.etl.errors import InputError
from gtx.etl.ranges import BlocksLike, parse_blocks
from gtx.etl.sources.block_fetch import Outcome, missing_from
from gtx.etl.store import Store, StoreLike
from gtx.etl.store.coverage import FETCHED
from gtx.etl.wording import count

if TYPE_CHECKING:
    from gtx.etl.runtime.runner import Runner
    from gtx.etl.sources.etherscan.source import EtherscanSource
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


@dataclass(frozen=True)
class FetchPlan:
    """What a fetch would do. Requests count each call of a batch. Of histories, only their least is known."""

    source: str
    blocks: BlockSet
    to_fetch: int
    unit: str  # "blocks" or "histories"
    estimated_requests: int
    estimated_transactions: int | None = None
    estimated_bytes: int | None = None


def fetch(
    *,
    addresses: AddressesLike | None = None,
    blocks: BlocksLike | None = None,
    rpc: str | None = None,
    etherscan_url: str | None = None,
    chain: str | int | None = None,
    rate: float | None = None,
    dry_run: bool = False,
    scheduler: str | None = None,
    store: StoreLike = None,
) -> FetchedBlocks | FetchedHistories | FetchPlan:
    """Fetch the histories of `addresses`, or whole `blocks`. Only what the store lacks is asked for."""
    if addresses is None:
        if blocks is None:
            raise InputError("Say what to fetch: --addresses FILE_OR_LIST, or --blocks RANGES.")
        return Request(Store(store), blocks, rpc, chain, rate, dry_run).from_node(blocks, scheduler)
    if scheduler:
        raise InputError(
            "--scheduler is for blocks. Histories come as fast as their source allows: leave it out."
        )
    return Request(Store(store), blocks, rpc, chain, rate, dry_run).histories(addresses, etherscan_url)


def follow(
    *,
    blocks: BlocksLike | None = None,
    rpc: str | None = None,
    chain: str | int | None = None,
    rate: float | None = None,
    store: StoreLike = None,
) -> Iterator[Update]:
    """Fetch `blocks` and every later block as it comes, and yield each change to the store.

    Without `blocks`, it starts after the newest stored block, or in an empty store at the head.
    """
    from gtx.etl.sources.node.follow import follow_chain

    with open_node(store, rpc, chain, rate) as (node, tip):
        wanted = None if blocks is None else parse_blocks(blocks, lambda: tip.head)
        yield from follow_chain(Store(store), node, tip, wanted)


@contextmanager
def open_node(
    store: StoreLike, rpc: str | None, chain: str | int | None = None, rate: float | None = None
) -> Iterator[tuple[Node, Tip]]:
    """The node at `rpc` or else ETH_RPC_URL, which must serve the store's chain."""
    from gtx.etl.sources.node.client import Node
    from gtx.etl.sources.node.finality import read_chain_id, read_tip
    from gtx.etl.store.edit import Edit

    url = os.environ.get("ETH_RPC_URL") if rpc is None else rpc
    if not url:
        cause = "Whole blocks come from a node" if rpc is None else "--rpc is empty"
        raise InputError(f"{cause}. Give --rpc URL, or set ETH_RPC_URL and leave the option out.")
    store, expected = Store(store), None if chain is None else parse_chain(chain)
    with closing(Node(url, rate)) as node:
        chain_id = read_chain_id(node, expected)
        Edit(store, store.manifest()).claim_chain(chain_id)  # a trial, never committed
        yield node, read_tip(node, chain_id)


@contextmanager
def _open_etherscan(
    store: Store, url: str | None, chain: str | int | None, rate: float | None
) -> Iterator[EtherscanSource]:
    from gtx.etl.sources.etherscan.client import Client
    from gtx.etl.sources.etherscan.source import EtherscanSource
    from gtx.etl.store.edit import Edit

    if url is None:
        url = os.environ.get("GTX_ETHERSCAN_URL")
    elif not url.strip():
        raise InputError("--etherscan-url is empty. Give a URL, or leave the option out.")
    manifest = store.manifest()
    with closing(Client(url, os.environ.get("ETHERSCAN_API_KEY"), chain, manifest.chain_id, rate)) as client:
        Edit(store, manifest).claim_chain(client.chain_id)  # a trial, never committed
        yield EtherscanSource(client)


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
        with _open_etherscan(store, etherscan_url, chain, rate) as source:
            return look_up_newest(store, source, addresses, source.finalized_block())
    with open_node(store, rpc, chain, rate) as (node, tip):
        if search := SearchSource.if_offered(node, tip):
            return look_up_newest(store, search, addresses, tip.finalized)
        reason = f"{node.host} cannot list an address's transactions. Set ETHERSCAN_API_KEY, or use erigon."
        return dict.fromkeys(addresses, reason)


def _most_blocks(ranges: BlocksLike) -> int:
    """How many blocks `ranges` can select, before the chain's head is known."""
    try:
        return len(parse_blocks(ranges, head=lambda: LAST_POSSIBLE_BLOCK))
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
    blocks: BlocksLike | None
    rpc: str | None
    chain: str | int | None
    rate: float | None
    dry_run: bool = False
    tag: str = FETCHED  # of histories

    def from_node(self, ranges: BlocksLike, scheduler: str | None) -> FetchedBlocks | FetchPlan:
        from gtx.etl.sources.node.workers import open_workers

        store, size = self.store, _most_blocks(ranges)
        workers = nullcontext() if self.dry_run else open_workers(store, size, self.rate, scheduler)
        with workers as runner, open_node(store, self.rpc, self.chain, self.rate) as (node, tip):
            blocks = parse_blocks(ranges, lambda: tip.finalized)
            if self.dry_run:
                return _plan_blocks(store, node, tip, blocks)
            return _fetch_blocks(store, node, tip, blocks, runner)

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
            plan = plan_histories(self.store, listed, self.blocks, lambda: tip.finalized, self.tag)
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
        with _open_etherscan(self.store, url, self.chain, self.rate) as source:
            plan = plan_histories(self.store, listed, self.blocks, source.finalized_block, self.tag)
            if self.dry_run:
                return _plan_histories(source.client.host, plan)
            return fetch_histories(self.store, source, plan)


def _fetch_blocks(
    store: Store, node: Node, tip: Tip, blocks: BlockSet, runner: Runner | None
) -> FetchedBlocks:
    from gtx.etl.sources.node.fetch import fetch_blocks

    with store.read() as reader:
        reader.require_files(reader.manifest.parts_with("logs", blocks))
    log.warning(
        f"Blocks {blocks} of {chain_name(tip.chain_id)} ({len(blocks):,} in all), from {node.host}. "
        f"The newest final block is {tip.finalized}."
    )
    fetch_blocks(store, node, blocks, tip, outcome := Outcome(), runner)
    if outcome.missing:
        raise outcome.error(node.host, tip.head)
    return FetchedBlocks(
        blocks=blocks,
        already_stored=len(blocks - outcome.added),
        new_blocks=len(outcome.added),
        new_transactions=outcome.transactions,
        new_logs=outcome.logs,
        new_bytes=outcome.size,
        withdrawn=outcome.withdrawn,
    )


def _plan_blocks(store: Store, node: Node, tip: Tip, blocks: BlockSet) -> FetchPlan:
    from gtx.etl.sources.node.download import estimate

    if blocks.last > tip.head:
        raise InputError(f"The newest block that {node.host} has is {tip.head}. Choose earlier --blocks.")
    missing = missing_from(store.manifest(), blocks)
    return FetchPlan(node.host, blocks, len(missing), "blocks", *estimate(node, missing))


def _plan_histories(host: str, plan: HistoryPlan, is_scan: bool = False) -> FetchPlan:
    requests = (
        len(plan.blocks_missing) if is_scan else sum(len(left.ranges) for left in plan.missing.values())
    )
    return FetchPlan(host, plan.wanted, len(plan.missing), "histories", requests)
