"""Features as a frame, with no snapshot written. The blocks need not be finalized."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import StoreError, name_some
from gtx.etl.runtime.progress import progress
from gtx.etl.store import Store, StoreLike, StoreReader
from gtx.etl.store.coverage import Coverage

from ..db import scans
from ..db.workspace import workspace
from . import engine
from .custom import with_own_features
from .definitions import FeatureDefinition
from .views import select_addresses

_MOST_RANGES_TO_PICK_OUT = 100
_STRETCHES_SQL = {
    "feature_accounts": "SELECT account, unhex(address[3:]) AS address FROM given_accounts",
    "stretch_ranges": "FROM given_ranges",
    "account_addresses": "SELECT min(account) AS account, address FROM feature_accounts GROUP BY address",
    "account_history": "FROM stretch_history",
}


class Stretch(NamedTuple):
    """An account, as lowercase text, and the blocks to see it over."""

    address: str
    blocks: BlockSet


def compute_features(
    store: StoreLike, definition: FeatureDefinition, blocks: BlockSet, addresses: Sequence[str] | None = None
) -> pl.DataFrame:
    """`address` and the definition's columns, sorted by address. Without addresses: for the senders."""
    with Store(store).read() as reader:
        if addresses is not None:
            addresses = list(dict.fromkeys(addresses))
        owners = ["the senders"] if addresses is None else addresses
        _check_covered(reader, [Stretch(owner, blocks) for owner in owners])
        with workspace() as database:
            plan = engine.plan_for(reader, blocks, addresses)
            rows = database.sql(engine.compute(database, reader, definition, plan).rows).pl()
        return with_own_features(reader, definition, blocks, rows.lazy()).collect()


def compute_stretches(
    store: StoreLike, definition: FeatureDefinition, stretches: Sequence[Stretch]
) -> pl.DataFrame:
    """A row for each stretch, in the order given. An address may come more than once."""
    with Store(store).read() as reader:
        _check_covered(reader, stretches)
        seen = _blocks_to_read(reader, stretches)
        sql = {**_STRETCHES_SQL, "stored_activity": scans.stored_transactions(reader, seen)}
        plan = engine.Plan(
            sql, ("feature_accounts", "stretch_ranges"), engine.count_transactions(reader, seen)
        )
        with workspace() as database:
            accounts = pl.DataFrame({"address": [each.address for each in stretches]}, {"address": pl.String})
            database.register("given_accounts", accounts.with_row_index("account").to_arrow())
            database.register("given_ranges", _ranges(stretches, seen).to_arrow())
            rows = database.sql(engine.compute(database, reader, definition, plan).rows).pl()
        return _with_own_features(reader, definition, stretches, rows) if definition.own else rows


def recent_stretches(store: StoreLike, addresses: Sequence[str], span: int) -> list[Stretch]:
    """For each address, the `span` covered blocks that end at its last transaction.

    Where fewer than that lie before it, the stretch goes on after it, as far as the store covers. An address
    with no transaction in the store, or whose history is cut off, is left out.
    """
    with Store(store).read() as reader:
        coverage = Coverage(reader)
        covered = {each: coverage.blocks_of(each) for each in addresses if not coverage.is_cut_off(each)}
        last_active = _last_active_blocks(reader, covered)
    stretches = []
    for address in filter(last_active.__contains__, covered):
        before = covered[address] & BlockSet.between(0, last_active[address])
        if (surplus := len(before) - span) > 0:
            stretches.append(Stretch(address, before - next(before.chunks(surplus))))
        else:
            stretches.append(Stretch(address, next(covered[address].chunks(span))))
    return stretches


def _last_active_blocks(reader: StoreReader, covered: dict[str, BlockSet]) -> dict[str, int]:
    alike = defaultdict(list)
    for address, blocks in covered.items():
        alike[blocks].append(address)
    last_active: dict[str, int] = {}
    with workspace() as database:
        for blocks, addresses in alike.items():
            query = f"""
                SELECT '0x' || lower(hex(address)), max(block_number)
                FROM (
                    SELECT block_number,
                        unnest([from_address, coalesce(to_address, contract_address)]) AS address
                    FROM ({scans.stored_transactions(reader, blocks)})
                )
                WHERE address IN ({select_addresses(addresses)})
                GROUP BY address
            """
            last_active.update(database.sql(query).fetchall())
    return last_active


def _blocks_to_read(reader: StoreReader, stretches: Sequence[Stretch]) -> BlockSet:
    union = BlockSet(bounds for blocks in {each.blocks for each in stretches} for bounds in blocks.ranges)
    if len(union.ranges) <= _MOST_RANGES_TO_PICK_OUT:
        return union
    stored = reader.manifest.covered() | reader.manifest.covered("histories")
    return stored & BlockSet.between(union.first, union.last)


def _ranges(stretches: Sequence[Stretch], seen: BlockSet) -> pl.DataFrame:
    """Each stretch as few ranges: a gap whose blocks are not read needs no mention."""
    ranges = {
        blocks: (BlockSet.between(blocks.first, blocks.last) - (blocks.gaps() & seen)).ranges
        if blocks
        else ()
        for blocks in {each.blocks for each in stretches}
    }
    rows = [(account, *bounds) for account, each in enumerate(stretches) for bounds in ranges[each.blocks]]
    return pl.DataFrame(rows, dict.fromkeys(("account", "first_block", "last_block"), pl.Int64), orient="row")


def _with_own_features(
    reader: StoreReader, definition: FeatureDefinition, stretches: Sequence[Stretch], rows: pl.DataFrame
) -> pl.DataFrame:
    """A user's SQL knows nothing of stretches, so it runs once for each different one."""
    positions = defaultdict(list)
    for position, stretch in enumerate(stretches):
        positions[stretch.blocks].append(position)
    numbered, parts = rows.with_row_index("__position"), []
    with progress("Computing your own features", len(positions), "stretches") as advance:
        for blocks, chosen in (positions or {BlockSet(): []}).items():
            parts.append(with_own_features(reader, definition, blocks, numbered[chosen].lazy()).collect())
            advance(1)
    return pl.concat(parts).sort("__position").drop("__position")


def _check_covered(reader: StoreReader, stretches: Sequence[Stretch]) -> None:
    coverage = Coverage(reader)
    beyond_whole = {blocks: blocks - coverage.blocks for blocks in {each.blocks for each in stretches}}
    lacking = {
        address: missing
        for address, blocks in stretches
        if beyond_whole[blocks] and (missing := blocks - coverage.blocks_of(address))
    }
    if lacking:
        raise StoreError(
            f"The store does not cover blocks {next(iter(lacking.values()))} for "
            f"{name_some(list(lacking), 3)}. Run `gtx fetch` for them first."
        )
