"""Fetch accounts' histories from Etherscan or a node."""

import logging

from gtx.api.fetching.blocks import on_node
from gtx.api.fetching.request import FetchPlan, Request
from gtx.api.sources import has_etherscan, has_node, open_etherscan, open_node
from gtx.etl.errors import InputError
from gtx.etl.sources.files.tables.addresses import AddressesLike, read_addresses
from gtx.etl.sources.history_fetch import FetchedHistories, HistoryPlan, fetch_histories, plan_histories
from gtx.etl.sources.history_lookup import look_up_newest
from gtx.etl.sources.node.ens import resolve_names
from gtx.etl.sources.node.scan import scan_histories
from gtx.etl.sources.node.search import SearchSource
from gtx.etl.sources.periods import Period
from gtx.etl.store import Store
from gtx.etl.wording import count

log = logging.getLogger(__name__)


def fetch_addresses(
    request: Request, addresses: AddressesLike, etherscan_url: str | None
) -> FetchedHistories | FetchPlan:
    if _come_from_node(request.rpc, etherscan_url):
        return _from_node(request, addresses)
    return _from_etherscan(request, addresses, etherscan_url)


def look_up_histories(
    store: Store,
    addresses: list[str],
    rpc: str | None = None,
    etherscan_url: str | None = None,
    rate: float | None = None,
) -> dict[str, str]:
    """Store about the newest 1,000 transactions of each address, without changing any snapshot's defaults.

    The addresses are in lowercase. Returns the reason for each one that failed.
    """
    if not _come_from_node(rpc, etherscan_url):
        with open_etherscan(store, etherscan_url, None, rate) as source:
            return look_up_newest(store, source, addresses, source.finalized_block())
    with open_node(store, rpc, rate=rate) as (node, tip):
        if search := SearchSource.if_offered(node, tip):
            return look_up_newest(store, search, addresses, tip.finalized)
        reason = f"{node.host} cannot list an address's transactions. Set ETHERSCAN_API_KEY, or use erigon."
        return dict.fromkeys(addresses, reason)


def _come_from_node(rpc: str | None, etherscan_url: str | None) -> bool:
    if rpc is not None and etherscan_url is not None:
        raise InputError("Histories come from one source. Give --rpc or --etherscan-url, not both.")
    if rpc is not None or etherscan_url is not None:
        return rpc is not None
    return has_node(None) and not has_etherscan(None)


def _from_node(request: Request, addresses: AddressesLike) -> FetchedHistories | FetchPlan:
    listed = read_addresses(addresses, allow_ens=True)
    with open_node(request.store, request.rpc, request.chain, request.rate) as (node, tip):
        search = SearchSource.if_offered(node, tip)
        if not search and request.blocks is None:
            raise InputError(
                f"{node.host} cannot list an address's transactions: it lacks the ots_search methods. "
                "Add --blocks RANGES to scan those blocks, use a node that has them (erigon), "
                "or use Etherscan: set ETHERSCAN_API_KEY and leave out --rpc."
            )
        listed = resolve_names(node, listed)
        blocks = (
            on_node(request.blocks, node, tip.finalized)
            if isinstance(request.blocks, Period)
            else request.blocks
        )
        plan = plan_histories(request.store, listed, blocks, lambda: tip.finalized, request.tag)
        if request.dry_run:
            return _plan_histories(node.host, plan, is_scan=not search)
        if search:
            return fetch_histories(request.store, search, plan)
        log.info(f"Scanning {count(len(plan.blocks_missing), 'block')}: {node.host} has no address index.")
        return scan_histories(request.store, node, tip, plan)


def _from_etherscan(
    request: Request, addresses: AddressesLike, url: str | None
) -> FetchedHistories | FetchPlan:
    listed = read_addresses(addresses)
    with open_etherscan(request.store, url, request.chain, request.rate) as source:
        if isinstance(blocks := request.blocks, Period):
            blocks = blocks.blocks(source.block_time, source.finalized_block())
        plan = plan_histories(request.store, listed, blocks, source.finalized_block, request.tag)
        if request.dry_run:
            return _plan_histories(source.client.host, plan)
        return fetch_histories(request.store, source, plan)


def _plan_histories(host: str, plan: HistoryPlan, is_scan: bool = False) -> FetchPlan:
    requests = (
        len(plan.blocks_missing) if is_scan else sum(len(left.ranges) for left in plan.missing.values())
    )
    return FetchPlan(host, plan.wanted, len(plan.missing), "histories", requests)
