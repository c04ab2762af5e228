"""`gtx fetch`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gtx.etl.chains import MAINNET, parse_chain
from gtx.etl.errors import InputError
from gtx.etl.store import Store, StoreLike

if TYPE_CHECKING:
    from gtx.etl.files.addresses import AddressesLike
    from gtx.etl.history_fetch import FetchedHistories
    from gtx.etl.ranges import BlocksLike


def fetch(
    *,
    addresses: AddressesLike | None = None,
    blocks: BlocksLike | None = None,
    rpc: str | None = None,
    etherscan_url: str | None = None,
    chain: str | int | None = None,
    rate: float | None = None,
    store: StoreLike = None,
) -> FetchedHistories:
    """Fetch the histories of `addresses`, or whole `blocks`. Only what the store lacks is asked for."""
    if addresses is None:
        raise InputError("Say what to fetch: --addresses FILE_OR_LIST, or --blocks RANGES.")
    return _from_etherscan(Store(store), addresses, blocks, etherscan_url, chain, rate)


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
