"""The chain's head, and keeping a store's unfinalized blocks true to it."""

from bisect import bisect_left
from contextlib import suppress
from typing import NamedTuple

from ...blockset import BlockSet
from ...chains import CHAINS, chain_name
from ...errors import InputError, SourceError
from ...store import Store, StoreReader
from ...store.manifest import BLOCKS, Manifest, blocks_of
from .client import HistoryUnavailable, MissingMethod, Node
from .replies import Header, Quantity

# Where a node cannot tell, a block counts as final after as long as Ethereum's finality takes.
_FINALITY_SECONDS, _FINALITY_BLOCKS = 768, 64
# Final blocks have been orphaned, but a node that disowns more than this is itself on another chain.
_MOST_ORPHANED_BLOCKS = 1000


class Tip(NamedTuple):
    chain_id: int
    finalized: int
    head: int


def read_chain_id(node: Node, expected: int | None = None) -> int:
    chain_id = node.chain_id = int(node.call("eth_chainId", kind=Quantity), 16)
    if expected not in (None, chain_id):
        raise InputError(
            f"{node.host} serves {chain_name(chain_id)}, not {chain_name(expected or 0)}. "
            "Give another --rpc, or leave out --chain."
        )
    return chain_id


def read_tip(node: Node, *, needs_head: bool = True) -> Tip:
    """Without `needs_head`, the head may be understated, which saves a call."""
    finalized, chain_id = _finalized(node), node.chain_id
    if finalized is not None and not needs_head:
        return Tip(chain_id, finalized, finalized)
    head = int(node.call("eth_blockNumber", kind=Quantity), 16)
    if finalized is None:
        depth = _FINALITY_SECONDS / CHAINS[chain_id].block_seconds if chain_id in CHAINS else _FINALITY_BLOCKS
        finalized = max(0, head - int(depth))
    return Tip(chain_id, finalized, max(head, finalized))


def block_time(node: Node, number: int) -> int:
    try:
        return int(node.call("eth_getBlockByNumber", hex(number), False, kind=Header).timestamp, 16)
    except SourceError as error:
        raise SourceError(
            f"Cannot find the period's blocks without the time of block {number}. {error}"
        ) from None


def _finalized(node: Node) -> int | None:
    # A passing null must not be taken for a node without the tag.
    for _ in range(3):
        with suppress(MissingMethod):
            [header] = node.ask("eth_getBlockByNumber", [("finalized", False)], Header)
            if isinstance(header, Header):
                return int(header.number, 16)
    return None


def withdraw_reorganised(store: Store, node: Node, tip: Tip, doubted: BlockSet) -> tuple[Manifest, BlockSet]:
    """Withdraw the stored blocks that the node has replaced: unfinalized ones, and runs with a `doubted` one.

    Only what has passed this check becomes final. Returns the manifest after that, and the withdrawn blocks.
    """
    with store.read() as reader:
        seen = reader.manifest
        is_own = seen.chain_id == tip.chain_id and not seen.simulated
        stale = _reorganised(reader, node, tip, doubted) if is_own else BlockSet()
    if is_own and not stale and seen.finalized >= tip.finalized:
        return seen, stale
    with store.edit() as edit:
        edit.claim_chain(tip.chain_id)
        unfinalized = BlockSet.between(edit.manifest.finalized + 1)
        newer = (part for part in edit.manifest.parts if part.kind == BLOCKS and part.born > seen.version)
        unchecked = blocks_of(newer) & unfinalized  # another fetch stored them meanwhile
        edit.drop_blocks(stale)
        edit.finalize(min(tip.finalized, unchecked.first - 1) if unchecked else tip.finalized)
    return edit.manifest, stale


def _reorganised(reader: StoreReader, node: Node, tip: Tip, doubted: BlockSet) -> BlockSet:
    """Stored neighbours are linked, so one hash vouches for all the blocks that lead up to it."""
    manifest = reader.manifest
    stored, final = manifest.covered("blocks"), BlockSet.between(0, manifest.finalized)
    due = (stored - final) | BlockSet(run for run in stored.ranges if doubted.overlaps(*run))
    parts = manifest.parts_with("blocks", due)
    hashes = {run.last: run.last_hash for part in parts for run in part.runs}

    def is_stale(number: int) -> bool:
        if number not in hashes:
            part = next(part for part in parts if number in part.blocks)
            columns = reader.store.load(part, "blocks", ["block_number", "block_hash"]).to_pydict().values()
            hashes.update((each, stored and stored.hex()) for each, stored in zip(*columns, strict=True))
        return bool(hashes[number]) and _hash_of(node, number, number in final) not in (None, hashes[number])

    stale = BlockSet()
    for first, last in due.ranges:
        known_to_node = range(first, min(last, tip.head) + 1)
        if known_to_node and is_stale(known_to_node[-1]):
            stale |= BlockSet.between(first + bisect_left(known_to_node, True, key=is_stale), last)
    if len(stale & final) > _MOST_ORPHANED_BLOCKS:
        raise SourceError(
            f"{node.host} and the store disagree about blocks {stale}, so they are on different chains. "
            "Check the node, or fetch into another folder with --store."
        )
    return stale


def _hash_of(node: Node, number: int, is_final: bool) -> str | None:
    """A final block needs no proof, so a node that has pruned it is no obstacle."""
    try:
        if is_final:
            [header] = node.ask("eth_getBlockByNumber", [(hex(number), False)], Header)
        else:
            header = node.call("eth_getBlockByNumber", hex(number), False, kind=Header)
    except SourceError as error:
        if is_final and isinstance(error, HistoryUnavailable):
            return None
        raise type(error)(f"Cannot check that stored block {number} is still on the chain. {error}") from None
    return header.hash.lower().removeprefix("0x") if isinstance(header, Header) else None
