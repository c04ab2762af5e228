"""`gtx fetch --follow --score`: report sandwiches and suspects as their blocks arrive."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from gtx.api.cascade.models import ModelLike, open_model, provenance_of
from gtx.api.cascade.past_scores import suspected_at
from gtx.api.fetching import follow
from gtx.api.watching.events import Attack, Event, Sandwich, Suspect, attacks_in, sandwiches_of
from gtx.api.watching.follow import label_with_money, read_watched
from gtx.api.watching.record import WatchLog
from gtx.cascade.model import Model
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import StoreError
from gtx.etl.ranges import BlocksLike
from gtx.etl.sources.files.tables.addresses import AddressesLike
from gtx.etl.store import Store, StoreLike, StoreReader
from gtx.etl.wording import count
from gtx.featurestore.checks.evidence import standings
from gtx.featurestore.labels.labelling import label_blocks
from gtx.featurestore.labels.views import labellable
from gtx.featurestore.views import connect

log = logging.getLogger(__name__)

_BLOCKS_PER_STEP = 50


def watch(
    *,
    addresses: AddressesLike | None = None,
    blocks: BlocksLike | None = None,
    rpc: str | None = None,
    chain: str | int | None = None,
    rate: float | None = None,
    model: ModelLike = None,
    store: StoreLike = None,
) -> Iterator[Event]:
    """Follow the chain, and yield each new attack and suspect, and each that a reorganisation undoes.

    A restart goes on where the last watch ended. After a kill, the last few events may come again.
    With `addresses`, only the events that involve one of them are reported.
    """
    store = Store(store)
    loaded, watched = open_model(store, model), read_watched(addresses)
    with _only_watcher(store):
        watcher = Watcher(store, loaded, watched)
        resume_at = watcher.log.newest_block
        if blocks is None and resume_at is not None:
            blocks = BlockSet.between(resume_at, resume_at)
        for update in follow(blocks=blocks, rpc=rpc, chain=chain, rate=rate, store=store):
            label_with_money(store, update.added, rpc)
            yield from watcher.catch_up()


class Watcher:
    """Compares the store with what has been reported, whoever fetched the blocks and whenever."""

    def __init__(self, store: Store, model: Model, watched: set[str] | None = None) -> None:
        self.watched = watched
        self.store, self.model, self.provenance = store, model, provenance_of(model)
        self.log = WatchLog.load(store) or self._first_log()
        self._has_warned = False

    def catch_up(self) -> Iterator[Event]:
        label_blocks(self.store)
        while True:
            with self.store.read() as reader:
                stored = labellable(reader.manifest, BlockSet.between(self.log.start))
                replaced = self.log.replaced(_hashes(reader, BlockSet.of(self.log.hashes)))
                waiting = stored - (self.log.judged - replaced)
                if not waiting and not replaced:
                    return
                # All replaced blocks go in one step, so that what still holds is not withdrawn in between.
                step = next(waiting.chunks(_BLOCKS_PER_STEP + len(replaced)), waiting)
                attacks = attacks_in(reader, step, self.watched)
                found: list[Attack | Sandwich | Suspect] = [
                    *attacks,
                    *sandwiches_of(reader, attacks),
                    *self._suspects(reader, step),
                ]
                events = self.log.record(step, replaced, found, _hashes(reader, step))
                self.log.forget_final(reader.manifest.finalized)
            yield from events
            self.log.save(self.store)

    def _first_log(self) -> WatchLog:
        """What is stored already is not news, unless a reorganisation replaces it."""
        with self.store.read() as reader:
            stored = labellable(reader.manifest)
            start = min(stored.last, reader.manifest.finalized) + 1 if stored else 0
            unfinalized = stored & BlockSet.between(start)
            log = WatchLog(start, unfinalized.ranges, _hashes(reader, unfinalized))
        log.save(self.store)
        return log

    def _suspects(self, reader: StoreReader, blocks: BlockSet) -> list[Suspect]:
        """Each sender is scored as of each block that it sent in, however far behind the watch is."""
        self._warn_of_short_span(reader, blocks)
        with connect(reader, ["transactions"], blocks=blocks) as connection:
            query = "SELECT DISTINCT from_address, block_number FROM transactions ORDER BY 2, 1"
            sent = [
                each
                for each in connection.sql(query).fetchall()
                if self.watched is None or each[0] in self.watched
            ]
        suspected = suspected_at(self.store, self.model, sent)
        # Proof, or the user's label, leaves nothing to suspect.
        known = standings(self.store, list({address for address, _ in suspected}))
        return [
            Suspect(block, address, probability)
            for (address, block), probability in suspected.items()
            if address not in known or known[address].verdict == "linked"
        ]

    def _warn_of_short_span(self, reader: StoreReader, blocks: BlockSet) -> None:
        span, covered = self.provenance.span, reader.manifest.requested_blocks()
        for block in [] if self._has_warned else blocks:
            wanted = BlockSet.between(max(0, block - span + 1), block)
            if not self.provenance.accepts_span(seen := len(covered & wanted)):
                self._has_warned = True
                log.warning(
                    f"The model looks back {count(span, 'block')}, and up to block {block} the store has "
                    f"{seen:,} of those. Suspects are reported from where it has half. To fetch the rest: "
                    f"gtx fetch --blocks {(wanted - covered).as_option()}"
                )
                return


def _hashes(reader: StoreReader, blocks: BlockSet) -> dict[int, str | None]:
    with connect(reader, ["blocks"], blocks=blocks) as connection:
        return dict(connection.sql("SELECT block_number, block_hash FROM blocks").fetchall())


@contextmanager
def _only_watcher(store: Store) -> Iterator[None]:
    store.root.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(store.root / "watch.lock").acquire(blocking=False)
    except Timeout:
        raise StoreError(
            f"Another `gtx fetch --follow --score` is watching {store.root}. Stop it first."
        ) from None
    with lock:
        yield
