"""`gtx fetch --follow --score`: report sandwiches and suspects as their blocks arrive."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from filelock import FileLock, Timeout

from gtx.api.fetching import follow
from gtx.api.models import ModelLike, open_model, provenance_of
from gtx.api.watch_log import Event, Sandwich, Suspect, WatchLog
from gtx.cascade.model import Model
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import StoreError
from gtx.etl.ranges import BlocksLike
from gtx.etl.store import Store, StoreLike, StoreReader
from gtx.etl.wording import count
from gtx.featurestore.features.compute import Stretch, compute_stretches
from gtx.featurestore.labels.labelling import label_blocks
from gtx.featurestore.labels.views import labellable
from gtx.featurestore.views import connect

log = logging.getLogger(__name__)

_BLOCKS_PER_STEP = 50


def watch(
    *,
    blocks: BlocksLike | None = None,
    rpc: str | None = None,
    chain: str | int | None = None,
    rate: float | None = None,
    model: ModelLike = None,
    store: StoreLike = None,
) -> Iterator[Event]:
    """Follow the chain, and yield each new sandwich and suspect, and each that a reorganisation undoes.

    A restart goes on where the last watch ended. After a kill, the last few events may come again.
    """
    store = Store(store)
    loaded = open_model(store, model)
    with _only_watcher(store):
        watcher = Watcher(store, loaded)
        resume_at = watcher.log.newest_block
        if blocks is None and resume_at is not None:
            blocks = BlockSet.between(resume_at, resume_at)
        for _ in follow(blocks=blocks, rpc=rpc, chain=chain, rate=rate, store=store):
            yield from watcher.catch_up()


class Watcher:
    """Compares the store with what has been reported, whoever fetched the blocks and whenever."""

    def __init__(self, store: Store, model: Model) -> None:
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
                found: list[Sandwich | Suspect] = [
                    *self._sandwiches(reader, step),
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

    def _sandwiches(self, reader: StoreReader, blocks: BlockSet) -> list[Sandwich]:
        with connect(reader, ["sandwiches"], blocks=blocks) as connection:
            columns = ", ".join(Sandwich.__struct_fields__)
            rows = connection.sql(f"SELECT {columns} FROM sandwiches ORDER BY ALL").fetchall()
        return [
            msgspec.convert(dict(zip(Sandwich.__struct_fields__, row, strict=True)), Sandwich) for row in rows
        ]

    def _suspects(self, reader: StoreReader, blocks: BlockSet) -> list[Suspect]:
        """Each sender is scored as of each block that it sent in, however far behind the watch is."""
        covered, span = reader.manifest.covered(), self.provenance.span
        seen_from = {block: covered & BlockSet.between(block - span + 1, block) for block in blocks}
        scorable = BlockSet.of(
            block for block in blocks if self.provenance.accepts_span(len(seen_from[block]))
        )
        if not self._has_warned and not self.provenance.accepts_span(len(covered)):
            self._has_warned = True
            log.warning(
                f"The model looks back {count(span, 'block')}. Until half of those are stored, only "
                f"sandwiches are reported. To fetch them first, add --blocks -{span}:"
            )
        with connect(reader, ["transactions"], blocks=scorable) as connection:
            sent = connection.sql(
                "SELECT DISTINCT block_number, from_address FROM transactions ORDER BY ALL"
            ).fetchall()
        if not sent:
            return []
        stretches = [Stretch(address, seen_from[block]) for block, address in sent]
        scores = self.model.score(compute_stretches(self.store, self.provenance.definition, stretches))
        return [
            Suspect(block, address, probability)
            for (block, address), probability, is_attacker in zip(
                sent, scores["probability"], scores["is_attacker"], strict=True
            )
            if is_attacker
        ]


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
