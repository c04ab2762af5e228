"""Fetch just what a question needs, without changing the blocks that a snapshot sees by default."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from gtx.api.sources import has_node, open_archive, open_node
from gtx.etl.blockset import BlockSet
from gtx.etl.durations import LengthLike
from gtx.etl.errors import GtxError, InputError
from gtx.etl.ranges import BlocksLike
from gtx.etl.sources.block_fetch import Outcome, missing_from
from gtx.etl.sources.periods import TimeLike, parse_selection, select_blocks
from gtx.etl.store import Store, StoreLike

if TYPE_CHECKING:
    from gtx.etl.sources.archive.archive import Archive
    from gtx.etl.sources.node.client import Node
    from gtx.etl.sources.node.finality import Tip

_NO_NODE = "Give --rpc URL, or set ETH_RPC_URL."
_WRONG_ANSWER_ATTEMPTS = 4  # under a second, since somebody is waiting


@contextmanager
def open_lookups(
    store: StoreLike, rpc: str | None = None, archive_url: str | None = None, rate: float | None = None
) -> Iterator[Lookups]:
    with ExitStack() as opened:
        yield Lookups(Store(store).for_lookups(), rpc, archive_url, rate, opened)


class Lookups:
    """Contacts no source until a method needs one."""

    def __init__(
        self, store: Store, rpc: str | None, archive_url: str | None, rate: float | None, opened: ExitStack
    ) -> None:
        self._store, self._rpc, self._archive_url, self._rate = store, rpc, archive_url, rate
        self._opened = opened

    @cached_property
    def _node(self) -> tuple[Node, Tip]:
        node, tip = self._opened.enter_context(
            open_node(self._store, self._rpc, rate=self._rate, needs_head=False)
        )
        node.wrong_answer_attempts = _WRONG_ANSWER_ATTEMPTS
        return node, tip

    @cached_property
    def _archive(self) -> Archive:
        chain = self._node[1].chain_id if has_node(self._rpc) else None
        return self._opened.enter_context(open_archive(self._store, self._archive_url, chain))

    def blocks_of(self, hashes: Sequence[str]) -> dict[str, int | str]:
        """Each transaction's block number, or else why it is not known."""
        from gtx.etl.sources.node.blocks import find_transactions

        if not hashes or not has_node(self._rpc):
            return dict.fromkeys(hashes, f"It is not stored, and only a node can find a hash. {_NO_NODE}")
        return find_transactions(self._node[0], hashes)

    def resolve(self, name: str) -> str:
        """The address of an ENS name."""
        from gtx.etl.sources.node.ens import resolve_names

        if not has_node(self._rpc):
            raise InputError(f"Only a node can resolve {name}. {_NO_NODE}")
        return resolve_names(self._node[0], [name])[0]

    def span(
        self,
        blocks: BlocksLike | None = None,
        last: LengthLike | None = None,
        from_: TimeLike | None = None,
        to: TimeLike | None = None,
    ) -> BlockSet:
        """The blocks that these options select; none if none is given."""
        from gtx.etl.sources.node.finality import block_time

        if (selection := parse_selection(blocks, last, from_, to)) is None:
            return BlockSet()
        if not has_node(self._rpc):
            return select_blocks(
                selection, lambda: self._archive.newest_block, lambda n: self._archive.block_time(n)
            )
        return select_blocks(
            selection, lambda: self._node[1].finalized, lambda n: block_time(self._node[0], n)
        )

    def fetch(self, blocks: BlockSet) -> dict[int, str]:
        """Store these blocks, and return why each one that could not be stored was not."""
        missing = missing_from(self._store.manifest(), blocks)
        if missing and (self._archive_url is not None or not has_node(self._rpc)):
            failed = self._from_archive(missing)
            if not has_node(self._rpc):
                return {block: f"{reason} {_NO_NODE}" for block, reason in failed.items()}
            missing = BlockSet.of(failed)
        return self._from_node(missing) if missing else {}

    def _from_archive(self, blocks: BlockSet) -> dict[int, str]:
        from gtx.etl.sources.archive.fetch import fetch_from_archive

        try:
            archive = self._archive
        except GtxError:  # it does not hold the store's chain
            return dict.fromkeys(blocks, "Its block is not stored.")
        fetch_from_archive(self._store, archive, blocks, outcome := Outcome())
        return _reasons(outcome, archive.host)

    def _from_node(self, blocks: BlockSet) -> dict[int, str]:
        from gtx.etl.sources.node.fetch import fetch_blocks

        (node, tip), outcome = self._node, Outcome()
        fetch_blocks(self._store, node, blocks, tip._replace(head=max(tip.head, blocks.last)), outcome)
        return _reasons(outcome, node.host)


def _reasons(outcome: Outcome, host: str) -> dict[int, str]:
    reasons = {block: f"Block {block} from {host}: {why}." for block, why in outcome.failures.items()}
    otherwise = str(outcome.stopped_by or f"{host} does not have it.")
    return {block: reasons.get(block, otherwise) for block in outcome.missing}
