"""Fill a store with whole blocks from a node, and account for each one asked for."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from gtx.etl.blockset import BlockSet
from gtx.etl.edit import ChainBreak, Edit
from gtx.etl.errors import SourceError
from gtx.etl.manifest import Manifest, Part
from gtx.etl.merge import merge_small_parts
from gtx.etl.node.client import Node
from gtx.etl.node.finality import Tip, settle
from gtx.etl.node.staging import UNLINKED, Staged, stage_here, stage_on_cluster
from gtx.etl.progress import count, progress
from gtx.etl.store import Store
from gtx.etl.tasks import Runner

_ROUNDS = 3  # a reorganisation during one round is mended by the next
_COMMIT_SECONDS = 2.0
_MOST_RANGES_IN_A_MESSAGE, _MOST_REASONS_IN_A_MESSAGE = 50, 5


@dataclass
class Outcome:
    added: BlockSet = field(default_factory=BlockSet)
    withdrawn: BlockSet = field(default_factory=BlockSet)
    transactions: int = 0
    logs: int = 0
    size: int = 0
    missing: BlockSet = field(default_factory=BlockSet)
    failures: dict[int, str] = field(default_factory=dict)
    stopped_by: SourceError | None = None

    def why_missing(self, node: Node) -> list[str]:
        by_reason = defaultdict(list)
        for number, reason in self.failures.items():
            if number in self.missing:
                by_reason[reason].append(number)
        lines = [str(self.stopped_by)] if self.stopped_by else []
        for reason, numbers in islice(by_reason.items(), _MOST_REASONS_IN_A_MESSAGE):
            lines.append(
                f"{'Blocks' if numbers[1:] else 'Block'} {BlockSet.of(numbers)} from {node.host}: {reason}."
            )
        return lines


class MissingBlocks(SourceError):
    """A fetch left gaps. All that it did get is stored."""

    missing: BlockSet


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
        outcome.withdrawn |= settle(store, node, tip)
        manifest = store.manifest()
        blocks |= outcome.withdrawn & BlockSet.between(0, tip.head)
        outcome.missing = missing_from(manifest, blocks)
        hopeless = BlockSet.of(number for number, reason in outcome.failures.items() if reason != UNLINKED)
        if not (due := (outcome.missing & BlockSet.between(0, tip.head)) - hopeless):
            break
        outcome.failures = {number: outcome.failures[number] for number in hopeless}
        with progress("Fetching", len(due), "blocks") as advance:
            if runner and runner.is_remote:
                staged = stage_on_cluster(store, node, due, advance, runner)
            else:
                staged = stage_here(store, node, due, advance)
            _Committer(store, outcome, max(tip.finalized, manifest.finalized)).drain(staged)
        if outcome.stopped_by or UNLINKED not in outcome.failures.values():
            break
    if outcome.missing:
        outcome.missing = missing_from(store.manifest(), outcome.missing)
    return outcome


def missing_blocks_error(outcome: Outcome, node: Node, tip: Tip) -> MissingBlocks:
    missing, lines = outcome.missing, outcome.why_missing(node)
    if missing.last > tip.head:
        lines.append(f"The newest block that {node.host} has is {tip.head}.")
    listed = BlockSet(missing.ranges[:_MOST_RANGES_IN_A_MESSAGE])
    lines.append(
        f"Still missing: {count(len(missing), 'block')}, {missing}. The rest is stored, and a rerun fetches "
        f"only these (--blocks {listed.as_option()}{'' if listed == missing else ',…'})."
    )
    error = MissingBlocks("\n".join(lines))
    error.missing = missing
    return error


@dataclass
class _Committer:
    store: Store
    outcome: Outcome
    final: int  # blocks above it could be reorganised when the download began
    waiting: list[Part] = field(default_factory=list)

    def drain(self, staged: Iterator[Staged]) -> None:
        """Commit as parts come, but not for each: a large store's manifest takes time to replace."""
        committed_at = time.monotonic()
        try:
            for each in staged:
                self.waiting += each.parts
                self.outcome.failures |= each.failures
                if time.monotonic() - committed_at >= _COMMIT_SECONDS:
                    self._commit()
                    committed_at = time.monotonic()
                if self.outcome.stopped_by:
                    break
        except SourceError as error:
            self.outcome.stopped_by = error
        finally:
            self._commit()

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
