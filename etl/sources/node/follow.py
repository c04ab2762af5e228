"""Keep a store at the chain's head."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass

from ...blockset import BlockSet
from ...store import Store
from ..block_fetch import Outcome
from .client import MissingMethod, Node
from .fetch import fetch_blocks
from .finality import Tip, read_chain_id, read_tip
from .replies import Header
from .traces import trace_blocks
from .transport import Unreachable

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0


@dataclass(frozen=True)
class Update:
    """What has just been committed. A replaced block is both withdrawn and added."""

    added: BlockSet
    withdrawn: BlockSet
    head: int
    finalized: int
    transactions: int


def follow_chain(
    store: Store, node: Node, tip: Tip, blocks: BlockSet | None, traces: bool
) -> Iterator[Update]:
    """Fetch `blocks` and all later ones, for ever. The first update comes even if it is empty.

    Without `blocks`, start after the newest stored block, or in an empty store at the head.
    """
    if blocks is None:
        stored = store.manifest().requested_blocks() & store.manifest().covered("logs")
        blocks = BlockSet.between(min(stored.last + 1, tip.head) if stored else tip.head)
    wanted = blocks | BlockSet.between(blocks.last)
    log.info(f"Following {node.host} from block {wanted.first}; its head is {tip.head}. Ctrl-C stops.")
    is_first, done_at, trouble = True, "", ""
    while True:
        # It outlives a failure, since blocks may have been added or withdrawn before that.
        outcome, had_trouble, trouble = Outcome(), trouble, ""
        try:
            head = node.call("eth_getBlockByNumber", "latest", False, kind=Header)
            if had_trouble:
                read_chain_id(node, expected=tip.chain_id)
            if head.hash != done_at:
                tip = read_tip(node)
                fetch_blocks(store, node, wanted & BlockSet.between(0, tip.head), tip, outcome)
                if traces and (failure := trace_blocks(store, node, wanted)):
                    raise failure if isinstance(failure, MissingMethod) else Unreachable(failure)
                done_at = "" if outcome.missing else head.hash
        except Unreachable as error:
            trouble = str(error)
        if outcome.withdrawn:
            wanted |= outcome.withdrawn
        if is_first or outcome.added or outcome.withdrawn:
            yield Update(outcome.added, outcome.withdrawn, tip.head, tip.finalized, outcome.transactions)
        if outcome.stopped_by and not isinstance(outcome.stopped_by, Unreachable):
            raise outcome.error(node.host, tip.head)
        if outcome.missing:
            trouble = (
                f"Blocks {outcome.missing} are still missing. {' '.join(outcome.why_missing(node.host))}"
            )
        if trouble and not had_trouble:
            log.warning(f"{trouble} Trying again until it works.")
        elif had_trouble and not trouble:
            log.info(f"{node.host} answers again.")
        is_first = False
        time.sleep(POLL_SECONDS)
