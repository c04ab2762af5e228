"""Import other tools' files, and account for whatever they lack."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_
from pathlib import Path
from tempfile import TemporaryDirectory

from ....blockset import BlockSet
from ....chains import MAINNET, chain_name
from ....errors import InputError, name_some
from ....store import Store
from ....store.coverage import HistoryRange, address_coverage
from ....store.merge import merge_small_parts
from ....wording import count
from ..tables.addresses import addresses_option
from .blocks import BlockImport
from .histories import import_histories
from .history_layouts import TXLIST
from .joining import import_spooled
from .pages import history_ranges
from .scan import read_exports

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Imported:
    files: int
    blocks: BlockSet  # the files' blocks that the store now holds
    new_blocks: int
    blocks_without_logs: BlockSet
    histories: int
    history_blocks: BlockSet  # those that all the histories cover
    new_transactions: int

    def __str__(self) -> str:
        held = []
        if self.blocks:
            held.append(f"{count(len(self.blocks), 'block')} ({self.blocks})")
        if self.histories:
            histories = count(self.histories, "complete history", "complete histories")
            held.append(f"{histories} over blocks {self.history_blocks}")
        return (
            f"Imported {' and '.join(held) or 'nothing complete'} from {count(self.files, 'file')}, "
            f"with {count(self.new_transactions, 'new transaction')}."
        )


def import_exports(
    store: Store,
    paths: Sequence[Path],
    addresses: list[str] | None = None,
    blocks: BlockSet | None = None,
    chain_id: int | None = None,
) -> Imported:
    """Every row is checked before any is stored. What is complete is kept, even if the rest is an error."""
    wanted, stored_chain = BlockSet.between() if blocks is None else blocks, store.manifest().chain_id
    with TemporaryDirectory(prefix="gtx-import-") as scratch:
        exports = read_exports(paths, addresses, Path(scratch))
        chain_id = _one_chain(exports.chain_ids | {chain_id} if chain_id else exports.chain_ids, stored_chain)
        rows, pages = exports.histories.scan(TXLIST, BlockSet.between()), list(exports.pages)
        ranges = history_ranges(rows, pages, addresses, wanted) if TXLIST.name in exports.histories else []
        imported = BlockImport(store, chain_id, wanted)
        import_spooled(exports.blocks, exports.spans, imported)
        if exports.archive_files:
            from .archive_chunks import import_chunks

            import_chunks(exports.archive_files, imported)
        new_rows = import_histories(store, exports.histories, ranges, wanted, chain_id) if ranges else 0
    stored = imported.offered & store.manifest().covered()
    store.request(stored)
    merge_small_parts(store)

    complete = [each.blocks for each in ranges if each.complete]
    shared = reduce(and_, set(complete)) if complete else BlockSet()
    without_logs = stored - store.manifest().covered("logs")
    result = Imported(
        exports.files,
        stored,
        len(imported.new),
        without_logs,
        len(complete),
        shared,
        imported.new_transactions + new_rows,
    )
    if without_logs:
        log.warning(
            f"Blocks {without_logs} are stored without logs. Features work, but `gtx label` needs every log: "
            "import the blocks, transactions and unfiltered logs together, in one command, or run "
            f"`{_fetch_blocks(without_logs)}`."
        )
    problems = [*_block_problems(imported, stored), *_history_problems(store, ranges, addresses or [])]
    if problems:
        raise InputError("\n".join([*problems, str(result)]))
    if not (result.blocks or ranges):
        raise InputError(f"The files hold no rows{'' if blocks is None else f' of blocks {blocks}'}.")
    return result


def _one_chain(named: set[int], stored: int | None) -> int:
    if len(named) > 1:
        raise InputError(
            f"The files and options name several chains: {', '.join(map(chain_name, sorted(named)))}. "
            "Import each chain's files into a store of its own."
        )
    return next(iter(named), stored or MAINNET)


def _fetch_blocks(blocks: BlockSet) -> str:
    few = blocks if len(blocks.ranges) <= 5 else BlockSet.between(blocks.first, blocks.last)
    return f"gtx fetch --blocks {few.as_option()}"


def _block_problems(imported: BlockImport, stored: BlockSet) -> Iterator[str]:
    for reason, left_out in imported.left_out.items():
        if blocks := left_out - stored:
            yield f"Blocks {blocks} are left out: {reason}; or run `{_fetch_blocks(blocks)}`."


def _history_problems(store: Store, ranges: list[HistoryRange], listed: list[str]) -> Iterator[str]:
    if not (ranges or listed):
        return
    with store.read() as reader:
        fetched = {address for address, known in address_coverage(reader).items() if known.complete}
    seen = {each.address for each in ranges}
    if cut := [each.address for each in ranges if not each.complete and each.address not in fetched]:
        yield (
            f"The saved rows of {name_some(cut)} stop at a row cap or page size, or lack earlier nonces, so "
            "more probably exist, and no features are computed from them. Add the other pages, give the "
            f"range that was asked for as --blocks, or run `gtx fetch --addresses {addresses_option(cut)}`."
        )
    if absent := [address for address in listed if address not in seen and address not in fetched]:
        yield (
            f"The files hold no history of {name_some(absent)}. Add the files, or run "
            f"`gtx fetch --addresses {addresses_option(absent)}`."
        )
