"""Features of chosen accounts as a frame, with no snapshot written. The blocks need not be finalized."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import StoreError, name_some
from gtx.etl.runtime.progress import progress
from gtx.etl.store import Store, StoreLike, StoreReader
from gtx.etl.store.coverage import Coverage
from gtx.sql.text import within

from ..db.workspace import workspace
from .custom import with_own_features
from .definitions import FeatureDefinition
from .engine import Batch, Resources, map_batches, select_addresses
from .engine import Stretch as Stretch
from .index import indexed_activity, update_index


def compute_stretches(
    store: StoreLike,
    definition: FeatureDefinition,
    stretches: Sequence[Stretch],
    memory_limit: int | None = None,
) -> pl.DataFrame:
    """`address` and the definition's columns for each stretch, in order. An address may come again."""
    update_index(Store(store), memory_limit)
    order = sorted(range(len(stretches)), key=lambda i: (stretches[i].address, stretches[i].blocks.ranges))
    with Store(store).read() as reader:
        _check_covered(reader, stretches)
        by_address = [stretches[position] for position in order]
        frames = dict(map_batches(_frame_of, reader, definition, by_address, Resources(memory_limit)))
        rows = pl.concat(frames[number] for number in sorted(frames))
        rows = rows[pl.Series(order, dtype=pl.Int64).arg_sort()]
        return _with_own_features(reader, definition, stretches, rows, memory_limit)


def latest_stretches(store: StoreLike, addresses: Sequence[str], span: int) -> list[Stretch]:
    """For each address, the `span` covered blocks that end at its last transaction.

    Where fewer than that lie before it, the stretch goes on after it, as far as the store covers. An address
    with no transaction in the store, or whose history is cut off, is left out.
    """
    update_index(Store(store), only_if_quick=True)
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


def _frame_of(batch: Batch) -> tuple[int, pl.DataFrame]:
    with batch.open() as database:
        return batch.number, database.sql(batch.query).pl()


def _last_active_blocks(reader: StoreReader, covered: dict[str, BlockSet]) -> dict[str, int]:
    alike = defaultdict(list)
    for address, blocks in covered.items():
        alike[blocks].append(address)
    activity = indexed_activity(reader, None)
    last_active: dict[str, int] = {}
    with workspace() as database:
        for blocks, addresses in alike.items():
            query = f"""
                SELECT address, max(block_number) FROM ({activity})
                WHERE {within(blocks)} AND address IN ({select_addresses(addresses)}) GROUP BY address
            """
            last_active.update(database.execute(query).fetchall())
    return last_active


def _with_own_features(
    reader: StoreReader,
    definition: FeatureDefinition,
    stretches: Sequence[Stretch],
    rows: pl.DataFrame,
    memory_limit: int | None,
) -> pl.DataFrame:
    """A user's SQL knows nothing of stretches, so it runs once for each different set of blocks."""
    if not definition.own:
        return rows
    positions = defaultdict(list)
    for position, stretch in enumerate(stretches):
        positions[stretch.blocks].append(position)
    numbered, parts = rows.with_row_index("__position"), []
    with progress("Computing your own features", len(positions), "stretches") as advance:
        for blocks, chosen in (positions or {BlockSet(): []}).items():
            extended = with_own_features(reader, definition, blocks, numbered[chosen].lazy(), memory_limit)
            parts.append(extended.collect())
            advance(1)
    return pl.concat(parts).sort("__position").drop("__position")


def _check_covered(reader: StoreReader, stretches: Sequence[Stretch]) -> None:
    coverage = Coverage(reader)
    from_histories = {blocks: blocks - coverage.blocks for blocks in {each.blocks for each in stretches}}
    lacking = {
        address: missing
        for address, blocks in stretches
        if from_histories[blocks] and (missing := blocks - coverage.blocks_of(address))
    }
    if lacking:
        raise StoreError(
            f"The store does not cover blocks {next(iter(lacking.values()))} for "
            f"{name_some(list(lacking), 3)}. Run `gtx fetch` for them first."
        )
