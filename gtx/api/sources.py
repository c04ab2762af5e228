"""Open the source that the options or the environment name. It must serve the store's chain."""

import logging
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gtx.etl.chains import MAINNET, parse_chain
from gtx.etl.errors import InputError
from gtx.etl.store import Store, StoreLike
from gtx.etl.store.edit import Edit

if TYPE_CHECKING:
    from gtx.etl.sources.archive.archive import Archive
    from gtx.etl.sources.etherscan.source import EtherscanSource
    from gtx.etl.sources.node.client import Node
    from gtx.etl.sources.node.finality import Tip

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)  # a URL can hold a key
class Sources:
    """Where a question may be looked up, as the options give it. The environment fills in the rest."""

    rpc: str | None
    etherscan_url: str | None
    archive_url: str | None = None
    rate: float | None = None

    @property
    def is_set(self) -> bool:
        return has_etherscan(self.etherscan_url) or has_node(self.rpc) or self.archive_url is not None


def has_node(rpc: str | None) -> bool:
    return rpc is not None or bool(os.environ.get("ETH_RPC_URL"))


def has_etherscan(url: str | None) -> bool:
    return url is not None or any(map(os.environ.get, ("ETHERSCAN_API_KEY", "GTX_ETHERSCAN_URL")))


@contextmanager
def open_node(
    store: StoreLike,
    rpc: str | None,
    chain: str | int | None = None,
    rate: float | None = None,
    *,
    needs_head: bool = True,
) -> Iterator[tuple[Node, Tip]]:
    """The node at `rpc` or else ETH_RPC_URL, which must serve the store's chain."""
    from gtx.etl.sources.node.client import Node
    from gtx.etl.sources.node.finality import read_chain_id, read_tip

    url = os.environ.get("ETH_RPC_URL") if rpc is None else rpc
    if not url:
        cause = "This needs a node" if rpc is None else "--rpc is empty"
        raise InputError(f"{cause}. Give --rpc URL, or set ETH_RPC_URL and leave the option out.")
    store, expected = Store(store), None if chain is None else parse_chain(chain)
    with closing(Node(url, rate)) as node:
        chain_id = read_chain_id(node, expected)
        _require_chain(store, chain_id)
        yield node, read_tip(node, needs_head=needs_head)


@contextmanager
def open_etherscan(
    store: Store, url: str | None, chain: str | int | None, rate: float | None
) -> Iterator[EtherscanSource]:
    from gtx.etl.sources.etherscan.client import Client
    from gtx.etl.sources.etherscan.source import EtherscanSource

    if url is None:
        url = os.environ.get("GTX_ETHERSCAN_URL")
    elif not url.strip():
        raise InputError("--etherscan-url is empty. Give a URL, or leave the option out.")
    manifest = store.manifest()
    with closing(Client(url, os.environ.get("ETHERSCAN_API_KEY"), chain, manifest.chain_id, rate)) as client:
        _require_chain(store, client.chain_id)
        yield EtherscanSource(client)


@contextmanager
def open_archive(store: Store, url: str | None, chain: str | int | None = None) -> Iterator[Archive]:
    """The archive at `url`, or else GTX_ARCHIVE_URL, or else the public one."""
    from gtx.etl.sources.archive.archive import Archive
    from gtx.etl.sources.archive.client import CREDIT, PUBLIC_URL

    chain_id = parse_chain(chain or store.manifest().chain_id or MAINNET)
    _require_chain(store, chain_id)
    with closing(
        Archive((os.environ.get("GTX_ARCHIVE_URL") or PUBLIC_URL) if url is None else url, chain_id)
    ) as archive:
        log.info(f"Using the archive at {archive.host}. {CREDIT}")
        yield archive


def _require_chain(store: Store, chain_id: int) -> None:
    Edit(store, store.manifest()).claim_chain(chain_id)  # a trial, never committed
