"""Queries on `gtx.connect()`, against DuckDB on one plain Parquet file of the same rows.

DuckDB writes that file from the view `transactions`, with its defaults, so addresses and hashes are text.
"""

import time
from collections.abc import Iterator, Sequence
from statistics import median

import duckdb

import gtx
from benchmarks.harness import Row, speedup
from benchmarks.stores import BLOCKS_OF_TEN_MILLION, simulated_copy

SAMPLES = 9

_OF_ACCOUNT = "FROM transactions WHERE '{}' IN (from_address, to_address, contract_address)"
_WITH_HASH = "FROM transactions WHERE transaction_hash = '{}'"
_BUSIEST = "SELECT from_address, count(*) AS sent FROM transactions GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10"


def run(large: bool) -> Iterator[Row]:
    with (
        simulated_copy(BLOCKS_OF_TEN_MILLION // 2) as store,
        gtx.connect(store) as ours,
        duckdb.connect() as plain,
    ):
        ours.execute(f"COPY transactions TO '{store.parent}/plain.parquet'")
        plain.execute("SET parquet_metadata_cache = true")
        plain.execute(f"CREATE VIEW transactions AS FROM '{store.parent}/plain.parquet'")

        def draw(column: str) -> list[str]:
            drawn = f"SELECT DISTINCT {column} FROM transactions ORDER BY md5({column}) LIMIT {SAMPLES}"
            return [value for (value,) in plain.sql(drawn).fetchall()]

        def compare(values: Sequence[str], query: str, plain_query: str | None = None) -> list[float]:
            """Each side's median seconds. Their rows must be equal."""
            seconds: list[list[float]] = [[], []]
            for value in values:
                rows = []
                for taken, database, sql in zip(seconds, (ours, plain), (query, plain_query), strict=True):
                    started = time.perf_counter()
                    rows.append(database.execute((sql or query).format(value)).fetchall())
                    taken.append(time.perf_counter() - started)
                assert rows[0] and set(rows[0]) == set(rows[1]), query
            return [median(taken) for taken in seconds]

        senders, hashes = draw("from_address"), draw("transaction_hash")
        for case, values, query in (
            ("Filter on one address", senders, "FROM transactions WHERE from_address = '{}'"),
            ("Find one hash", hashes, _WITH_HASH),
            ("Group by sender", senders, _BUSIEST),
        ):
            taken, theirs = compare(values, query)
            measured = f"{taken / theirs:.2f} of the time ({taken:.3f} s against {theirs:.3f} s)"
            yield Row(case, measured, "at most 1.25", taken / theirs <= 1.25)
        yield speedup(
            "One account's rows from `transactions_of`",
            *compare(senders, "FROM transactions_of('{}')", _OF_ACCOUNT),
            at_least=5,
        )
        yield speedup(
            "One hash from `transaction_with_hash`",
            *compare(hashes, "FROM transaction_with_hash('{}')", _WITH_HASH),
        )
