"""`gtx fetch --follow`: keep a store at the chain's head, and report the attacks in each new block."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gtx.api import fetching
from gtx.api.labelling import complete_from_node
from gtx.api.watching.events import Attack, attacks_in
from gtx.etl.blockset import BlockSet
from gtx.etl.durations import LengthLike
from gtx.etl.ranges import BlocksLike
from gtx.etl.sources.node.follow import Update
from gtx.etl.sources.periods import TimeLike
from gtx.etl.store import Store, StoreLike
from gtx.featurestore.labels.labelling import label_blocks

if TYPE_CHECKING:
    from gtx.etl.sources.files.tables.addresses import AddressesLike


@dataclass(frozen=True)
class LabelledUpdate(Update):
    attacks: list[Attack]  # in the added blocks


def follow(
    *,
    addresses: AddressesLike | None = None,
    blocks: BlocksLike | None = None,
    last: LengthLike | None = None,
    from_: TimeLike | None = None,
    traces: bool = False,
    rpc: str | None = None,
    chain: str | int | None = None,
    rate: float | None = None,
    store: StoreLike = None,
) -> Iterator[LabelledUpdate]:
    """Fetch `blocks` and every later block as it comes, and yield each change to the store with its attacks.

    By default it starts after the newest stored block, or in an empty store at the head. With `addresses`,
    only the attacks that involve one of them are reported.
    """
    store, watched = Store(store), read_watched(addresses)
    for update in fetching.follow(
        blocks=blocks, last=last, from_=from_, traces=traces, rpc=rpc, chain=chain, rate=rate, store=store
    ):
        label_with_money(store, update.added, rpc)
        with store.read() as reader:
            attacks = attacks_in(reader, update.added, watched)
        yield LabelledUpdate(**vars(update), attacks=attacks)


def read_watched(addresses: AddressesLike | None) -> set[str] | None:
    if addresses is None:
        return None
    from gtx.etl.sources.files.tables.addresses import read_addresses

    return set(read_addresses(addresses))


def label_with_money(store: Store, new_blocks: BlockSet, rpc: str | None) -> None:
    """Label all that is new, and ask the node for the builder payments in the new blocks."""
    label_blocks(store)
    if new_blocks:
        complete_from_node(store, rpc, new_blocks)
