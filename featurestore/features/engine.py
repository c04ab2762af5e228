"""Run the SQL of `sql/features` for chosen accounts and blocks.

Accounts are computed in batches of neighbouring addresses. A batch reads only its own stretch of the activity
index and runs on one thread, so memory is bounded, and threads or a cluster's workers can share the batches.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from gtx.etl.blockset import BlockSet
from gtx.etl.runtime.processes import usable_cores
from gtx.etl.runtime.progress import progress
from gtx.etl.runtime.runner import open_threads
from gtx.etl.runtime.tasks import open_runner
from gtx.etl.store import StoreReader
from gtx.etl.store.manifest import blocks_of
from gtx.sql import catalog
from gtx.sql.text import literal

from ..db import connection
from ..db.workspace import Database, share_memory, workspace
from .definitions import SETS, FeatureDefinition, columns_of
from .index import TABLES, indexed_activity

BATCH_TRANSACTIONS = 750_000
_PREFIXES = 16**4


class Stretch(NamedTuple):
    """An account, as lowercase text, and the blocks to see it over."""

    address: str
    blocks: BlockSet


class Resources(NamedTuple):
    memory_limit: int | None = None  # in bytes; on a cluster, for each task
    scheduler: str | None = None


class Accounts(NamedTuple):
    """The accounts of one batch."""

    blocks: str  # SELECT account, address, first_block, last_block: a row for each range of blocks
    condition: str  # holds for all of their activity, and lets a scan skip the rest of the index


@dataclass(frozen=True)
class Batch:
    """All that a thread or worker needs to compute some accounts."""

    number: int
    statements: Sequence[str]
    query: str
    memory_limit: int | None

    @contextmanager
    def open(self) -> Iterator[Database]:
        """A database in which `query` gives a row for each account, in order."""
        with workspace(self.memory_limit) as database:
            database.execute("SET threads = 1")
            for statement in self.statements:
                database.execute(statement)
            yield database


def select_features(names: Sequence[str], accounts: str) -> str:
    """A SELECT that adds these built-in features to one of `account, address`."""
    views = [view for view in SETS["full"] if any(column.name in names for column in columns_of(view))]
    columns = "".join(f", coalesce({name}, 0) AS {name}" for name in names)
    joins = "".join(f" LEFT JOIN {view} USING (account)" for view in views)
    return f"SELECT account, address{columns} FROM ({accounts}){joins}"


def window_macro(seconds: int) -> str:
    return f"CREATE MACRO window_seconds() AS {int(seconds)}"


def map_batches[Result](
    task: Callable[[Batch], Result],
    reader: StoreReader,
    definition: FeatureDefinition,
    chosen: BlockSet | Sequence[Stretch],
    resources: Resources,
    among: str | None = None,
) -> Iterator[Result]:
    """Run `task` on each batch of the senders in some blocks, or of stretches that are sorted by address.

    `among` is a SELECT of `address`, and leaves out all other senders.
    """
    threads, memory_each = share_memory(resources.memory_limit, usable_cores())
    if isinstance(chosen, BlockSet):
        activity = indexed_activity(reader, chosen)
        groups = list(_split_senders(chosen, _count_transactions(reader, chosen), among))
    else:
        activity = indexed_activity(reader, _bounds(chosen))
        groups = [_listed(reader, each) for each in _split_stretches(reader, chosen, activity, resources)]
    rows = select_features(
        definition.built_in_names(), "SELECT DISTINCT account, address FROM account_blocks"
    )
    views = catalog.in_order_of_use(catalog.Definition("", rows).uses, {})
    limit = resources.memory_limit if resources.scheduler or len(groups) == 1 else memory_each
    batches = (
        Batch(
            number,
            [
                window_macro(definition.window_seconds),
                "CREATE VIEW indexed_activity WITH (defer_binding) AS "
                f"FROM ({activity}) WHERE {group.condition}",
                f"CREATE TABLE account_blocks AS {group.blocks}",
                *(_streaming(connection.statement(view)) for view in views),
            ],
            f"SELECT * EXCLUDE (account) FROM ({rows}) ORDER BY account",
            limit,
        )
        for number, group in enumerate(groups)
    )
    workers = (
        open_runner(reader.store.root, resources.scheduler) if resources.scheduler else open_threads(threads)
    )
    with workers as runner, progress("Computing features", len(groups), "batches") as advance:
        for result in runner.map(task, batches):
            advance(1)
            yield result


def _streaming(sql: str) -> str:
    """A batch's `account_history` is in order and on one thread, so a row's neighbours need no new sort."""
    neighbour = r"\b(lag|lead)\((\w+)\) OVER in_order\b"
    return re.sub(neighbour, r"if(\1(account) OVER () = account, \1(\2) OVER (), NULL)", sql)


def _split_senders(blocks: BlockSet, transactions: int, among: str | None) -> Iterator[Accounts]:
    """By the addresses' first four digits, over which they are spread about evenly."""
    count = min(_PREFIXES, max(1, ceil(transactions / BATCH_TRANSACTIONS)))
    for low, high in pairwise(number * _PREFIXES // count for number in range(count + 1)):
        in_batch = f"address BETWEEN '0x{low:04x}' AND '0x{high - 1:04x}{'f' * 36}'"
        is_among = f" AND address IN (FROM ({among}) WHERE {in_batch})" if among else ""
        senders = f"""
            SELECT (row_number() OVER ())::INTEGER AS account, address,
                {blocks.first} AS first_block, {blocks.last} AS last_block
            FROM (SELECT DISTINCT address FROM indexed_activity WHERE is_sent{is_among} ORDER BY address)
        """
        yield Accounts(senders, in_batch)


def _split_stretches(
    reader: StoreReader, stretches: Sequence[Stretch], activity: str, resources: Resources
) -> Iterator[Sequence[Stretch]]:
    """By the length of their histories, since one address may come thousands of times."""
    repeats = Counter(stretch.address for stretch in stretches)
    most = max(repeats.values(), default=0) * _count_transactions(reader, _bounds(stretches))
    if len(stretches) <= 1 or most <= BATCH_TRANSACTIONS:
        yield stretches
        return
    with workspace(resources.memory_limit) as database:
        query = f"""
            SELECT address, count(*), max(block_number) - min(block_number) + 1 FROM ({activity})
            WHERE address IN ({select_addresses(list(repeats))}) GROUP BY address
        """
        histories = {address: sizes for address, *sizes in database.execute(query).fetchall()}
    start, rows = 0, 0.0
    for end, (address, blocks) in enumerate(stretches, start=1):
        length, active_span = histories.get(address, (0, 1))
        rows += 1 + length * min(1, len(blocks) / active_span)
        if rows >= BATCH_TRANSACTIONS or end == len(stretches):
            yield stretches[start:end]
            start, rows = end, 0


def _listed(reader: StoreReader, stretches: Sequence[Stretch]) -> Accounts:
    stored = blocks_of(part for table in TABLES for part in reader.manifest.parts_with(table))
    # A gap in which nothing is stored needs no mention, so scattered blocks mostly make one range.
    ranges = {
        blocks: (BlockSet.between(blocks.first, blocks.last) - (blocks.gaps() & stored)).ranges
        if blocks
        else [(0, -1)]
        for blocks in {stretch.blocks for stretch in stretches}
    }
    rows = [
        {"account": account, "address": address, "first_block": first, "last_block": last}
        for account, (address, blocks) in enumerate(stretches)
        for first, last in ranges[blocks]
    ]
    shape = [{"account": "INTEGER", "address": "VARCHAR", "first_block": "BIGINT", "last_block": "BIGINT"}]
    select = (
        f"SELECT unnest(from_json({literal(json.dumps(rows))}, '{json.dumps(shape)}'), recursive := true)"
    )
    if not (bounds := _bounds(stretches)):
        return Accounts(select, "false")
    addresses = f"address BETWEEN {literal(stretches[0].address)} AND {literal(stretches[-1].address)}"
    return Accounts(select, f"{addresses} AND block_number BETWEEN {bounds.first} AND {bounds.last}")


def select_addresses(addresses: Sequence[str]) -> str:
    """A SELECT of `address`, as text."""
    return f"SELECT unnest(from_json({literal(json.dumps(addresses))}, '[\"VARCHAR\"]')) AS address"


def _bounds(stretches: Sequence[Stretch]) -> BlockSet:
    spans = [(blocks.first, blocks.last) for _, blocks in stretches if blocks]
    return BlockSet.between(min(spans)[0], max(last for _, last in spans)) if spans else BlockSet()


def _count_transactions(reader: StoreReader, blocks: BlockSet) -> int:
    """In the files that touch these blocks."""
    return sum(
        part.files[table].rows for table in TABLES for part in reader.manifest.parts_with(table, blocks)
    )
