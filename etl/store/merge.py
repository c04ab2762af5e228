"""Merge small files, so that slow fetches and `--follow` do not pile them up."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from .manifest import Manifest, Part
from .store import Store

SMALL_BYTES = 4 << 20
MERGED_BYTES = 32 << 20
# A merge holds its rows in memory, so a row counts for at least this, however well it compresses.
LEAST_ROW_BYTES = 32
FEWEST_TO_MERGE = 8
MOST_TO_MERGE = 512
# Other writers wait for a merge, so one call does a bounded amount of it.
MERGES_PER_CALL = 4


def merge_small_parts(store: Store) -> None:
    if next(_groups(store.manifest()), None):
        with store.edit() as edit:
            for group in list(islice(_groups(edit.manifest), MERGES_PER_CALL)):
                edit.rewrite(group)


def _groups(manifest: Manifest) -> Iterator[list[Part]]:
    """Small parts with the same kind, tag and tables, and no large one between them in block order."""
    open_groups: dict[tuple[str, ...], list[Part]] = defaultdict(list)
    for part in manifest.parts:
        family = (part.kind, part.tag, *sorted(part.files))
        group, is_small = open_groups[family], _weight(part) < SMALL_BYTES
        if is_small:
            group.append(part)
        if not is_small or len(group) == MOST_TO_MERGE or sum(map(_weight, group)) >= MERGED_BYTES:
            if len(group) >= FEWEST_TO_MERGE:
                yield group
            del open_groups[family]
    yield from (group for group in open_groups.values() if len(group) >= FEWEST_TO_MERGE)


def _weight(part: Part) -> int:
    return sum(max(file.size, file.rows * LEAST_ROW_BYTES) for file in part.files.values())
