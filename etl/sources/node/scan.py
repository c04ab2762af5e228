"""Account histories from any node, by reading every block of a range."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from ...blockset import BlockSet
from ...errors import SourceError
from ...runtime.progress import progress
from ...store import Store
from ...store.coverage import HistoryRange
from ...store.histories import add_histories
from ...store.merge import merge_small_parts
from ..history_fetch import FetchedHistories, HistoryPlan, fetching
from .client import Node
from .download import download
from .finality import Tip
from .outcome import Outcome, missing_blocks_error
from .replies import Transaction
from .staging import Converted, convert


def scan_histories(store: Store, node: Node, tip: Tip, plan: HistoryPlan) -> FetchedHistories:
    """Store only the addresses' transactions. Receipts are asked for only in blocks that may hold one."""
    scan = _Scan(store, plan)
    with (
        fetching(store, tip.chain_id, plan),
        progress("Scanning", len(plan.blocks_missing), "blocks") as advance,
    ):
        try:
            for held in convert(download(node, plan.blocks_missing, advance, scan.may_concern)):
                scan.save(held)
        except SourceError as error:
            scan.outcome.stopped_by = error
        if scan.outcome.missing:
            raise missing_blocks_error(scan.outcome, node, tip)
    return plan.fetched(scan.outcome.transactions)


class _Scan:
    def __init__(self, store: Store, plan: HistoryPlan) -> None:
        self.store, self.plan, self.left = store, plan, dict(plan.missing)
        self.outcome = Outcome(missing=plan.blocks_missing)
        self.addresses = pa.array([bytes.fromhex(address[2:]) for address in plan.missing], pa.binary())

    def may_concern(self, transaction: Transaction) -> bool:
        """Only its receipt tells which contract a transaction creates."""
        sought = self.plan.missing
        return not transaction.to or transaction.to.lower() in sought or transaction.sender.lower() in sought

    def save(self, held: Converted) -> None:
        scanned, tables = held.take_linked()
        self.outcome.failures |= held.failures
        if not scanned:
            return
        sender, recipient, created = (
            pc.field(name).isin(self.addresses) for name in ("from_address", "to_address", "contract_address")
        )
        rows = tables["transactions"].filter(sender | recipient | created)
        with self.store.edit() as edit:
            self.outcome.transactions += add_histories(edit, rows, self._progress(scanned), self.plan.tag)
        self.outcome.missing -= scanned
        merge_small_parts(self.store)

    def _progress(self, scanned: BlockSet) -> Iterator[HistoryRange]:
        for address, left in list(self.left.items()):
            self.left[address] = left = left - scanned
            yield HistoryRange(address, scanned if left else self.plan.wanted, complete=not left)
            if not left:
                del self.left[address]
