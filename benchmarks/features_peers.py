"""The 13 features written plainly in polars, DuckDB and pandas.

    python benchmarks/features_peers.py polars|duckdb|pandas 'STORE/data/TABLE/*' OUT.parquet [ACCOUNTS.csv]

Each reads the store's own files, and as `gtx features build` does, writes a row for each sender, or for each
listed account.
"""

import sys
from glob import glob

ONE_QUERY = """
WITH transactions AS NOT MATERIALIZED (
    SELECT from_address, coalesce(to_address, contract_address) AS recipient, block_number,
        transaction_index, block_time, gas_used AS gas, value_wei::DOUBLE / 1e18 AS value, success,
        to_address IS NULL AS creates
    FROM read_parquet('{source}')
), history AS (
    SELECT from_address AS address, * EXCLUDE (from_address, recipient) FROM transactions
    WHERE {is_own_sender}
    UNION ALL
    SELECT recipient, * EXCLUDE (from_address, recipient) FROM transactions
    WHERE recipient <> from_address AND recipient IN ({accounts})
), windowed AS (
    SELECT *,
        abs(gas - lag(gas) OVER (PARTITION BY address ORDER BY block_number, transaction_index)) AS step,
        count(*) OVER recent AS trades,
        stddev_pop(gas) OVER recent AS spread
    FROM history
    WINDOW recent AS (
        PARTITION BY address ORDER BY block_time RANGE BETWEEN INTERVAL 599 SECONDS PRECEDING AND CURRENT ROW
    )
)
SELECT '0x' || lower(hex(address)) AS address,
    avg(gas) AS avg_gas,
    coalesce(avg(step), 0) AS avg_gas_fluctuation,
    coalesce(max(step), 0) AS max_gas_fluctuation,
    coalesce(avg(spread) FILTER (trades > 1), 0) AS short_term_gas_fluctuation,
    coalesce(avg(gas / value) FILTER (value > 0), 0) AS avg_gas_value_ratio,
    count(*) AS tx_count,
    coalesce(avg((NOT success)::INT), 0) AS failure_rate,
    avg(creates::INT) AS creation_rate,
    avg(value) AS avg_value,
    max(value) AS max_value,
    max(trades) AS short_term_max_trades,
    count(*) FILTER (trades >= 10) AS short_term_bursts,
    avg((value = 0)::INT) AS zero_value_ratio
FROM windowed
GROUP BY windowed.address
"""


def with_duckdb(source: str, output: str, listed: str | None = None) -> None:
    import duckdb

    accounts = (
        f"SELECT unhex(address[3:]) FROM read_csv('{listed}', all_varchar = true)"
        if listed
        else "SELECT from_address FROM transactions"
    )
    is_own_sender = f"from_address IN ({accounts})" if listed else "true"
    query = ONE_QUERY.format(source=source, accounts=accounts, is_own_sender=is_own_sender)
    duckdb.execute(f"COPY ({query}) TO '{output}'")


def with_polars(source: str, output: str, listed: str | None = None) -> None:
    import polars as pl
    from polars import col

    transactions = pl.scan_parquet(source).select(
        "from_address",
        "block_number",
        "transaction_index",
        "block_time",
        "success",
        recipient=pl.coalesce("to_address", "contract_address"),
        gas=col("gas_used").cast(pl.Float64),
        value=col("value_wei").cast(pl.Float64) / 1e18,
        creates=col("to_address").is_null(),
    )
    sent = transactions.drop("recipient").rename({"from_address": "address"})
    if listed:
        accounts = pl.scan_csv(listed).select(col("address").str.slice(2).str.decode("hex"))
        sent = sent.join(accounts, on="address", how="semi")
    else:
        accounts = sent.select("address").unique()
    received = (
        transactions.filter(col("recipient") != col("from_address"))
        .drop("from_address")
        .rename({"recipient": "address"})
        .join(accounts, on="address", how="semi")
    )
    history = (
        pl.concat([sent, received], how="diagonal")
        .sort("address", "block_number", "transaction_index")
        .collect()
    )
    windows = history.rolling("block_time", period="10m", group_by="address").agg(
        trades=pl.len(), spread=col("gas").std(ddof=0)
    )
    short_term = (
        windows.lazy()
        .group_by("address")
        .agg(
            short_term_gas_fluctuation=col("spread").filter(col("trades") > 1).mean(),
            short_term_max_trades=col("trades").max(),
            short_term_bursts=(col("trades") >= 10).sum(),
        )
    )
    step = pl.when(col("address") == col("address").shift()).then(col("gas").diff().abs())
    (
        history.lazy()
        .with_columns(step=step, ratio=pl.when(col("value") > 0).then(col("gas") / col("value")))
        .group_by("address")
        .agg(
            avg_gas=col("gas").mean(),
            avg_gas_fluctuation=col("step").mean(),
            max_gas_fluctuation=col("step").max(),
            avg_gas_value_ratio=col("ratio").mean(),
            tx_count=pl.len(),
            failure_rate=(~col("success")).mean(),
            creation_rate=col("creates").mean(),
            avg_value=col("value").mean(),
            max_value=col("value").max(),
            zero_value_ratio=(col("value") == 0).mean(),
        )
        .join(short_term, on="address")
        .with_columns(address="0x" + col("address").bin.encode("hex"))
        .fill_null(0)
        .sink_parquet(output)
    )


