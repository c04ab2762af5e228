"""Fill a store with blocks from a node."""

from ...blockset import BlockSet
from ...runtime.progress import progress
from ...runtime.runner import Runner
from ...store import Store
from ...store.edit import ChainBreak
from ..block_fetch import UNLINKED, Outcome, commit_staged, missing_from
from .client import Node
from .finality import Tip, withdraw_reorganised
from .workers import stage_blocks

_ROUNDS = 3  # a reorganisation during one round is repaired by the next


def fetch_blocks(
    store: Store, node: Node, blocks: BlockSet, tip: Tip, outcome: Outcome, runner: Runner | None = None
) -> None:
    """Fetch those of `blocks` that the store lacks, and replace stored ones that were reorganised."""
    store.request(blocks)
    available, doubted = BlockSet.between(0, tip.head), BlockSet()
    if not store.is_lookup and (stored := store.manifest().covered()):
        doubted = BlockSet.of([stored.last])  # the likeliest to have been called final too soon
    for _ in range(_ROUNDS):
        manifest, withdrawn = withdraw_reorganised(store, node, tip, doubted)
        if outcome.stopped_by and not withdrawn:
            break
        outcome.withdrawn |= withdrawn
        blocks |= outcome.withdrawn & available
        outcome.missing = missing_from(manifest, blocks, every_table=True)
        hopeless = {number: reason for number, reason in outcome.failures.items() if reason != UNLINKED}
        if not (due := (outcome.missing & available) - BlockSet.of(hopeless)):
            break
        outcome.failures, outcome.stopped_by = hopeless, None
        with progress("Fetching", len(due), "blocks") as advance:
            staged = stage_blocks(store, node, due, advance, runner)
            commit_staged(store, staged, outcome, max(tip.finalized, manifest.finalized))
        if isinstance(error := outcome.stopped_by, ChainBreak):
            doubted = BlockSet.between(error.child - 1, error.child)
        elif error or UNLINKED not in outcome.failures.values():
            break
    if outcome.missing:
        outcome.missing = missing_from(store.manifest(), outcome.missing, every_table=True)
