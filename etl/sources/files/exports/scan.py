"""Find exports under some paths, check every row, and set the rows aside. Nothing is stored yet."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from ....errors import InputError, name_some
from ....runtime.progress import progress
from ..tables.addresses import ADDRESS, addresses_option
from ..tables.table import LINE, Table
from .batches import read_batches
from .layouts import WEBSITE, kind_of, typed_rows
from .saved_pages import SavedPages
from .spool import Spool
from .whole_logs import LogFile

_ENDINGS = {".parquet", ".csv", ".tsv", ".json", ".jsonl", ".ndjson"}
_WHAT_IS_READ = (
    "gtx reads blocks, transactions, receipts and logs from cryo or ethereum-etl, and Etherscan's "
    "`txlist` rows"
)


@dataclass
class Exports:
    blocks: Spool  # blocks, transactions, receipts and logs
    histories: Spool  # txlist rows
    pages: SavedPages
    log_files: dict[Path, LogFile] = field(default_factory=dict)
    chain_ids: set[int] = field(default_factory=set)
    files: int = 0
    skipped: list[Path] = field(default_factory=list)


def read_exports(paths: Sequence[Path], addresses: list[str] | None, scratch: Path) -> Exports:
    exports = Exports(Spool(scratch), Spool(scratch), SavedPages(addresses))
    files = {file.resolve(): file for path in paths for file in _files_under(path)}.values()
    sizes = {file: file.stat().st_size / 1e6 for file in files}
    with progress("Reading", round(sum(sizes.values())), "MB") as advance:
        for file, size in sizes.items():
            kinds = _read_file(exports, file)
            if kinds - {None}:
                exports.files += 1
            elif kinds and file in paths:
                raise InputError(f"{file} has none of the layouts that can be imported. {_WHAT_IS_READ}.")
            elif kinds:
                exports.skipped.append(file)
            advance(size)
    if not exports.files:
        raise InputError(f"There are no rows to import in {name_some(paths)}. {_WHAT_IS_READ}.")
    return exports


def _files_under(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    if not path.is_dir():
        yield path
        return
    for folder, subfolders, names in os.walk(path):
        is_store = "manifest.json" in names and "write.lock" in names
        subfolders[:] = [] if is_store else sorted(name for name in subfolders if not name.startswith("."))
        for name in [] if is_store else sorted(names):
            if not name.startswith(".") and Path(name.lower().removesuffix(".gz")).suffix in _ENDINGS:
                yield Path(folder, name)


def _read_file(exports: Exports, path: Path) -> set[str | None]:
    """Return the kinds of table that the file holds."""
    kinds: set[str | None] = set()
    for table, page in read_batches(path):
        kinds.add(kind := kind_of(table))
        if kind == WEBSITE:
            raise _website_refusal(table, path, exports.pages.listed)
        if kind == "txlist":
            exports.histories.add(kind, exports.pages.note(path, page, typed_rows(table, kind)))
        elif kind:
            rows = typed_rows(table, kind)
            exports.chain_ids.update(rows["chain_id"].drop_nulls().unique())
            exports.blocks.add(kind, rows)
            if kind == "logs":
                exports.log_files.setdefault(path, LogFile(path)).note(rows["block_number"])
    return kinds


def _website_refusal(table: Table, path: Path, listed: list[str] | None) -> InputError:
    """The file is named after its account, which is also the one party to every row."""
    parties = [name for name in ("from", "to", "txto", "contractaddress") if name in table.columns]
    cells = table.rows.select(LINE, *parties).unpivot(index=LINE, value_name="party")
    seen = cells.select(LINE, pl.col("party").cast(pl.String).str.to_lowercase()).unique()
    seen = seen.filter(pl.col("party").str.contains(f"^{ADDRESS}$"))
    commonest = seen["party"].mode().sort().to_list()
    owners = listed or re.findall(ADDRESS, path.name.lower()) or commonest
    return InputError(
        f"{path} is {WEBSITE}, which has no gas used, gas price or position in the block. Get the real rows "
        f"with a free key in ETHERSCAN_API_KEY: gtx fetch --addresses {addresses_option(owners)}"
    )
