"""Fill a store with whole blocks from a node, and account for each one asked for."""

import time
from collections.abc import Generator
from dataclasses import dataclass, field

from ...blockset import BlockSet
from ...errors import SourceError
from ...runtime.interrupts import ctrl_c_deferred
from ...runtime.progress import progress
from ...runtime.runner import Runner
from ...store import Store
from ...store.edit import ChainBreak, Edit
from ...store.manifest import Manifest, Part
from ...store.merge import merge_small_parts
from .client import Node
from .finality import Tip, settle
from .outcome import UNLINKED, Outcome, Staged
from .spread import stage_blocks

_ROUNDS = 3  # a reorganisation during one round is mended by the next
_WORK_PER_COMMIT = 10  # times as long as the last commit took


def missing_from(manifest: Manifest, blocks: BlockSet) -> BlockSet:
    """Imported blocks without logs count as missing."""
    return blocks - manifest.covered("logs")


def fetch_blocks(
    store: Store,
    node: Node,
    blocks: BlockSet,
    tip: Tip,
    runner: Runner | None = None,
    outcome: Outcome | None = None,
) -> Outcome:
    """Fetch those of `blocks` that the store lacks, and replace stored ones that were reorganised."""
    outcome = outcome or Outcome()
    for _ in range(_ROUNDS):
        manifest, withdrawn = settle(store, node, tip)
        outcome.withdrawn |= withdrawn
        blocks |= outcome.withdrawn & BlockSet.between(0, tip.head)
        outcome.missing = missing_from(manifest, blocks)
        hopeless = BlockSet.of(number for number, reason in outcome.failures.items() if reason != UNLINKED)
        if not (due := (outcome.missing & BlockSet.between(0, tip.head)) - hopeless):
            break
        outcome.failures = {number: outcome.failures[number] for number in hopeless}
        with progress("Fetching", len(due), "blocks") as advance:
            staged = stage_blocks(store, node, due, advance, runner)
            _Committer(store, outcome, max(tip.finalized, manifest.finalized)).drain(staged)
        if outcome.stopped_by or UNLINKED not in outcome.failures.values():
            break
    if outcome.missing:
        outcome.missing = missing_from(store.manifest(), outcome.missing)
    return outcome


@dataclass
class _Committer:
    store: Store
    outcome: Outcome
    final: int  # blocks above it could be reorganised when the download began
    waiting: list[Part] = field(default_factory=list)

    def drain(self, staged: Generator[Staged, None, None]) -> None:
        """Commit each part as it comes, or several together where the manifest is slow to replace."""
        due_at = 0.0
        try:
            for each in staged:
                self.waiting += each.parts
                self.outcome.failures |= each.failures
                if (began := time.monotonic()) >= due_at:
                    self._commit()
                    due_at = began + _WORK_PER_COMMIT * (time.monotonic() - began)
                if self.outcome.stopped_by:
                    break
        except SourceError as error:
            self.outcome.stopped_by = error
        finally:
            staged.close()
            self._commit()

    @ctrl_c_deferred()
    def _commit(self) -> None:
        parts, self.waiting = self.waiting, []
        if not parts:
            return
        with self.store.edit() as edit:
            stored = edit.manifest.covered("logs")
            for part in parts:
                if part.blocks - stored:  # else another fetch was first
                    self._add(edit, part)
        for part in parts:
            for table in part.files:
                self.store.staged_path(part, table).unlink(missing_ok=True)
        merge_small_parts(self.store)

    def _add(self, edit: Edit, part: Part) -> None:
        outcome = self.outcome
        if part.overlaps(BlockSet.between(self.final + 1, edit.manifest.finalized)):
            # Another fetch has declared them final since, and would not check them again.
            outcome.failures |= dict.fromkeys(part.blocks, UNLINKED)
            return
        try:
            edit.add_blocks(part)
        except ChainBreak as error:
            if error.child <= self.final:
                outcome.stopped_by = error
            else:
                outcome.failures |= dict.fromkeys(part.blocks, UNLINKED)
            return
        outcome.added |= part.blocks
        outcome.transactions += part.files["transactions"].rows
        outcome.logs += part.files["logs"].rows
        outcome.size += part.size
