"""`gtx fetch`."""

import logging
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from gtx.api.fetching.blocks import from_archive, from_node, on_node
from gtx.api.fetching.request import FetchedBlocks as FetchedBlocks
from gtx.api.fetching.request import FetchPlan as FetchPlan
from gtx.api.fetching.request import Request
from gtx.api.sources import has_node, open_node
from gtx.etl.durations import LengthLike
from gtx.etl.errors import GtxError, InputError
from gtx.etl.ranges import BlocksLike
from gtx.etl.sources.block_fetch import Outcome
from gtx.etl.sources.periods import TimeLike, parse_selection
from gtx.etl.store import Store, StoreLike
from gtx.etl.wording import count

if TYPE_CHECKING:
    from gtx.etl.sources.files.tables.addresses import AddressesLike
    from gtx.etl.sources.history_fetch import FetchedHistories
    from gtx.etl.sources.node.follow import Update

log = logging.getLogger(__name__)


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
            return from_node(request, selection, traces, scheduler, Outcome())
        return from_archive(request, selection, archive_url, traces, scheduler)
    if traces or asks_for_archive:
        option = "--traces" if traces else "--archive"
        raise InputError(f"{option} is for whole blocks. Leave out either it or --addresses.")
    if scheduler:
        raise InputError(
            "--scheduler is for blocks. Histories come as fast as their source allows: leave it out."
        )
    from gtx.api.fetching.histories import fetch_addresses  # slow to import

    return fetch_addresses(request, addresses, etherscan_url)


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
        wanted = None if selection is None else on_node(selection, node, tip.head)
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
