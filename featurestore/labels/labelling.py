"""Run the rule over the blocks that it has not seen, and store what it finds."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import accumulate

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError
from gtx.etl.runtime.processes import usable_cores
from gtx.etl.runtime.progress import progress
from gtx.etl.runtime.runner import open_threads
from gtx.etl.runtime.tasks import open_runner
from gtx.etl.store import Store, StoreLike, StoreReader
from gtx.etl.store.manifest import Manifest, Part, blocks_of
from gtx.etl.store.merge import merge_small_parts

from ..db import connection
from .findings import FINDINGS, LAST_STEPS, TABLES, rule_digest, steps
from .losses import losses
from .views import SUPPLIED, number, unlabelled

# A task's memory grows with its logs, and each task pays once for planning the steps.
LOGS_PER_TASK = 1_500_000
# Most steps have too few rows for DuckDB to share among cores, so tasks run side by side.
MOST_TASKS_AT_ONCE = 4
_FEWEST_LOGS_TO_SPLIT = 100_000
# These steps only select from others, which is quicker than storing them.
_KEPT_AS_VIEWS = {"transfer_logs", "pool_states", "entries"}


def label_blocks(
    store: StoreLike = None, scheduler: str | None = None, blocks: BlockSet | None = None
) -> BlockSet:
    """Label what is new, or only what is new among `blocks`. Return the blocks that this call labelled."""
    store, done = Store(store), BlockSet()
    wanted = unlabelled(manifest := store.manifest(), blocks)
    run = manifest.version
    # A second round picks up blocks that a reorganisation replaced during the first.
    while missing := unlabelled(manifest, wanted):
        threads = min(usable_cores(), MOST_TASKS_AT_ONCE)
        with (
            open_runner(store.root, scheduler) if scheduler else open_threads(threads) as runner,
            progress("Labelling", len(missing), "blocks") as advance,
        ):
            for part, seen in runner.map(
                partial(_find, store, run), _tasks(manifest, missing, runner.workers)
            ):
                if _commit(store, part, seen):
                    done |= part.blocks
                    advance(len(part.blocks))
        merge_small_parts(store)
        manifest = store.manifest()
    return done


def _tasks(manifest: Manifest, blocks: BlockSet, workers: int) -> list[BlockSet]:
    """Pieces of `blocks` that end where stored parts do, so that no file is read for two of them."""
    parts = manifest.parts_with("logs", blocks)
    logs = [part.files["logs"].rows for part in parts]
    rounds = math.ceil(sum(logs) / (LOGS_PER_TASK * workers)) or 1
    share = max(sum(logs) / (rounds * workers), min(_FEWEST_LOGS_TO_SPLIT, LOGS_PER_TASK))
    # A part goes to the task whose share holds its middle, so that the tasks end at about the same time.
    tasks = defaultdict(list)
    for part, size, end in zip(parts, logs, accumulate(logs), strict=True):
        tasks[(end - size / 2) // share].append(part)
    return [blocks_of(task) & blocks for task in tasks.values()]


def _find(store: Store, run: int, blocks: BlockSet) -> tuple[Part, int]:
    """Stage the findings in these blocks. The part comes with the version of the store behind it."""
    with store.read() as reader, connection.open_on(reader, _statements(reader, blocks, run)) as database:
        # They go back as JSON, since Arrow imports pandas to read Python's values.
        database.execute(
            "CREATE TEMP TABLE losses AS SELECT unnest(from_json(?, ?), recursive := true)",
            [
                json.dumps([*losses(database.sql("FROM pool_events").fetchall())], default=_as_blob_text),
                json.dumps([TABLES["losses"]]),
            ],
        )
        tables = {}
        for name, columns in TABLES.items():
            typed = ", ".join(f"{column}::{kind} AS {column}" for column, kind in columns.items())
            tables[name] = database.sql(f"SELECT {typed} FROM {name} ORDER BY #1, #2").to_arrow_table()
        part = store.stage(
            FINDINGS, rule_digest(reader.manifest), unlabelled(reader.manifest, blocks), tables
        )
        return part, reader.manifest.version


def _as_blob_text(value: bytes) -> str:
    return "\\x" + value.hex(" ").replace(" ", "\\x")


def _statements(reader: StoreReader, blocks: BlockSet, run: int) -> Iterator[str]:
    """Each step becomes a table, and runs once, since most are read several times and in full."""
    tables = {"swap_events", *(step.name for step in steps() if not step.is_macro)} - _KEPT_AS_VIEWS
    yield f"SET threads = {math.ceil(usable_cores() / MOST_TASKS_AT_ONCE)}"
    replace = {"labelling_run": number("labelling_run", run)}
    blocks = unlabelled(reader.manifest, blocks)
    for step in connection.definitions(reader, LAST_STEPS, blocks=blocks, supplied=SUPPLIED, replace=replace):
        yield (
            f"CREATE TEMP TABLE {step.name} AS {step.body.replace('NOT MATERIALIZED', '')}"
            if step.name in tables
            else connection.statement(step)
        )


def _commit(store: Store, part: Part, seen_version: int) -> bool:
    """Keep a part, unless its blocks were replaced, or labelled by another process, while it was made."""
    with store.edit() as edit:
        manifest = edit.manifest
        replaced = any(stored.born > seen_version for stored in manifest.parts_with("logs", part.blocks))
        is_stale = replaced and manifest.blocks_dropped_at > seen_version
        if not part.blocks or is_stale or part.blocks - unlabelled(manifest):
            for table in part.files:
                store.staged_path(part, table).unlink()
            return False
        if part.tag != rule_digest(manifest):
            raise InputError(
                "The rule changed while these blocks were labelled. Run `gtx label` again and, on a cluster, "
                "install this version of gtx on its workers."
            )
        edit.remove(old for old in manifest.parts if old.kind == FINDINGS and old.tag != part.tag)
        edit.add(part)
        return True
