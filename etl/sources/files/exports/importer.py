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
from .block_import import ImportedBlocks, import_blocks
from .history_import import import_histories
from .scan import read_exports

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Imported:
    files: int
    blocks: BlockSet  # the files' blocks, now whole in the store
    new_blocks: int
    blocks_without_logs: BlockSet
    histories: int
    history_blocks: BlockSet  # those that all the histories cover
    new_transactions: int

    def __str__(self) -> str:
        held = []
        if self.blocks:
            held.append(f"{count(len(self.blocks), 'whole block')} ({self.blocks})")
        if self.histories:
            histories = count(self.histories, "whole history", "whole histories")
            held.append(f"{histories} over blocks {self.history_blocks}")
        return (
            f"Imported {' and '.join(held) or 'nothing whole'} from {count(self.files, 'file')}, "
            f"with {count(self.new_transactions, 'new transaction')}."
        )


def import_exports(
    store: Store,
    paths: Sequence[Path],
    addresses: list[str] | None = None,
    blocks: BlockSet | None = None,
    chain_id: int | None = None,
) -> Imported:
    """Every row is checked before any is stored. What is whole is kept, even where the rest is an error."""
    wanted, stored_chain = BlockSet.between() if blocks is None else blocks, store.manifest().chain_id
    with TemporaryDirectory(prefix="gtx-import-") as scratch:
        exports = read_exports(paths, addresses, Path(scratch))
        if exports.skipped:
            log.warning(f"Passed over, as no table that gtx imports: {name_some(exports.skipped)}.")
        chain_id = _one_chain(exports.chain_ids | {chain_id} if chain_id else exports.chain_ids, stored_chain)
        covered = exports.pages.coverage(wanted)
        imported = import_blocks(store, exports, wanted, chain_id)
        new_rows = import_histories(store, exports.histories, covered, wanted, chain_id) if covered else 0
    merge_small_parts(store)

    whole = [each.blocks for each in covered if each.complete]
    shared = reduce(and_, set(whole)) if whole else BlockSet()
    without_logs = imported.whole - store.manifest().covered("logs")
    result = Imported(
        exports.files,
        imported.whole,
        len(imported.new),
        without_logs,
        len(whole),
        shared,
        imported.new_transactions + new_rows,
    )
    if without_logs:
        log.warning(
            f"Blocks {without_logs} are stored without logs. Features work, but `gtx label` needs every log: "
            "import the blocks, transactions and unfiltered logs together, in one command, or run "
            f"`{_fetch_blocks(without_logs)}`."
        )
    problems = [*_block_problems(imported), *_history_problems(store, covered, addresses or [])]
    if problems:
        raise InputError("\n".join([*problems, str(result)]))
    if not (result.blocks or covered):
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


def _block_problems(imported: ImportedBlocks) -> Iterator[str]:
    for reason, blocks in imported.left_out.items():
        if blocks:
            yield f"Blocks {blocks} are left out: they {reason}; or run `{_fetch_blocks(blocks)}`."


def _history_problems(store: Store, covered: list[HistoryRange], listed: list[str]) -> Iterator[str]:
    if not (covered or listed):
        return
    with store.read() as reader:
        fetched = {address for address, known in address_coverage(reader).items() if known.complete}
    seen = {each.address for each in covered}
    if cut := [each.address for each in covered if not each.complete and each.address not in fetched]:
        yield (
            f"The saved rows of {name_some(cut)} stop at a row cap or page size, or lack earlier nonces, so "
            "more probably exist, and no features are computed from them. Add the other pages, give the "
            f"range that was asked for as --blocks, or run `gtx fetch --addresses {addresses_option(cut)}`."
        )
    if absent := [address for address in listed if address not in seen and address not in fetched]:
        yield (
            f"The files hold no `txlist` history of {name_some(absent)}. Add the files, or run "
            f"`gtx fetch --addresses {addresses_option(absent)}`."
        )
