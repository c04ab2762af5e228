"""Find the exports under some paths, check every row, and put the rows in a spool. Nothing is stored yet."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from ....errors import InputError, name_some
from ....runtime.progress import progress
from ..tables.addresses import addresses_option
from ..tables.patterns import ADDRESS
from ..tables.table import LINE, Table
from .batches import read_batches
from .history_layouts import SELECTED, TXLIST
from .layouts import layout_of, typed_rows
from .pages import Page
from .spans import FileSpan
from .spool import Spool

if TYPE_CHECKING:
    from .archive_chunks import ArchiveFile

log = logging.getLogger(__name__)

# BigQuery numbers an export's files with 12 digits, and adds no ending by itself.
_EXPORT_NAME = re.compile(r"(?i)(?!\.).*(\.(parquet|csv|tsv|json|jsonl|ndjson)|\d{12})(\.gz)?")
_WEBSITE_SIGNS = [{"blockno"}, {"unixtimestamp"}, {"txn_fee", "datetime_utc"}]
_WHAT_IS_READ = (
    "gtx reads blocks, transactions, receipts and logs from cryo, ethereum-etl, BigQuery or the public "
    "archive, Dune's transactions and Etherscan's `txlist` rows"
)


class Exports:
    def __init__(
        self, scratch: Path, addresses: list[str] | None, transactions_are_histories: bool = False
    ) -> None:
        self.addresses, self.transactions_are_histories = addresses, transactions_are_histories
        self.blocks, self.histories = Spool(scratch), Spool(scratch)
        self.pages: dict[Page, int] = {}  # each spooled row of a history has its page's number
        self.spans: dict[str, dict[Path, FileSpan]] = defaultdict(dict)  # by table
        self.archive_files: list[ArchiveFile] = []
        self.chain_ids: set[int] = set()
        self.files = 0
        self.skipped: list[Path] = []


def read_exports(paths: Sequence[Path], addresses: list[str] | None, scratch: Path) -> Exports:
    exports = _scan(paths, Exports(scratch, addresses))
    if addresses and "transactions" in exports.blocks and "blocks" not in exports.blocks:
        # With no headers these cannot be blocks, so they are the named accounts' rows.
        exports = _scan(paths, Exports(scratch, addresses, transactions_are_histories=True))
    if exports.skipped:
        log.warning(f"Passed over, as no table that gtx imports: {name_some(exports.skipped)}.")
    return exports


def _scan(paths: Sequence[Path], exports: Exports) -> Exports:
    files = {file.resolve(): file for path in paths for file in _files_under(path)}.values()
    sizes = {file: file.stat().st_size / 1e6 for file in files}
    with progress("Reading", round(sum(sizes.values())), "MB") as advance:
        for file, size in sizes.items():
            known = list(_add_file(exports, file))
            exports.files += any(known)
            if known and not any(known):
                if file in paths:
                    raise InputError(f"{file} has none of the layouts that can be imported. {_WHAT_IS_READ}.")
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
            if _EXPORT_NAME.fullmatch(name):
                yield Path(folder, name)


def _add_file(exports: Exports, path: Path) -> Iterator[bool]:
    for table, reply in read_batches(path):
        if "meta_network_name" in table.columns:
            from .archive_chunks import archive_file  # it loads an HTTP client, which is slow

            if found := archive_file(path, table):
                exports.archive_files.append(found)
                exports.chain_ids |= found.chain_ids
            yield found is not None
            return
        yield _add(exports, table, path, reply)


def _add(exports: Exports, table: Table, path: Path, reply: int) -> bool:
    """Spool a batch of rows. Return False if they have no layout that gtx imports."""
    if any(sign <= set(table.columns) for sign in _WEBSITE_SIGNS):
        raise _website_refusal(table, path, exports.addresses)
    if not (layout := layout_of(table)):
        return False
    if layout.name == "transactions" and exports.transactions_are_histories:
        layout = SELECTED
    rows = typed_rows(table, layout)
    exports.chain_ids.update(rows["chain_id"].drop_nulls().unique())
    if layout.kind == "histories":
        page = exports.pages.setdefault(Page(path, reply, is_txlist=layout is TXLIST), len(exports.pages))
        exports.histories.add(layout.name, rows.with_columns(page=page, line=table.rows[LINE].cast(pl.Int64)))
    else:
        exports.blocks.add(layout.name, rows)
        exports.spans[layout.name].setdefault(path, FileSpan(path)).extend(rows["block_number"])
    return True


def _website_refusal(table: Table, path: Path, listed: list[str] | None) -> InputError:
    """Name the account to fetch: the file is named after it, and it is a party to every row."""
    parties = [name for name in ("from", "to", "txto", "contractaddress") if name in table.columns]
    cells = table.rows.select(LINE, *parties).unpivot(index=LINE, value_name="party")
    seen = cells.select(LINE, pl.col("party").cast(pl.String).str.to_lowercase()).unique()
    commonest = seen.filter(pl.col("party").str.contains(f"^{ADDRESS}$"))["party"].mode().sort().to_list()
    owners = listed or re.findall(ADDRESS, path.name.lower()) or commonest
    return InputError(
        f"{path} is Etherscan's website CSV, which has no gas used, gas price or position in the block. Get "
        "the real rows with a free key in ETHERSCAN_API_KEY: "
        f"gtx fetch --addresses {addresses_option(owners)}"
    )
