"""Fill a store with blocks from a node."""

from ...blockset import BlockSet
from ...runtime.progress import progress
from ...runtime.runner import Runner
from ...store import Store
from ..block_fetch import UNLINKED, Outcome, commit_staged, missing_from
from .client import Node
from .finality import Tip, withdraw_reorganised
from .workers import stage_blocks

_ROUNDS = 3  # a reorganisation during one round is repaired by the next


def fetch_blocks(
    store: Store, node: Node, blocks: BlockSet, tip: Tip, outcome: Outcome, runner: Runner | None = None
) -> None:
    """Fetch those of `blocks` that the store lacks, and replace stored ones that were reorganised."""
    available = BlockSet.between(0, tip.head)
    for _ in range(_ROUNDS):
        manifest, withdrawn = withdraw_reorganised(store, node, tip)
        outcome.withdrawn |= withdrawn
        blocks |= outcome.withdrawn & available
        outcome.missing = missing_from(manifest, blocks)
        hopeless = {number: reason for number, reason in outcome.failures.items() if reason != UNLINKED}
        if not (due := (outcome.missing & available) - BlockSet.of(hopeless)):
            break
        outcome.failures = hopeless
        with progress("Fetching", len(due), "blocks") as advance:
            staged = stage_blocks(store, node, due, advance, runner)
            commit_staged(store, staged, outcome, max(tip.finalized, manifest.finalized))
        if outcome.stopped_by or UNLINKED not in outcome.failures.values():
            break
    if outcome.missing:
        outcome.missing = missing_from(store.manifest(), outcome.missing)
