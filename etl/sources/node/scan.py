"""Account histories from any node, by reading every block of a range."""

import pyarrow as pa
import pyarrow.compute as pc

from ...errors import SourceError
from ...runtime.progress import progress
from ...store import Store
from ...store.coverage import HistoryRange
from ...store.histories import add_histories
from ...store.merge import merge_small_parts
from ..block_fetch import Outcome
from ..block_rows import BlockRows
from ..history_fetch import FetchedHistories, HistoryPlan, fetching
from .client import Node
from .download import download
from .finality import Tip
from .replies import Transaction


def scan_histories(store: Store, node: Node, tip: Tip, plan: HistoryPlan) -> FetchedHistories:
    """Store only the addresses' transactions. Receipts are asked for only in blocks that may hold one."""
    outcome, left = Outcome(missing=plan.blocks_missing), dict(plan.missing)
    addresses = pa.array([bytes.fromhex(address[2:]) for address in plan.missing], pa.binary())
    sender, recipient, created = (
        pc.field(name).isin(addresses) for name in ("from_address", "to_address", "contract_address")
    )

    def may_concern(transaction: Transaction) -> bool:
        """Only its receipt tells which contract a transaction creates."""
        return not transaction.to or transaction.to.lower() in left or transaction.sender.lower() in left

    def save(rows: BlockRows) -> None:
        scanned, tables = rows.linked()
        outcome.failures |= rows.failures
        if not scanned:
            return
        ranges = []
        for address in [address for address in left if left[address]]:
            left[address] -= scanned
            ranges.append(HistoryRange(address, scanned if left[address] else plan.wanted, not left[address]))
        with store.edit() as edit:
            found = tables["transactions"].filter(sender | recipient | created)
            outcome.transactions += add_histories(edit, found, ranges, plan.tag)
        outcome.missing -= scanned
        merge_small_parts(store)

    with fetching(store, tip.chain_id, plan), progress("Scanning", len(outcome.missing), "blocks") as advance:
        try:
            for rows in download(node, plan.blocks_missing, advance, may_concern):
                save(rows)
        except SourceError as error:
            outcome.stopped_by = error
        if outcome.missing:
            raise outcome.error(node.host, tip.head)
    return plan.fetched(outcome.transactions)
