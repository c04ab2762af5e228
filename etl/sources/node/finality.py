"""The chain's head, and keeping a store's unfinalized blocks true to it."""

from bisect import bisect_left
from contextlib import suppress
from typing import NamedTuple

from ...blockset import BlockSet
from ...chains import CHAINS, chain_name
from ...errors import InputError, SourceError
from ...store import Store, StoreReader
from ...store.manifest import BLOCKS, Manifest, blocks_of
from .client import MissingMethod, Node
from .replies import Header, Quantity

# Where a node cannot tell, a block counts as final after as long as Ethereum's finality takes.
_FINALITY_SECONDS, _FINALITY_BLOCKS = 768, 64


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


def read_tip(node: Node, chain_id: int) -> Tip:
    finalized = _finalized(node)
    head = int(node.call("eth_blockNumber", kind=Quantity), 16)
    if finalized is None:
        depth = _FINALITY_SECONDS / CHAINS[chain_id].block_seconds if chain_id in CHAINS else _FINALITY_BLOCKS
        finalized = max(0, head - int(depth))
    return Tip(chain_id, finalized, max(head, finalized))


def _finalized(node: Node) -> int | None:
    # A passing null must not be taken for a node without the tag.
    for _ in range(3):
        with suppress(MissingMethod):
            [header] = node.ask("eth_getBlockByNumber", [("finalized", False)], Header)
            if isinstance(header, Header):
                return int(header.number, 16)
    return None


def withdraw_reorganised(store: Store, node: Node, tip: Tip) -> tuple[Manifest, BlockSet]:
    """Check the stored unfinalized blocks against the node. Withdraw those that it has replaced.

    Only what has passed this check becomes final. Returns the manifest after that, and the withdrawn blocks.
    """
    with store.read() as reader:
        seen = reader.manifest
        is_own = seen.chain_id == tip.chain_id and not seen.simulated
        stale = _reorganised(reader, node, tip) if is_own else BlockSet()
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


def _reorganised(reader: StoreReader, node: Node, tip: Tip) -> BlockSet:
    """Stored neighbours are linked, so one hash vouches for all the blocks that lead up to it."""
    unfinalized = BlockSet.between(reader.manifest.finalized + 1)
    parts = reader.manifest.parts_with("blocks", unfinalized)
    hashes = {run.last: run.last_hash for part in parts for run in part.runs}

    def is_stale(number: int) -> bool:
        if number not in hashes:
            part = next(part for part in parts if number in part.blocks)
            columns = reader.store.load(part, "blocks", ["block_number", "block_hash"]).to_pydict().values()
            hashes.update((each, stored and stored.hex()) for each, stored in zip(*columns, strict=True))
        if not hashes[number]:
            return False
        try:
            header = node.call("eth_getBlockByNumber", hex(number), False, kind=Header)
        except SourceError as error:
            raise type(error)(
                f"Cannot check that stored block {number} is still on the chain. {error}"
            ) from None
        return header.hash.lower() != f"0x{hashes[number]}"

    stale = []
    for first, last in (blocks_of(parts) & unfinalized).ranges:
        known_to_node = range(first, min(last, tip.head) + 1)
        if known_to_node and is_stale(known_to_node[-1]):
            stale.append((first + bisect_left(known_to_node, True, key=is_stale), last))
    return BlockSet(stale)
