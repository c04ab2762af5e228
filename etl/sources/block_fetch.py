"""Commit the blocks that a source has staged, and account for each one that was asked for."""

import time
from collections import defaultdict
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice

from ..blockset import BlockSet
from ..datasets import of_kind
from ..errors import SourceError
from ..runtime.interrupts import ctrl_c_deferred
from ..store import Store
from ..store.edit import ChainBreak, Edit
from ..store.manifest import BLOCKS, Manifest, Part, blocks_of
from ..store.merge import merge_small_parts
from ..wording import count

UNLINKED = "it does not link to its neighbour"

_WORK_PER_COMMIT = 10  # times as long as the last commit took
_MOST_RANGES_IN_A_MESSAGE, _MOST_REASONS_IN_A_MESSAGE = 50, 5


class MissingBlocks(SourceError):
    """A fetch left gaps. All that it did get is stored."""

    missing: BlockSet


@dataclass
class Staged:
    """Parts that are written but not yet committed, and why other blocks are not in them."""

    parts: list[Part] = field(default_factory=list)
    failures: dict[int, str] = field(default_factory=dict)


@dataclass
class Outcome:
    added: BlockSet = field(default_factory=BlockSet)
    withdrawn: BlockSet = field(default_factory=BlockSet)
    transactions: int = 0
    logs: int = 0
    size: int = 0
    traced: int = 0  # blocks that gained their traces
    missing: BlockSet = field(default_factory=BlockSet)
    failures: dict[int, str] = field(default_factory=dict)
    stopped_by: SourceError | None = None

    def why_missing(self, host: str) -> list[str]:
        by_reason = defaultdict(list)
        for number, reason in self.failures.items():
            if number in self.missing:
                by_reason[reason].append(number)
        lines = [str(self.stopped_by)] if self.stopped_by else []
        for reason, numbers in islice(by_reason.items(), _MOST_REASONS_IN_A_MESSAGE):
            lines.append(
                f"{'Blocks' if numbers[1:] else 'Block'} {BlockSet.of(numbers)} from {host}: {reason}."
            )
        return lines

    def error(self, host: str, newest: int) -> MissingBlocks:
        """`newest` is the last block that the source has."""
        missing, lines = self.missing, self.why_missing(host)
        if missing.last > newest:
            lines.append(f"The newest block that {host} has is {newest}.")
        listed = BlockSet(missing.ranges[:_MOST_RANGES_IN_A_MESSAGE])
        lines.append(
            f"Still missing: {count(len(missing), 'block')}, {missing}. Any others are stored, and a rerun "
            f"fetches only these (--blocks {listed.as_option()}{'' if listed == missing else ',…'})."
        )
        error = MissingBlocks("\n".join(lines))
        error.missing = missing
        return error


def missing_from(manifest: Manifest, blocks: BlockSet, *, every_table: bool = False) -> BlockSet:
    """Those that lack their logs, or with `every_table` any declared table, which only a node can supply."""
    tables = {dataset.name for dataset in of_kind(BLOCKS)} if every_table else {"logs"}
    return blocks - blocks_of(part for part in manifest.parts if tables <= part.files.keys())


def commit_staged(store: Store, staged: Generator[Staged], outcome: Outcome, final: int) -> None:
    """Commit each part as it comes, or several together where the manifest is slow to replace.

    Blocks above `final` could still be reorganised when the download began.
    """
    waiting: list[Part] = []
    due_at = 0.0
    try:
        with closing(staged):
            for each in staged:
                waiting += each.parts
                outcome.failures |= each.failures
                if (began := time.monotonic()) >= due_at:
                    _commit(store, waiting, outcome, final)
                    due_at = began + _WORK_PER_COMMIT * (time.monotonic() - began)
                if outcome.stopped_by:
                    break
    except SourceError as error:
        outcome.stopped_by = error
    finally:
        _commit(store, waiting, outcome, final)


@ctrl_c_deferred()
def _commit(store: Store, waiting: list[Part], outcome: Outcome, final: int) -> None:
    parts = waiting.copy()
    waiting.clear()
    if not parts:
        return
    with store.edit() as edit:
        missing = missing_from(edit.manifest, blocks_of(parts), every_table=True)
        for part in parts:
            if part.overlaps(missing):  # else another fetch was first
                _add(edit, part, outcome, final)
    for part in parts:
        for table in part.files:
            store.staged_path(part, table).unlink(missing_ok=True)
    merge_small_parts(store)


def _add(edit: Edit, part: Part, outcome: Outcome, final: int) -> None:
    if part.overlaps(BlockSet.between(final + 1, edit.manifest.finalized)):
        # Another fetch has declared them final since, and would not check them again.
        outcome.failures |= dict.fromkeys(part.blocks, UNLINKED)
        return
    try:
        edit.add_blocks(part)
    except ChainBreak as error:
        if error.child <= final:
            outcome.stopped_by = error
        else:
            outcome.failures |= dict.fromkeys(part.blocks, UNLINKED)
        return
    outcome.added |= part.blocks
    outcome.transactions += part.files["transactions"].rows
    outcome.logs += part.files["logs"].rows
    outcome.size += part.size
