"""Ether that moved inside stored transactions, from the archive's `traces` table."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...blockset import BlockSet
from ...datasets import Type
from ...datasets._arrow import floats
from ...datasets.inner_transfers import Call
from ...errors import SourceError
from ...runtime.progress import Advance
from ...store import Store
from ..block_fetch import Outcome
from ..trace_store import Place, add_traces, untraced_blocks
from .archive import Archive
from .client import CHUNK_BLOCKS
from .download import UnusableFile, download, reading_archive
from .pieces import Layout, read_pieces, split_blocks, tidy, where
from .tasks import map_chunks

_KEY = ("block_number", "transaction_index", "internal_index")
_TYPES = {
    **dict.fromkeys((*_KEY, "subtraces"), Type.BIGINT),
    **dict.fromkeys(("trace_address", "action_type", "action_call_type", "error"), Type.TEXT),
    **dict.fromkeys(("action_from", "action_to", "result_address"), Type.ADDRESS),
    "action_value": Type.WEI,
}
TRACES = Layout("traces", {name: (name, kind) for name, kind in _TYPES.items()}, _KEY, _KEY)

_TOO_LARGE_WEI = 10**38


class Traced(NamedTuple):
    blocks: BlockSet
    calls: dict[Place, list[Call]]
    failed: BlockSet
    reason: str


def trace_from_archive(
    store: Store, archive: Archive, blocks: BlockSet, outcome: Outcome, scheduler: str | None = None
) -> str | None:
    """Trace those of `blocks` that are stored and lack traces. Returns the last failure, if there is one."""
    seen, failure = store.manifest(), None
    if not (due := untraced_blocks(seen, blocks)):
        return None
    try:
        with map_chunks("Tracing", _trace_chunk, store, archive, due, scheduler) as results:
            for traced in results:
                add_traces(store, traced.calls, seen, traced.blocks)
                outcome.traced += len(traced.blocks)
                if traced.failed:
                    failure = f"Blocks {traced.failed} from {archive.host}: {traced.reason}."
    except SourceError as error:
        return str(error)
    return failure


def _trace_chunk(store: Store, archive: Archive, blocks: BlockSet, advance: Advance) -> Traced:
    try:
        with reading_archive():
            file = archive.file(TRACES, blocks)
            download([file], archive.connections, lambda share: advance(share * len(blocks)))
            return read_traces(store, file.file, blocks)
    except UnusableFile as error:
        return Traced(BlockSet(), {}, blocks, str(error))


def read_traces(store: Store, file: pq.ParquetFile, blocks: BlockSet) -> Traced:
    """The calls of these stored blocks, from their chunk's file."""
    calls: dict[Place, list[Call]] = {}
    incomplete, counts = BlockSet(), _transaction_counts(store, blocks)
    pieces = split_blocks(blocks, CHUNK_BLOCKS, file)
    for piece, rows in zip(pieces, read_pieces(file, TRACES, pieces), strict=True):
        rows = tidy(rows.filter(pc.not_equal(rows["action_type"].cast(pa.string()), "reward")), TRACES)
        lacking = _lacking_calls(rows, {block: counts[block] for block in piece})
        calls |= _calls(where(rows, ~np.isin(floats(rows["block_number"]), list(lacking))))
        incomplete |= lacking
    return Traced(blocks - incomplete, calls, incomplete, "the archive lacks traces of them")


def _transaction_counts(store: Store, blocks: BlockSet) -> Counter[int]:
    with store.read() as reader:
        parts = reader.manifest.parts_with("transactions", blocks)
        columns = (store.load(part, "transactions", ["block_number"])[0] for part in parts)
        return Counter(number for column in columns for number in column.to_pylist())


def _lacking_calls(rows: pa.Table, counts: dict[int, int]) -> BlockSet:
    """The blocks where a transaction has no trace, or fewer calls than its calls say that they made."""
    totals = rows.group_by(_KEY[:2], use_threads=False).aggregate([("subtraces", "sum"), ([], "count_all")])
    numbers, index = floats(totals["block_number"]), floats(totals["transaction_index"])
    is_complete = floats(totals["count_all"]) == floats(totals["subtraces_sum"]) + 1
    found: dict[float, set[float]] = defaultdict(set)
    for block, transaction in zip(numbers[is_complete].tolist(), index[is_complete].tolist(), strict=True):
        found[block].add(transaction)
    return BlockSet.of(block for block, count in counts.items() if found[block] != set(range(count)))


def _calls(rows: pa.Table) -> dict[Place, list[Call]]:
    """Leaves out the inner calls that neither carry ether nor fail, which are most."""
    is_inner, failed = (floats(pc.binary_length(rows[name])) > 0 for name in ("trace_address", "error"))
    calls = defaultdict(list)
    for row in where(
        rows.select(_TYPES), ~is_inner | failed | (floats(rows["action_value"]) != 0)
    ).to_pylist():
        calls[row["block_number"], row["transaction_index"]].append(
            Call(
                path=tuple(int(step) for step in (row["trace_address"] or "").split("_") if step),
                kind=row["action_call_type"] if row["action_type"] == "call" else row["action_type"],
                sender=row["action_from"],
                recipient=row["action_to"] or row["result_address"] or b"",
                value=_TOO_LARGE_WEI if row["action_value"] is None else int(row["action_value"]),
                failed=bool(row["error"]),
            )
        )
    return calls
