"""Run the sandwich rule over the blocks that it has not seen, and store its verdicts."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError
from gtx.etl.manifest import Manifest, Part
from gtx.etl.merge import merge_small_parts
from gtx.etl.progress import progress
from gtx.etl.store import Store, StoreLike
from gtx.etl.tasks import open_runner
from gtx.featurestore.connection import connect
from gtx.featurestore.label_views import VERDICTS, rule_digest, rule_query, unlabelled
from gtx.sql import catalog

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
    query = rule_query()
    with store.read() as reading, connect(reading, catalog.words(query), blocks=blocks) as connection:
        # Planning the query and importing Arrow take one core each, and half of a short run's time.
        with ThreadPoolExecutor(1) as importer:
            importer.submit(import_module, "pyarrow.parquet")
            connection.execute(f"CREATE TABLE found AS {query}").fetchall()
        rows = connection.sql(
            "FROM found ORDER BY block_number, front_index, back_index, pool"
        ).to_arrow_table()
        judged = unlabelled(reading.manifest, blocks)
        return store.stage(VERDICTS, rule_digest(), judged, {VERDICTS: rows}), reading.manifest.version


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
