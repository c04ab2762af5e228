"""The activity index: each address's transactions side by side, in the store's `index/` folder.

It is derived from the store's parts, which never change. A segment counts only while the manifest lists all
the parts that it was made from, and a part in no segment is read directly. So a missing, damaged or outdated
index costs time, and never changes a result.
"""

import logging
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb
from filelock import FileLock

from gtx.etl.blockset import BlockSet
from gtx.etl.datasets import COLUMNS
from gtx.etl.runtime.progress import progress
from gtx.etl.runtime.tasks import open_runner
from gtx.etl.store import Store, StoreReader
from gtx.etl.store.manifest import Manifest, Part, blocks_of
from gtx.etl.store.merge import SMALL_BYTES
from gtx.sql.text import within

from ..db.scans import scan_parts
from . import segments
from .segments import Segment

log = logging.getLogger(__name__)

TABLES = ("transactions", "histories")
FEWEST_ROWS = 20_000  # fewer are quick to read directly
MOST_ROWS = 6_000_000  # a segment of this size is sorted in about 2 GB
_MOST_ROWS_IN_A_QUICK_UPDATE = 20_000_000


def indexed_activity(reader: StoreReader, blocks: BlockSet | None) -> str:
    """The rows of `activity.sql` in these blocks, with addresses as text."""
    manifest, folder = reader.manifest, _folder_of(reader.store)
    wanted = BlockSet.between() if blocks is None else blocks
    # As in the view `transactions`, a whole block's row wins over a history's.
    blocks_in = {"transactions": wanted, "histories": wanted - manifest.covered()}
    unread = {
        table: {part.name: part for part in manifest.parts_with(table, blocks_in[table])} for table in TABLES
    }
    scans = []
    for segment in _current_segments(manifest, folder):
        needed = unread[segment.table]
        if segment.parts & needed.keys() and (hold := segments.hold_segment(folder / segment.name)):
            weakref.finalize(reader, hold.close)
            held = blocks_of(_parts_of(segment, manifest))
            inside = blocks_in[segment.table] & BlockSet.between(held.first, held.last)
            condition = f" WHERE {within(inside)}" if held - inside else ""
            scans.append(segments.scan_segment(folder / segment.name) + condition)
            unread[segment.table] = {name: part for name, part in needed.items() if name not in segment.parts}
    for table, parts in unread.items():
        if parts or not scans:
            transactions = scan_parts(reader, list(parts.values()), table, COLUMNS[table], blocks_in[table])
            scans.append(segments.scan_unindexed(transactions))
    return "\nUNION ALL BY NAME ".join(scans)


def update_index(
    store: Store,
    memory_limit: int | None = None,
    scheduler: str | None = None,
    *,
    only_if_quick: bool = False,
) -> None:
    """Add the segments that the index lacks, and delete outdated ones, if the store can be written to.

    With `only_if_quick`, it neither waits for another process's update nor starts a long one.
    """
    manifest, folder = store.manifest(), _folder_of(store)
    current = _current_segments(manifest, folder)
    missing = _missing_segments(manifest, current)
    rows = sum(part.files[each.table].rows for each in missing for part in _parts_of(each, manifest))
    is_up_to_date = not rows and len(current) == len(list(folder.glob("*/")))
    if is_up_to_date or (only_if_quick and rows > _MOST_ROWS_IN_A_QUICK_UPDATE):
        return
    try:
        folder.mkdir(exist_ok=True)
        with FileLock(store.root / "index.lock", blocking=not only_if_quick), store.read() as reader:
            _delete_outdated(reader.manifest, folder)
            _write_missing(reader, memory_limit, scheduler)
            _delete_outdated(reader.manifest, folder)
    except (OSError, duckdb.IOException) as error:  # the lock's Timeout is an OSError too
        log.debug(f"The activity index is not up to date, so reading takes longer: {error}")


def _write_missing(reader: StoreReader, memory_limit: int | None, scheduler: str | None) -> None:
    manifest, folder = reader.manifest, _folder_of(reader.store)
    jobs = []
    for segment in _missing_segments(manifest, _current_segments(manifest, folder)):
        transactions = scan_parts(
            reader, _parts_of(segment, manifest), segment.table, COLUMNS[segment.table], None
        )
        jobs.append((folder / segment.name, segment, transactions, memory_limit))
    with (
        open_runner(reader.store.root, scheduler if jobs else None) as runner,
        progress("Indexing transactions", len(jobs), "segments") as advance,
    ):
        for _ in runner.map(_write, jobs):
            advance(1)


def _write(job: tuple[Path, Segment, str, int | None]) -> None:
    segments.write_segment(*job)


def _delete_outdated(manifest: Manifest, folder: Path) -> None:
    current = {segment.name for segment in _current_segments(manifest, folder)}
    for path in folder.iterdir():
        if path.is_dir() and path.name not in current:
            segments.delete_unless_held(path)


def _current_segments(manifest: Manifest, folder: Path) -> list[Segment]:
    """Intact segments that hold only current parts, and each part once. The larger one is preferred."""
    found = filter(None, map(segments.read_segment, sorted(folder.glob("*/"))))
    unclaimed, chosen = {part.name for part in manifest.parts}, []
    for segment in sorted(found, key=lambda each: len(each.parts), reverse=True):
        if segment.parts <= unclaimed:
            unclaimed -= segment.parts
            chosen.append(segment)
    return chosen


def _missing_segments(manifest: Manifest, current: Sequence[Segment]) -> Iterator[Segment]:
    """Segments for the parts that are in none."""
    segment_of = {part: segment.name for segment in current for part in segment.parts}
    for table in TABLES:
        # The store soon merges its small parts, which would outdate a large segment that held one.
        for is_small in (False, True):
            groups: dict[str | None, list[Part]] = defaultdict(list)
            for part in manifest.parts_with(table):
                if (part.size < SMALL_BYTES) == is_small:
                    groups[segment_of.get(part.name)].append(part)
            new = groups.pop(None, [])
            for parts in _regroup(table, new, list(groups.values())):
                yield Segment(segments.current_layout(), table, frozenset(part.name for part in parts))


def _regroup(table: str, new: list[Part], indexed: list[list[Part]]) -> list[list[Part]]:
    """New parts in groups of a segment's size. The last takes in smaller segments, so that they stay few."""

    def rows(parts: list[Part]) -> int:
        return sum(part.files[table].rows for part in parts)

    if rows(new) < FEWEST_ROWS:
        return []
    groups: list[list[Part]] = [[]]
    for part in new:
        if rows(groups[-1]) >= MOST_ROWS:
            groups.append([])
        groups[-1].append(part)
    for parts in sorted(indexed, key=rows):
        if rows(parts) <= rows(groups[-1]) < MOST_ROWS / 2:
            groups[-1] += parts
    return groups


def _parts_of(segment: Segment, manifest: Manifest) -> list[Part]:
    return [part for part in manifest.parts if part.name in segment.parts]


def _folder_of(store: Store) -> Path:
    return store.root / "index"
