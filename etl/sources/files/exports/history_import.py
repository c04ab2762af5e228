"""Store saved `txlist` rows as account histories."""

import polars as pl

from ....blockset import BlockSet
from ....store import Store
from ....store.coverage import IMPORTED, HistoryRange, address_coverage
from ....store.histories import add_histories
from ...etherscan.txlist import to_transactions
from ..tables.table import as_hex
from .block_import import finalize_imported
from .spool import Spool


def import_histories(
    store: Store, spool: Spool, covered: list[HistoryRange], wanted: BlockSet, chain_id: int
) -> int:
    """Return how many transactions were new. Coverage is recorded last, so a kill claims nothing."""
    new = 0
    for chunk in spool.chunks():
        if chunk & wanted:
            rows = spool.read("txlist", chunk & wanted)
            as_sent = [as_hex(name) for name, kind in rows.schema.items() if kind == pl.Binary]
            transactions = to_transactions(rows.with_columns(*as_sent, pl.col("is_error").cast(pl.Int8)))
            with store.edit() as edit:
                edit.claim_chain(chain_id)
                new += add_histories(edit, transactions, [])
    with store.read() as reader:
        known = address_coverage(reader)
    unrecorded = [
        each
        for each in covered
        if each.address not in known
        or each.blocks - (known[each.address].complete if each.complete else known[each.address].stored)
    ]
    if unrecorded:
        with store.edit() as edit:
            edit.claim_chain(chain_id)
            finalize_imported(edit, max((each.blocks.last for each in covered if each.blocks), default=-1))
            add_histories(edit, None, unrecorded, IMPORTED)
    return new
