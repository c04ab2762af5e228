"""What the store itself knows of an account: its label, its sandwiches and, of a contract, its callers."""

from collections.abc import Sequence

import polars as pl

from gtx.etl.blockset import BlockSet
from gtx.etl.store import Store
from gtx.featurestore.compute import Stretch
from gtx.featurestore.connection import connect
from gtx.featurestore.feature_views import select_addresses

LATEST_CALLS = 25

_CALLERS = """
WITH calls AS (
    SELECT to_address AS contract, from_address AS caller
    FROM stored_transactions
    WHERE method_id IS NOT NULL AND to_address IN ({addresses})
    WINDOW newest_first AS (PARTITION BY to_address ORDER BY block_number DESC, transaction_index DESC)
    QUALIFY row_number() OVER newest_first <= {calls}
)
SELECT to_hex_text(contract)::VARCHAR AS address, to_hex_text(caller)::VARCHAR AS caller, count(*) AS calls
FROM calls
WHERE contract NOT IN (SELECT from_address FROM stored_transactions WHERE from_address IN ({addresses}))
GROUP BY contract, caller
ORDER BY address, calls DESC, caller
"""


def known_labels(store: Store, addresses: Sequence[str] | None = None) -> pl.DataFrame:
    """`address, label, source, has_sandwich` from all the stored blocks and the user."""
    has_sandwich = "address IN (SELECT unnest([attacker, back_sender]) FROM sandwiches)"
    query = f"SELECT address, label, source, {has_sandwich} AS has_sandwich FROM labels"
    if addresses is not None:
        query += f" WHERE to_bytes(address) IN ({select_addresses(addresses)})"
    with store.read() as reading, connect(reading, ["labels", "sandwiches", "to_bytes"]) as database:
        return pl.DataFrame(database.sql(query).to_arrow_table())


def sandwiches_of(store: Store, address: str) -> pl.DataFrame:
    """The attacks in which an account sent a leg, or was the contract called; the newest first."""
    query = """
        SELECT block_number, pool, front_hash, len(victim_indexes) AS victims, profit_ether
        FROM sandwiches
        WHERE $1 IN (attacker, back_sender, contract)
        ORDER BY block_number DESC, front_index, pool
    """
    with store.read() as reading, connect(reading, ["sandwiches"]) as database:
        return pl.DataFrame(database.sql(query, params=[address]).to_arrow_table())


def latest_callers(store: Store, stretches: Sequence[Stretch]) -> pl.DataFrame:
    """`address, caller, calls` over the latest calls to each contract, with its main caller first.

    An account counts as a contract if it is called and never sends.
    """
    blocks = BlockSet(bounds for stretch in stretches for bounds in stretch.blocks.ranges)
    addresses = select_addresses([stretch.address for stretch in stretches])
    with store.read() as reading, connect(reading, ["transactions"], blocks=blocks) as database:
        return pl.DataFrame(
            database.sql(_CALLERS.format(addresses=addresses, calls=LATEST_CALLS)).to_arrow_table()
        )
