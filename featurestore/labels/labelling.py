"""Run the sandwich rule over the blocks that it has not seen, and store its verdicts."""

from collections.abc import Iterator
from functools import partial

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError
from gtx.etl.runtime.progress import progress
from gtx.etl.runtime.tasks import open_runner
from gtx.etl.store import Store, StoreLike
from gtx.etl.store.manifest import Manifest, Part
from gtx.etl.store.merge import merge_small_parts
from gtx.sql import catalog

from ..db.workspace import write_parquet
from .views import VERDICTS, connect, rule_digest, rule_query, unlabelled

# A task's memory grows with its logs, and each task pays once for planning the query.
LOGS_PER_TASK = 8_000_000


def label_blocks(store: StoreLike = None, scheduler: str | None = None) -> BlockSet:
    """Label what is new, and return the blocks that this call labelled."""
    store, done = Store(store), BlockSet()
    # A second round picks up blocks that a reorganisation replaced during the first.
    wanted = unlabelled(manifest := store.manifest())
    while missing := unlabelled(manifest) & wanted:
        with (
            open_runner(store, scheduler) as runner,
            progress("Labelling", len(missing), "blocks") as advance,
        ):
            tasks = _stretches(manifest, missing, runner.workers)
            for part, seen_version in runner.map(partial(_judge, store), tasks):
                if _commit(store, part, seen_version):
                    done |= part.blocks
                    advance(len(part.blocks))
        merge_small_parts(store)
        manifest = store.manifest()
    return done


def _stretches(manifest: Manifest, blocks: BlockSet, workers: int) -> Iterator[BlockSet]:
    """Pieces of `blocks` that end where stored parts do, so that no file is read for two of them."""
    parts = manifest.parts_with("logs", blocks)
    limit = min(LOGS_PER_TASK, sum(part.files["logs"].rows for part in parts) / workers)
    ranges: list[tuple[int, int]] = []
    logs = 0
    for part in parts:
        ranges += part.blocks.ranges
        logs += part.files["logs"].rows
        if logs >= limit or part is parts[-1]:
            yield BlockSet(ranges) & blocks
            ranges, logs = [], 0


def _judge(store: Store, blocks: BlockSet) -> tuple[Part, int]:
    """Stage the verdicts on these blocks. The part comes with the version of the store behind it."""
    query = f"FROM ({rule_query()}) ORDER BY block_number, front_index, back_index, pool"
    with store.read() as reader, connect(reader, catalog.words(query), blocks=blocks) as connection:
        judged = unlabelled(reader.manifest, blocks)
        part = store.stage_with(VERDICTS, rule_digest(), judged, partial(write_parquet, connection, query))
        return part, reader.manifest.version


def _commit(store: Store, part: Part, seen_version: int) -> bool:
    """Keep a part, unless its blocks were replaced, or labelled by another process, while it was made."""
    if part.tag != rule_digest():
        raise InputError(
            "The cluster's workers have another labelling rule. Install this version of gtx on them."
        )
    with store.edit() as edit:
        manifest = edit.manifest
        replaced = any(stored.born > seen_version for stored in manifest.parts_with("logs", part.blocks))
        is_stale = replaced and manifest.blocks_dropped_at > seen_version
        if not part.blocks or is_stale or part.blocks - unlabelled(manifest):
            store.staged_path(part, VERDICTS).unlink()
            return False
        edit.remove(old for old in manifest.parts_with(VERDICTS) if old.tag != rule_digest())
        edit.add(part)
        return True
