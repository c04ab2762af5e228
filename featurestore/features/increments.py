"""Continue an earlier snapshot's totals with the blocks since, in place of reading every history again."""

from collections.abc import Iterable
from datetime import timedelta

from gtx.etl.blockset import BlockSet
from gtx.etl.store import StoreReader

from ..db import scans
from ..db.database import open_database
from ..snapshots.records import Snapshot
from .engine import Plan
from .scope import Scope
from .views import select_accounts

# An increment saves no totals, so each adds all blocks since the last whole build. Past this share of the
# earlier blocks, a whole build takes little longer, and makes the next increments quick again.
_MOST_ADDED_SHARE = 0.25


def plan_increment(reader: StoreReader, scope: Scope, alike: Iterable[Snapshot]) -> Plan | None:
    """`alike` are snapshots of the same definition and population, whose data is unchanged."""
    for earlier in alike:
        added = scope.blocks - earlier.blocks
        follows = added and added.first > earlier.blocks.last and not earlier.blocks - scope.blocks
        if follows and len(added) <= _MOST_ADDED_SHARE * earlier.span and earlier.totals_path.exists():
            return _continue(reader, scope, earlier, added)
    return None


def _continue(reader: StoreReader, scope: Scope, earlier: Snapshot, added: BlockSet) -> Plan | None:
    additions = scans.stored_transactions(reader, added)
    if (context_from := _first_in_window(reader, earlier, additions)) is None:
        return None
    recent = scope.blocks & BlockSet.between(context_from)
    activity = scans.stored_transactions(reader, recent)
    if scope.addresses is None:  # a new sender may have received transactions long before
        activity += f"""
            UNION ALL FROM ({scans.stored_transactions(reader, scope.blocks - recent)})
            WHERE coalesce(to_address, contract_address)
                IN (SELECT address FROM feature_accounts WHERE is_new)
        """
    return Plan(
        {
            "earlier_last_block": f"CREATE MACRO earlier_last_block() AS {earlier.blocks.last}",
            "stored_totals": scans.scan_files([earlier.totals_path]),
            "stored_additions": additions,
            "stored_addresses": select_accounts(scope.addresses, additions),
            "stored_activity": activity,
            "feature_accounts": "FROM continued_accounts",
            "account_history": "FROM continued_history",
            "feature_totals": "FROM merged_totals",
        },
        order="address",
    )


def _first_in_window(reader: StoreReader, earlier: Snapshot, additions: str) -> int | None:
    """The first block that the added transactions' windows reach.

    None where an added transaction shares its time with an earlier one, and so changes that one's window.
    """
    with open_database() as database:
        if start := database.execute(f"SELECT min(block_time) FROM ({additions})").fetchall()[0][0]:
            reach = start - timedelta(seconds=earlier.definition.window_seconds)
            first, last_time = database.execute(
                "SELECT min(block_number), max(block_time) "
                f"FROM ({scans.stored_transactions(reader, earlier.blocks)}) WHERE block_time > '{reach}'"
            ).fetchall()[0]
            if first is not None:
                return None if last_time >= start else int(first)
    return earlier.blocks.last + 1
