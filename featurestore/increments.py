"""Continue an earlier snapshot's totals with the blocks since, in place of reading every history again."""

from collections.abc import Iterable

from gtx.etl.blockset import BlockSet
from gtx.etl.store import Reading
from gtx.featurestore import scans
from gtx.featurestore.connection import open_database
from gtx.featurestore.engine import Plan
from gtx.featurestore.feature_views import select_addresses
from gtx.featurestore.scope import Scope
from gtx.featurestore.snapshots import Snapshot

# An increment saves no totals, so each adds all blocks since the last whole build. Past this share of the
# earlier blocks, a whole build takes little longer, and makes the next increments quick again.
_MOST_ADDED_SHARE = 0.25


def plan_increment(reading: Reading, scope: Scope, alike: Iterable[Snapshot]) -> Plan | None:
    """`alike` are snapshots of the same definition and population, whose data is unchanged."""
    for earlier in alike:
        added = scope.blocks - earlier.blocks
        follows = added and added.first > earlier.blocks.last and not earlier.blocks - scope.blocks
        if follows and len(added) <= _MOST_ADDED_SHARE * earlier.span and earlier.totals_path.exists():
            return _continue(reading, scope, earlier, added)
    return None


def _continue(reading: Reading, scope: Scope, earlier: Snapshot, added: BlockSet) -> Plan | None:
    additions = scans.stored_transactions(reading, added)
    if (context_from := _first_in_window(reading, earlier, additions, added.first)) is None:
        return None
    recent = scope.blocks & BlockSet.between(context_from)
    activity = scans.stored_transactions(reading, recent)
    if scope.addresses is None:  # a new sender may have received transactions long before
        activity += (
            f"\nUNION ALL SELECT * FROM ({scans.stored_transactions(reading, scope.blocks - recent)}) "
            "WHERE coalesce(to_address, contract_address) IN (SELECT address FROM feature_accounts WHERE is_new)"
        )
    sql = {
        "stored_totals": scans.scan_files([earlier.totals_path]),
        "stored_additions": additions,
        "stored_addresses": select_addresses(scope.addresses, additions),
        "feature_accounts": "FROM continued_accounts",
        "account_blocks": (
            f"SELECT account, address, 0 AS first_block, {added.last} AS last_block, "
            f"if(is_new, 0, {added.first}) AS counted_from FROM feature_accounts"
        ),
        "stored_activity": f"SELECT {_READ_COLUMNS} FROM ({activity})",
        "feature_totals": "FROM merged_totals",
    }
    return Plan(sql, tables=("feature_accounts", "stored_activity"))


_READ_COLUMNS = (
    "block_number, block_time, transaction_index, from_address, to_address, contract_address, value_wei, "
    "gas_used, success, NULL::BIGINT AS gas_limit, NULL::BIGINT AS gas_price_wei, NULL::BLOB AS method_id"
)


def _first_in_window(reading: Reading, earlier: Snapshot, additions: str, first_added: int) -> int | None:
    """The first block that the added transactions' windows reach.

    None where an added transaction shares its time with an earlier one, and so changes that one's window.
    """
    with open_database() as database:
        start = database.sql(f"SELECT min(block_time) FROM ({additions})").fetchall()[0][0]
        first, shares_time = database.execute(
            "SELECT min(block_number), max(block_time) >= $start "
            f"FROM ({scans.stored_transactions(reading, earlier.blocks)}) "
            "WHERE block_time > $start::TIMESTAMP - to_seconds($window)",
            {"start": start, "window": earlier.definition.window_seconds},
        ).fetchall()[0]
    return None if shares_time else first_added if first is None else int(first)
