"""The account of a fetch: what it stored, what it missed, and why."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice

from ...blockset import BlockSet
from ...errors import SourceError
from ...store.manifest import Part, blocks_of
from ...wording import count
from .client import Node
from .finality import Tip

UNLINKED = "it does not link to its neighbour"

_MOST_RANGES_IN_A_MESSAGE, _MOST_REASONS_IN_A_MESSAGE = 50, 5


@dataclass
class Staged:
    parts: list[Part] = field(default_factory=list)
    failures: dict[int, str] = field(default_factory=dict)
    stopped_by: SourceError | None = None

    @property
    def tried(self) -> BlockSet:
        return blocks_of(self.parts) | BlockSet.of(self.failures)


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


def missing_blocks_error(outcome: Outcome, node: Node, tip: Tip) -> MissingBlocks:
    missing, lines = outcome.missing, outcome.why_missing(node)
    if missing.last > tip.head:
        lines.append(f"The newest block that {node.host} has is {tip.head}.")
    listed = BlockSet(missing.ranges[:_MOST_RANGES_IN_A_MESSAGE])
    lines.append(
        f"Still missing: {count(len(missing), 'block')}, {missing}. Any others are stored, and a rerun "
        f"fetches only these (--blocks {listed.as_option()}{'' if listed == missing else ',…'})."
    )
    error = MissingBlocks("\n".join(lines))
    error.missing = missing
    return error
