"""Run the views of `sql/features` for chosen accounts and blocks.

Much of that SQL walks sorted rows on one thread. So a large build reads the histories once, and runs the
same views over ranges of accounts side by side, each small enough to sort in memory.
"""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path

from gtx.etl.blockset import BlockSet
from gtx.etl.runtime.progress import progress
from gtx.etl.runtime.runner import Runner
from gtx.etl.store import StoreReader
from gtx.sql import catalog

from ..db import connection, scans
from ..db.workspace import Database, resources, write_parquet
from .definitions import FeatureDefinition, set_columns
from .views import select_accounts

_TRANSACTIONS_PER_RANGE = 600_000
_FEWEST_ACCOUNTS_PER_RANGE = 100
# Each range filters the whole table of histories, or holds a file open while they are written.
_MOST_RANGES_IN_MEMORY, _MOST_RANGES_PER_THREAD_IN_MEMORY = 32, 4
_MOST_RANGES_IN_FILES = 96
_MOST_TRANSACTIONS_IN_MEMORY = 50_000_000  # past this, so few ranges are too large to sort quickly
# Of memory, for each column of the histories: in their table, and as much again to work in.
_BYTES_PER_VALUE = 20


@dataclass(frozen=True)
class Plan:
    sql: Mapping[str, str]  # stands in for the views of the same names
    tables: Sequence[str] = ("feature_accounts",)  # views to compute only once
    transactions: int = 0  # about how many it reads
    order: str = "account"  # the column to sort the rows by


@dataclass(frozen=True)
class Computed:
    schemas: Sequence[str]  # each has the views for a range of accounts

    @property
    def rows(self) -> str:
        return self.gather("feature_rows")

    def gather(self, view: str) -> str:
        return " UNION ALL ".join(f"FROM {schema}.{view}" for schema in self.schemas)


def plan_for(reader: StoreReader, blocks: BlockSet, addresses: Sequence[str] | None) -> Plan:
    """For the listed addresses, or the senders, over all of `blocks`."""
    activity = scans.stored_transactions(reader, blocks)
    sql = {"stored_activity": activity, "stored_addresses": select_accounts(addresses, activity)}
    return Plan(sql, transactions=count_transactions(reader, blocks))


def count_transactions(reader: StoreReader, blocks: BlockSet) -> int:
    """In the files that touch these blocks."""
    parts_with = reader.manifest.parts_with
    return sum(
        part.files[table].rows
        for table in ("transactions", "histories")
        for part in parts_with(table, blocks)
    )


def compute(database: Database, reader: StoreReader, definition: FeatureDefinition, plan: Plan) -> Computed:
    """Compute the definition's set."""
    definition.check_known()
    view, columns = f"{definition.set}_set", ", ".join(column.name for column in set_columns(definition.set))
    rows = f"SELECT to_hex_text(address) AS address, {columns} FROM {view} ORDER BY {view}.{plan.order}"
    window = f"CREATE MACRO window_us() AS {int(definition.window_seconds) * 1_000_000}::BIGINT"
    plan = replace(plan, sql={"feature_rows": rows, "window_us": window, **plan.sql})

    _create(database, reader, plan, ["feature_accounts"])
    accounts = database.execute("SELECT count(*) FROM feature_accounts").fetchall()[0][0]
    ranges = min(ceil(plan.transactions / _TRANSACTIONS_PER_RANGE), accounts // _FEWEST_ACCOUNTS_PER_RANGE)
    if ranges > 1:
        return _compute_in_ranges(database, reader, plan, accounts, ranges)
    _create(database, reader, plan, ["feature_rows"])
    return Computed(["main"])


def _create(database: Database, reader: StoreReader, plan: Plan, views: Sequence[str]) -> None:
    """Create the views and what they use, where the current schema lacks it."""
    for found in connection.definitions(reader, views, replace=plan.sql):
        if found.is_macro:
            database.execute(found.body.replace("CREATE MACRO", "CREATE OR REPLACE MACRO", 1))
        elif found.name in plan.tables:
            database.execute(f"CREATE TABLE IF NOT EXISTS {found.name} AS\n{found.text}")
        else:
            # Binding each view as it is made would cost more than a small build's whole work.
            database.execute(f"CREATE VIEW IF NOT EXISTS {found.name} WITH (defer_binding) AS\n{found.text}")


def _compute_in_ranges(
    database: Database, reader: StoreReader, plan: Plan, accounts: int, wanted: int
) -> Computed:
    _create(database, reader, plan, ["account_history"])
    threads, memory = resources(database)
    columns = _columns_in_use(database, reader, plan)
    needed = plan.transactions * len(columns) * _BYTES_PER_VALUE
    fits = needed < memory and plan.transactions <= _MOST_TRANSACTIONS_IN_MEMORY
    most_in_memory = min(_MOST_RANGES_IN_MEMORY, _MOST_RANGES_PER_THREAD_IN_MEMORY * threads)
    ranges = min(ceil(wanted / threads) * threads, most_in_memory if fits else _MOST_RANGES_IN_FILES)
    size = accounts // ranges + 1
    history = f"SELECT {', '.join(columns)} FROM main.account_history"

    def compute_range(number: int) -> None:
        sql = {"feature_accounts": f"FROM main.feature_accounts WHERE {_in_range(number, size)}"}
        tables = [*(name for name in plan.tables if name not in sql), "feature_rows"]
        with database.cursor() as cursor:
            cursor.execute(
                f"SET enable_progress_bar = false; CREATE SCHEMA range_{number}; USE range_{number}"
            )
            own = Plan({**plan.sql, **sql, "account_history": history_of(number)}, tables)
            _create(cursor, reader, own, ["feature_rows"])

    with (
        progress("Computing features", 2 * ranges, "steps") as advance,
        tempfile.TemporaryDirectory(prefix="gtx-") as folder,
        ThreadPoolExecutor(threads) as pool,
    ):
        if fits:
            history_of = _keep_in_memory(database, history, size)
        else:
            history_of = _keep_in_files(database, history, size, Path(folder))
        advance(ranges)  # reading takes about as long as all that follows
        for _ in Runner(pool, threads).map(compute_range, range(ranges)):
            advance(1)
    database.execute("DROP TABLE IF EXISTS histories")
    return Computed([f"range_{number}" for number in range(ranges)])


def _columns_in_use(database: Database, reader: StoreReader, plan: Plan) -> list[str]:
    """The columns of `account_history` that the set's SQL names."""
    later = connection.definitions(reader, ["feature_rows"], replace={**plan.sql, "account_history": ""})
    named = catalog.words(" ".join(found.body for found in later if not found.name.startswith("stored_")))
    return [column for column in database.sql("FROM account_history").columns if column in named]


def _keep_in_memory(database: Database, history: str, size: int) -> Callable[[int], str]:
    database.execute(f"CREATE TABLE histories AS {history}")
    return lambda number: f"FROM main.histories WHERE {_in_range(number, size)}"


def _keep_in_files(database: Database, history: str, size: int, folder: Path) -> Callable[[int], str]:
    write_parquet(
        database, f"SELECT *, account // {size} AS part FROM ({history})", folder, partition_by="part"
    )

    def history_of(number: int) -> str:
        files = list(folder.glob(f"part={number}/*"))
        return scans.scan_files(files) if files else f"{history} LIMIT 0"

    return history_of


def _in_range(number: int, size: int) -> str:
    return f"account BETWEEN {number * size} AND {(number + 1) * size - 1}"
