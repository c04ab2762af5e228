"""What the store itself knows of an account: its label, its sandwiches and, of a contract, its callers."""

from collections.abc import Sequence

import polars as pl

from gtx.etl.blockset import BlockSet
from gtx.etl.store import Store

from ..features.compute import Stretch
from ..features.engine import select_addresses
from ..labels.views import connect, labellable
from .evidence import activity_of

LATEST_CALLS = 25

_SPAN_OF_ATTACKS = """
SELECT min(block_number), max(block_number)
FROM found_attacks
WHERE to_bytes($1) IN senders || [item.called FOR item IN pools]
"""
_CALLERS = """
WITH senders AS (
    SELECT address
    FROM ({activity})
    JOIN stretch_ranges USING (address)
    WHERE is_sent AND block_number BETWEEN first_block AND last_block
),
contracts AS (
    SELECT to_bytes(address) AS account, first_block, last_block
    FROM stretch_ranges
    ANTI JOIN senders USING (address)
),
calls AS (
    SELECT account, from_address AS caller
    FROM stored_transactions
    JOIN contracts ON account = to_address AND block_number BETWEEN first_block AND last_block
    WHERE method_id IS NOT NULL
    WINDOW newest_first AS (PARTITION BY account ORDER BY block_number DESC, transaction_index DESC)
    QUALIFY row_number() OVER newest_first <= {calls}
)
SELECT to_hex_text(account)::VARCHAR AS address, to_hex_text(caller)::VARCHAR AS caller, count(*) AS calls
FROM calls
GROUP BY account, caller
ORDER BY address, calls DESC, caller
"""


def known_labels(store: Store, addresses: Sequence[str] | None = None) -> pl.DataFrame:
    """`address, label, source` from all the stored blocks and the user."""
    query, replace = "SELECT address, label, source FROM labels", {}
    with store.read() as reader:
        if addresses is not None:
            query += f" WHERE address IN ({select_addresses(addresses)})"
            # The index tells whether these have sent anything, without a pass over all senders.
            activity = activity_of(reader, addresses, labellable(reader.manifest))
            replace["stored_senders"] = (
                f"SELECT DISTINCT to_bytes(address) AS sender FROM ({activity}) WHERE is_sent"
            )
        with connect(reader, ["labels", "to_bytes"], replace=replace) as database:
            return pl.DataFrame(database.sql(query).to_arrow_table())


def sandwiches_of(store: Store, address: str) -> pl.DataFrame:
    """The attacks in which an account sent a leg, or was the contract called; the newest first."""
    query = """
        SELECT block_number, pool, front_hash, len(victim_indexes) AS victims, profit_ether
        FROM sandwiches
        WHERE $1 IN (attacker, back_sender, contract)
        ORDER BY block_number DESC, front_index, pool
    """
    with store.read() as reader:
        # Valuing attacks is slow, so it is kept to the blocks from the account's first to its last.
        with connect(reader, ["found_attacks", "to_bytes"]) as database:
            [(first, last)] = database.execute(_SPAN_OF_ATTACKS, [address]).fetchall()
        blocks = BlockSet() if first is None else BlockSet.between(first, last)
        with connect(reader, ["sandwiches"], blocks=blocks) as database:
            return pl.DataFrame(database.sql(query, params=[address]).to_arrow_table())


def latest_callers(store: Store, stretches: Sequence[Stretch]) -> pl.DataFrame:
    """`address, caller, calls` over the latest calls to each contract, with its main caller first.

    An account counts as a contract if, within its own stretch, it is called and never sends.
    """
    rows = [(stretch.address, *bounds) for stretch in stretches for bounds in stretch.blocks.ranges]
    ranges = pl.DataFrame(rows, ["address", "first_block", "last_block"], orient="row")
    blocks = BlockSet((first, last) for _, first, last in rows)
    views = ["stored_transactions", "to_bytes", "to_hex_text"]
    with store.read() as reader, connect(reader, views, blocks=blocks) as database:
        database.register("stretch_ranges", ranges.to_arrow())
        activity = activity_of(reader, [stretch.address for stretch in stretches], blocks)
        query = _CALLERS.format(activity=activity, calls=LATEST_CALLS)
        return pl.DataFrame(database.sql(query).to_arrow_table())