def with_pandas(source: str, output: str, listed: str | None = None) -> None:
    import pandas as pd

    columns = ["from_address", "to_address", "contract_address", "block_number", "transaction_index"]
    columns += ["block_time", "gas_used", "value_wei", "success"]
    rows = pd.read_parquet(sorted(glob(source)), columns=columns, dtype_backend="pyarrow")  # noqa: PTH207
    recipient = rows.to_address.fillna(rows.contract_address)
    facts = pd.DataFrame(
        {
            "block_number": rows.block_number.astype("int64"),
            "transaction_index": rows.transaction_index.astype("int32"),
            "block_time": rows.block_time.astype("datetime64[us]"),
            "gas": rows.gas_used.astype("float64"),
            "value": rows.value_wei.astype("float64[pyarrow]").astype("float64") / 1e18,
            "failed": (~rows.success).astype("float64"),
            "creates": rows.to_address.isna(),
        }
    )
    if listed:
        raw = [bytes.fromhex(address[2:]) for address in pd.read_csv(listed).address]
        addresses = pd.Index(raw, dtype=rows.from_address.dtype)
        senders = addresses.get_indexer(rows.from_address)
    else:
        senders, addresses = rows.from_address.factorize()
    recipients = addresses.get_indexer(recipient)
    received = facts.assign(account=recipients)[(recipients >= 0) & (recipients != senders)]
    history = pd.concat([facts.assign(account=senders)[senders >= 0], received], ignore_index=True)
    history = history.sort_values(["account", "block_number", "transaction_index"], ignore_index=True)
    recent = history.groupby("account").rolling("10min", on="block_time").gas
    history["trades"], history["spread"] = recent.count().to_numpy(), recent.std(ddof=0).to_numpy()
    # A rolling window ends at its own row, so all rows of one moment take the last one's.
    moment = history.groupby(["account", "block_time"])
    history[["trades", "spread"]] = moment[["trades", "spread"]].transform("last")
    history["spread"] = history.spread.where(history.trades > 1)
    history["burst"] = history.trades >= 10
    history["step"] = history.groupby("account").gas.diff().abs()
    history["ratio"] = (history.gas / history.value).where(history.value > 0)
    history["no_value"] = history.value == 0
    features = history.groupby("account").agg(
        avg_gas=("gas", "mean"),
        avg_gas_fluctuation=("step", "mean"),
        max_gas_fluctuation=("step", "max"),
        short_term_gas_fluctuation=("spread", "mean"),
        avg_gas_value_ratio=("ratio", "mean"),
        tx_count=("gas", "size"),
        failure_rate=("failed", "mean"),
        creation_rate=("creates", "mean"),
        avg_value=("value", "mean"),
        max_value=("value", "max"),
        short_term_max_trades=("trades", "max"),
        short_term_bursts=("burst", "sum"),
        zero_value_ratio=("no_value", "mean"),
    )
    features.insert(0, "address", ["0x" + address.hex() for address in addresses[features.index]])
    features.fillna(0).to_parquet(output, index=False)


if __name__ == "__main__":
    {"polars": with_polars, "duckdb": with_duckdb, "pandas": with_pandas}[sys.argv[1]](*sys.argv[2:])
