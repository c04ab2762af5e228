"""Store exported rows as account histories."""

import polars as pl

from ....blockset import BlockSet
from ....store import Store
from ....store.coverage import IMPORTED, HistoryRange, address_coverage
from ....store.histories import add_histories
from .blocks import finalize_imported
from .history_layouts import TXLIST
from .layouts import as_table
from .pages import PARTIES
from .spool import Spool


def import_histories(
    store: Store, spool: Spool, ranges: list[HistoryRange], wanted: BlockSet, chain_id: int
) -> int:
    """Return how many transactions were new. Coverage is recorded last, so a killed import claims nothing."""
    new, accounts = 0, pl.Series([bytes.fromhex(each.address[2:]) for each in ranges]).implode()
    for numbers in spool.chunks():
        if blocks := BlockSet.between(numbers[0], numbers[-1]) & wanted:
            rows = spool.read(TXLIST, blocks).filter(pl.any_horizontal(pl.col(PARTIES).is_in(accounts)))
            with store.edit() as edit:
                edit.claim_chain(chain_id)
                new += add_histories(edit, as_table("histories", rows), [], IMPORTED)
    with store.read() as reader:
        known = address_coverage(reader)
    unrecorded = [
        each
        for each in ranges
        if each.address not in known
        or each.blocks - (known[each.address].complete if each.complete else known[each.address].stored)
    ]
    if unrecorded:
        with store.edit() as edit:
            edit.claim_chain(chain_id)
            finalize_imported(edit, max((each.blocks.last for each in ranges if each.blocks), default=-1))
            add_histories(edit, None, unrecorded, IMPORTED)
    return new
