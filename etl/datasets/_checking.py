"""Apply every table's rules to blocks, whichever source they come from."""

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import takewhile

import numpy as np
import pyarrow as pa

from ._arrow import floats, integers, places
from ._declaration import Dataset, Tables
from ._rows import Rows


def check(datasets: Mapping[str, Dataset], tables: Tables, chain_id: int) -> tuple[Tables, dict[int, str]]:
    tables = {name: _in_order(rows, datasets[name].key) for name, rows in tables.items()}
    listed = floats(tables["blocks"]["block_number"]).astype(np.int64)
    named = np.concatenate([floats(rows["block_number"]) for rows in tables.values()])
    numbers = np.unique(named[places(named) == 0]).astype(np.int64)
    headers = np.bincount(numbers.searchsorted(listed), minlength=len(numbers))
    contradictions = dict.fromkeys(numbers[headers == 0].tolist(), "it has rows but no header")
    contradictions |= dict.fromkeys(numbers[headers > 1].tolist(), "it has two headers")
    tables = without_blocks(tables, contradictions)
    rows = {name: Rows(table, numbers[headers == 1]) for name, table in tables.items()}
    for name in rows:
        for blocks, contradiction in _broken_rules(datasets[name], rows, chain_id):
            contradictions = dict.fromkeys(blocks, contradiction) | contradictions
    return without_blocks(tables, contradictions), contradictions


def without_blocks(tables: Tables, blocks: Mapping[int, str]) -> Tables:
    if not blocks:
        return tables
    kept = {name: ~np.isin(floats(rows["block_number"]), list(blocks)) for name, rows in tables.items()}
    return {name: rows.take(integers(kept[name].nonzero()[0], pa.int64())) for name, rows in tables.items()}


def _broken_rules(
    dataset: Dataset, rows: Mapping[str, Rows], chain_id: int
) -> Iterator[tuple[list[int], str]]:
    own = rows[dataset.name]
    for name, column in dataset.columns.items():
        if column.required and own.table[name].null_count:
            yield own.blocks_where(own.is_null(name)), f"{dataset.name}.{name} is missing or too large"
    for mask, contradiction in dataset.rules(rows, chain_id) if dataset.rules else ():
        yield own.blocks_where(mask), contradiction


def _in_order(rows: pa.Table, key: tuple[str, ...]) -> pa.Table:
    """By the key's leading whole numbers. Rows that are equal in those keep the source's order."""
    leading = takewhile(lambda name: pa.types.is_integer(rows[name].type), key)
    columns = [floats(rows[name]) for name in leading][::-1]
    # Of two neighbouring rows, the first column of the key in which they differ decides.
    steps = reduce(lambda later, step: np.where(step, step, later), map(np.diff, columns))
    return rows if (steps >= 0).all() else rows.take(integers(np.lexsort(columns), pa.int64()))
