"""Import files that were downloaded from the public archive, with the reader that `gtx fetch` uses for it."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pyarrow.parquet as pq

from ....blockset import BlockSet
from ....errors import InputError
from ....runtime.progress import progress
from ...archive.client import CHUNK_BLOCKS, NETWORKS
from ...archive.download import UnusableFile, reading_archive
from ...archive.tables import read_chunk
from ...archive.traces import read_traces
from ...trace_store import add_traces, untraced_blocks
from ..tables.table import Table
from .blocks import BlockImport
from .spool import block_set

log = logging.getLogger(__name__)

# A column that only this table of the archive has.
_SIGNS = {"block": "block_date_time", "transaction": "n_input_bytes", "logs": "topic0", "traces": "subtraces"}


class ArchiveFile(NamedTuple):
    path: Path
    table: str
    blocks: BlockSet
    chain_ids: set[int]


def archive_file(path: Path, first_rows: Table) -> ArchiveFile | None:
    """None unless this is one of the archive's files that gtx reads."""
    table = next((name for name, sign in _SIGNS.items() if sign in first_rows.columns), None)
    if not table or "block_number" not in first_rows.columns:
        return None
    try:
        rows = pl.read_parquet(path, columns=["block_number", "meta_network_name"], glob=False)
    except pl.exceptions.PolarsError:
        raise InputError(f"{path} is not the archive's own Parquet file. Import it as downloaded.") from None
    networks = {*rows["meta_network_name"].unique().cast(pl.String)}
    if unknown := networks - {*NETWORKS.values()}:
        raise InputError(
            f"{path} is of the network {unknown.pop()!r}. gtx reads {', '.join(NETWORKS.values())}."
        )
    chain_ids = {chain_id for chain_id, name in NETWORKS.items() if name in networks}
    return ArchiveFile(path, table, block_set(rows["block_number"].cast(pl.Int64)), chain_ids)


def import_chunks(files: Iterable[ArchiveFile], target: BlockImport) -> None:
    chunks: dict[int, dict[str, ArchiveFile]] = defaultdict(dict)
    for file in files:
        # Early chunks have no logs, so only its name places such a file.
        first = (
            file.blocks.first
            if file.blocks
            else int(max(re.findall(r"\d+", file.path.stem), default=0, key=len))
        )
        if (other := chunks[first // CHUNK_BLOCKS].setdefault(file.table, file)).blocks != file.blocks:
            raise InputError(f"{other.path} and {file.path} are different copies of one chunk. Remove one.")
    with progress("Storing", len(chunks), "chunks") as advance:
        for _, chunk in sorted(chunks.items()):
            _import_chunk(chunk, target)
            advance(1)


def _import_chunk(chunk: dict[str, ArchiveFile], target: BlockImport) -> None:
    paths = {table: file.path for table, file in chunk.items()}
    named = BlockSet(bounds for file in chunk.values() for bounds in file.blocks.ranges)
    due = target.due(named, ["logs"] * ("logs" in chunk))
    try:
        if lacking := {"block", "transaction"} - chunk.keys():
            raise UnusableFile(f"their chunk has no `{min(lacking)}` file")
        target.leave_out(due - chunk["block"].blocks, "the archive's `block` file lacks them")
        for converted in read_chunk(paths, target.chain_id, due) if due else ():
            target.reject(converted.failures)
            (tables,) = converted.pieces
            target.add(tables, {"logs": due} if "logs" in chunk else {})
    except UnusableFile as error:
        target.leave_out(due, f"{error}. Download its `block`, `transaction` and `logs` files again")
    if "traces" in chunk:
        _import_traces(chunk["traces"].path, named & target.wanted, target)


def _import_traces(path: Path, blocks: BlockSet, target: BlockImport) -> None:
    if not (due := untraced_blocks(seen := target.store.manifest(), blocks)):
        return
    try:
        with reading_archive():
            traced = read_traces(target.store, pq.ParquetFile(path), due)
    except UnusableFile as error:
        raise InputError(f"{path}: {error}. Download it again.") from None
    add_traces(target.store, traced.calls, seen, traced.blocks)
    if traced.failed:
        log.warning(f"{path} lacks traces of blocks {traced.failed}, so these are stored without any.")
