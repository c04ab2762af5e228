"""`gtx fetch`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gtx.etl.blockset import BlockSet
from gtx.etl.chains import MAINNET, chain_name, parse_chain
from gtx.etl.errors import InputError
from gtx.etl.progress import count, say
from gtx.etl.ranges import BlocksLike, parse_blocks
from gtx.etl.store import Store, StoreLike

if TYPE_CHECKING:
    from gtx.etl.files.addresses import AddressesLike
    from gtx.etl.history_fetch import FetchedHistories
    from gtx.etl.node.client import Node
    from gtx.etl.node.finality import Tip
    from gtx.etl.node.follow import Update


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
    """What a fetch would do. Requests count each call of a batch; None is what cannot be foreseen."""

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
    store = Store(store)
    if addresses is not None:
        return _from_etherscan(store, addresses, blocks, etherscan_url, chain, rate)
    if blocks is None:
        raise InputError("Say what to fetch: --addresses FILE_OR_LIST, or --blocks RANGES.")
    with _open_node(store, rpc, chain, rate) as (node, tip):
        wanted = parse_blocks(blocks, lambda: tip.finalized)
        if dry_run:
            return _plan_blocks(store, node, tip, wanted)
        return _fetch_blocks(store, node, tip, wanted, scheduler)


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
    from gtx.etl.node.follow import follow_chain

    store = Store(store)
    with _open_node(store, rpc, chain, rate) as (node, tip):
        wanted = None if blocks is None else parse_blocks(blocks, lambda: tip.finalized)
        yield from follow_chain(store, node, tip, wanted)


@contextmanager
def _open_node(
    store: Store, rpc: str | None, chain: str | int | None, rate: float | None
) -> Iterator[tuple[Node, Tip]]:
    from gtx.etl.edit import Edit
    from gtx.etl.node.client import Node
    from gtx.etl.node.finality import read_chain_id, read_tip

    if not (url := rpc or os.environ.get("ETH_RPC_URL")):
        raise InputError("Whole blocks come from a node. Give --rpc URL, or set ETH_RPC_URL.")
    expected = None if chain is None else parse_chain(chain)
    with Node(url, rate) as node:
        chain_id = read_chain_id(node, expected)
        Edit(store, store.manifest()).claim_chain(chain_id)  # only a trial: it is never committed
        yield node, read_tip(node, chain_id)


def _fetch_blocks(
    store: Store, node: Node, tip: Tip, blocks: BlockSet, scheduler: str | None
) -> FetchedBlocks:
    from gtx.etl.node.fetch import fetch_blocks
    from gtx.etl.node.outcome import missing_blocks_error
    from gtx.etl.tasks import open_runner

    say(
        f"Blocks {blocks} of {chain_name(tip.chain_id)} ({count(len(blocks), 'block')}), from {node.host}. "
        f"The newest final block is {tip.finalized}."
    )
    with open_runner(store, scheduler) as runner:
        outcome = fetch_blocks(store, node, blocks, tip, runner if scheduler else None)
    if outcome.missing:
        raise missing_blocks_error(outcome, node, tip)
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
    from gtx.etl.node.fetch import missing_from
    from gtx.etl.node.plan import estimate

    if blocks.last > tip.head:
        raise InputError(f"The newest block that {node.host} has is {tip.head}. Choose earlier --blocks.")
    missing = missing_from(store.manifest(), blocks)
    return FetchPlan(node.host, blocks, len(missing), "blocks", *estimate(node, missing))


def _from_etherscan(
    store: Store,
    addresses: AddressesLike,
    blocks: BlocksLike | None,
    url: str | None,
    chain: str | int | None,
    rate: float | None,
) -> FetchedHistories:
    from gtx.etl.etherscan.client import Client
    from gtx.etl.etherscan.source import EtherscanSource
    from gtx.etl.files.addresses import read_addresses
    from gtx.etl.history_fetch import fetch_histories

    listed = read_addresses(addresses)
    chain_id = parse_chain(chain or store.manifest().chain_id or MAINNET)
    url = url or os.environ.get("GTX_ETHERSCAN_URL")
    client = Client(url, os.environ.get("ETHERSCAN_API_KEY"), chain_id, rate)
    try:
        return fetch_histories(store, EtherscanSource(client), listed, blocks)
    finally:
        client.closed.set()
