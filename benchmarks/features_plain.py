"""The senders' features as one plain DuckDB query over a store's files of transactions.

python benchmarks/features_plain.py STORE OUT.parquet paper|full WINDOW_SECONDS LAST_BLOCK
"""

import sys
from pathlib import Path

import duckdb

SQL = Path(__file__).resolve().parents[1] / "sql"

HISTORY = """
WITH transactions AS NOT MATERIALIZED (
    SELECT from_address, coalesce(to_address, contract_address) AS recipient, block_number,
        transaction_index, epoch_us(block_time) // 1_000_000 AS time, gas_used AS gas, gas_limit,
        value_wei::DOUBLE / 1e18 AS value, gas_price_wei::DOUBLE AS gas_price, success,
        to_address IS NULL AS creates, if(creates, NULL, method_id) AS method
    FROM read_parquet('{store}/data/transactions/*')
    WHERE block_number <= {last_block}
), account_history AS NOT MATERIALIZED (
    SELECT from_address AS account, recipient AS counterparty, true AS is_sent, *
    FROM transactions WHERE {is_sender}
    UNION ALL
    SELECT recipient, from_address, false, *
    FROM transactions WHERE recipient <> from_address AND {is_recipient}
)
"""

PAPER = """
SELECT account,
    avg(gas) AS avg_gas,
    avg(step) AS avg_gas_fluctuation,
    max(step) AS max_gas_fluctuation,
    avg(deviation) FILTER (trades > 1) AS short_term_gas_fluctuation,
    avg(gas / value) FILTER (value > 0) AS avg_gas_value_ratio,
    count(*) AS tx_count,
    avg((NOT success)::INT) AS failure_rate,
    avg(creates::INT) AS creation_rate,
    avg(value) AS avg_value,
    max(value) AS max_value,
    max(trades) AS short_term_max_trades,
    count(*) FILTER (trades >= 10) AS short_term_bursts,
    avg((value = 0)::INT) AS zero_value_ratio
FROM (
    SELECT *,
        abs(gas - lag(gas) OVER (PARTITION BY account ORDER BY block_number, transaction_index)) AS step,
        count(*) OVER recent AS trades,
        stddev_pop(gas) OVER recent AS deviation
    FROM account_history
    WINDOW recent AS (PARTITION BY account ORDER BY time RANGE BETWEEN {window} - 1 PRECEDING AND CURRENT ROW)
)
GROUP BY account
"""


def plain_query(store, feature_set="paper", window=600, last_block=2**62, address=None):
    is_sender, is_recipient = "true", "recipient IN (SELECT from_address FROM transactions)"
    if address:
        is_sender, is_recipient = (f"{who} = unhex('{address[2:]}')" for who in ("from_address", "recipient"))
    history = HISTORY.format(
        store=store, last_block=last_block, is_sender=is_sender, is_recipient=is_recipient
    )
    rows = f"({PAPER.format(window=window)})"
    if feature_set == "full":  # gtx's own SQL is as plain as these 26 get
        rows += f" JOIN ({(SQL / 'features/full_set.sql').read_text()}) USING (account)"
    return f"{history} SELECT '0x' || lower(hex(account)) AS address, * EXCLUDE (account) FROM {rows}"


if __name__ == "__main__":
    store, output, *options = sys.argv[1:]
    duckdb.execute((SQL / "macros/share_of.sql").read_text())
    duckdb.execute(f"COPY ({plain_query(store, *options)}) TO '{output}'")
