"""Join an export's files into the tables of blocks, and check those."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from ....blockset import BlockSet
from ....chains import MAINNET
from ....datasets import DATASETS, Dataset, check_blocks
from ....datasets.logs import ETHER_LOGGER
from ....errors import InputError
from ....runtime.progress import progress
from ...block_rows import blocks_lacking_logs, with_counts
from .blocks import IN_EVERY_BLOCK, BlockImport
from .layouts import LAYOUTS, RECEIPT_FIELDS, as_table, needed_columns
from .spans import FileSpan, blocks_with_all_logs, spanned
from .spool import Spool, block_set, in_blocks

BYZANTIUM = 4_370_000

NO_HEADER = (
    "they have no row in a blocks file. Export `blocks` too, and import all tables in one command; or, for "
    "the transactions of some accounts, name those with --addresses"
)
NO_RECEIPTS = (
    "they lack the gas used or outcome of transactions. Add ethereum-etl's receipts "
    "(`export_receipts_and_logs`), or cryo's `gas_used` and `success` columns"
)


def import_spooled(spool: Spool, spans: Mapping[str, Mapping[Path, FileSpan]], target: BlockImport) -> None:
    """`spans` has each table's files."""
    with progress("Storing", len(spool.blocks() & target.wanted), "blocks") as advance:
        for chunk in map(block_set, spool.chunks()):
            if due := target.due(chunk, spans.keys() & DATASETS.keys()):
                frames = _join(spool, due, target)
                files = {name: spans.get(name, {}).values() for name in frames if name not in IN_EVERY_BLOCK}
                held = {name: spanned(each) for name, each in files.items()}
                held["logs"] = blocks_with_all_logs(frames, files["logs"])
                frames |= {name: frames[name].filter(in_blocks(blocks)) for name, blocks in held.items()}
                tables = {name: as_table(name, rows) for name, rows in frames.items()}
                held["logs"] -= BlockSet.of(blocks_lacking_logs(tables))
                tables, contradictions = check_blocks(tables, target.chain_id)
                target.reject(contradictions)
                target.add(with_counts(tables), held)
            advance(len(chunk & target.wanted))


def _join(spool: Spool, blocks: BlockSet, target: BlockImport) -> dict[str, pl.DataFrame]:
    """Each table's rows, without the blocks whose header or receipts no file has."""
    layouts = [each for each in LAYOUTS if each.kind == "blocks"]
    tables = {each.name: spool.read(each, blocks) for each in layouts}
    _refuse_forks(tables)
    others = {each.name: _each_once(tables[each.name], each) for each in layouts}
    headers, sent, receipts, logs = map(others.pop, ("blocks", "transactions", "receipts", "logs"))

    # Receipts had no status before Byzantium, and cryo's `success` is a guess.
    has_status = pl.col("block_number") >= (BYZANTIUM if target.chain_id == MAINNET else 0)
    transactions = (
        sent.update(receipts.select("transaction_hash", *RECEIPT_FIELDS), "transaction_hash")
        .update(headers.select("block_number", "block_time"), "block_number")
        .with_columns(success=pl.when(has_status).then("success"))
    )
    # zkSync has system logs in blocks without transactions. A node's receipts do not hold them either.
    logs = _numbered_by_block(logs.filter(in_blocks(block_set(transactions["block_number"]))))
    # An exported header does not show the Glamsterdam fork, but the logs of moved ether began with it.
    since = logs.filter(address=ETHER_LOGGER)["block_number"].min()
    headers = headers.with_columns(
        follows_glamsterdam=pl.when(pl.col("block_number").ge(pl.lit(since, pl.Int64))).then(True)
    )
    # The rules run in this order, so that a missing transaction is named before the logs that it orphans.
    tables = {"blocks": headers, "transactions": transactions, "logs": logs} | others

    lacks_receipt = pl.col("gas_used").is_null() | pl.col("success").is_null() & has_status
    no_header = blocks - block_set(headers["block_number"])
    no_receipts = block_set(transactions.filter(lacks_receipt)["block_number"]) - no_header
    target.leave_out(no_header, NO_HEADER)
    target.leave_out(no_receipts, NO_RECEIPTS)
    return {name: rows.remove(in_blocks(no_header | no_receipts)) for name, rows in tables.items()}


def _refuse_forks(tables: dict[str, pl.DataFrame]) -> None:
    parents = tables["blocks"].select(pl.col("block_number") - 1, block_hash="parent_hash")
    claims = pl.concat([parents, *(rows.select("block_number", "block_hash") for rows in tables.values())])
    disputed = claims.drop_nulls().unique().filter(pl.col("block_number").is_duplicated())
    if disputed.height:
        raise InputError(
            f"The files give two hashes for blocks {block_set(disputed['block_number'])}: they are of "
            "different chains, or were exported during a reorganisation. Export those blocks again."
        )


def _each_once(rows: pl.DataFrame, layout: Dataset) -> pl.DataFrame:
    """Merge the copies of a row that overlapping exports hold. Each cell comes from the first that has it.

    Rows that only share their key are different rows, and are all kept for the checks to find.
    """
    if rows.select(layout.key).is_duplicated().any():
        identity = {*layout.key, *needed_columns(layout)} - {*RECEIPT_FIELDS}
        rows = rows.group_by(identity, maintain_order=True).agg(pl.all().first(ignore_nulls=True))
    return rows.sort(layout.key, maintain_order=True)


def _numbered_by_block(logs: pl.DataFrame) -> pl.DataFrame:
    """Renumber the logs now, as their table would later, so that only a filter leaves gaps in the indexes."""
    place = ["block_number", "transaction_index", "log_index"]
    logs = logs.sort(place).with_columns(pl.col("log_index").cast(pl.Int32, strict=False))
    return logs.with_columns(log_index=pl.Series(as_table("logs", logs[place])["log_index"]))
