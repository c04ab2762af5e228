"""Check a store's files against its manifest, and drop what is damaged so that a fetch refills it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import pyarrow.parquet as pq

from ..blockset import BlockSet
from ..checksums import DamagedFile, forget_checks
from ..datasets import DATASETS, Type, check_blocks
from ..runtime.progress import progress
from ..runtime.runner import open_threads
from .coverage import HistoryRange, address_coverage
from .edit import Edit
from .folder import StoreFolder
from .histories import add_histories
from .manifest import BLOCKS, COVERAGE, HISTORIES, Manifest, Part, blocks_of
from .store import StoreReader

STRAY_FOLDER = "stray"

_THREADS = 4


@dataclass(frozen=True)
class Damage:
    path: str
    problem: str
    part: Part
    blocks: BlockSet | None = None  # if the file is intact, and only these blocks contradict themselves


def find_damage(reader: StoreReader) -> list[Damage]:
    """Every file is read again, also by its next reader if it is not in the manifest."""
    store, parts = reader.store, reader.manifest.parts
    forget_checks(store.root)
    damage, chain_id = list(_between_parts(reader.manifest)), reader.manifest.chain_id or 0
    with open_threads(_THREADS) as runner, progress("Checking", len(parts), "parts") as advance:
        for found in runner.map(partial(_within_part, store, chain_id), parts):
            damage += found
            advance(1)
    return sorted(damage, key=lambda each: each.path)


def find_strays(store: StoreFolder, manifest: Manifest) -> list[str]:
    """Parquet files that gtx ignores but a glob would read. A killed writer can leave some."""
    known = {part.path(table) for part in manifest.parts for table in part.files}
    known |= {path for retired in manifest.retired for path in retired.paths}
    present = (f"data/{path.parent.name}/{path.name}" for path in store.root.glob("data/*/*.parquet"))
    return sorted(path for path in present if path not in known)


def mend(edit: Edit, damage: list[Damage]) -> None:
    """Forget the damaged parts and whatever vouches for their rows, and set stray files aside."""
    for stray in find_strays(edit.store, edit.manifest):
        set_aside(edit.store, edit.store.root / stray)
    names = {each.part.name for each in damage if each.blocks is None}
    damaged = [part for part in edit.manifest.parts if part.name in names]
    edit.remove(damaged)
    edit.drop_blocks(lost_blocks(damage))
    if blocks := blocks_of(part for part in damaged if part.kind == HISTORIES):
        _uncover(edit, blocks)
    if any(part.kind in (BLOCKS, HISTORIES) for part in damaged):  # a snapshot may have read the damage
        edit.note_dropped_rows()


def lost_blocks(damage: list[Damage]) -> BlockSet:
    """The whole blocks that mending drops."""
    lost = (each.blocks or each.part.blocks for each in damage if each.part.kind == BLOCKS)
    return BlockSet(bounds for blocks in lost for bounds in blocks.ranges)


def set_aside(store: StoreFolder, path: Path) -> None:
    aside = store.root / STRAY_FOLDER / str(path.relative_to(store.root)).removeprefix("data/")
    aside.parent.mkdir(parents=True, exist_ok=True)
    path.replace(aside)


def _uncover(edit: Edit, lost: BlockSet) -> None:
    """Nothing tells whose rows a lost file held, so every history that reaches into it is cut off."""
    by_tag = {
        tag: address_coverage(edit, [tag]) for tag in {p.tag for p in edit.manifest.parts_with(COVERAGE)}
    }
    edit.remove(edit.manifest.parts_with(COVERAGE))
    for tag, covered in by_tag.items():
        records = []
        for address, coverage in covered.items():
            records.append(HistoryRange(address, coverage.stored - lost, complete=False))
            if coverage.complete and not coverage.complete & lost:
                records.append(HistoryRange(address, coverage.complete, complete=True))
        add_histories(edit, None, records, tag)


def _between_parts(manifest: Manifest) -> Iterator[Damage]:
    runs = [(run, part) for part in manifest.parts if part.kind == BLOCKS for run in part.runs]
    for (before, earlier), (after, later) in pairwise(sorted(runs, key=lambda each: each[0].first)):
        if after.first <= before.last:
            problem = f"block {after.first} is stored twice"
        elif after.first == before.last + 1 and _differ(after.parent_hash, before.last_hash):
            problem = _unlinked(after.first)
        else:
            continue
        yield from (Damage(part.path(min(part.files)), problem, part) for part in (earlier, later))


def _within_part(store: StoreFolder, chain_id: int, part: Part) -> list[Damage]:
    problems = {table: _file_problem(store, part, table) for table in part.files}
    if part.kind == BLOCKS and not any(problems.values()):
        problems["blocks"] = _chain_problem(store, part)
        if not problems["blocks"]:
            return _contradictions(store, chain_id, part)
    return [Damage(part.path(table), problem, part) for table, problem in problems.items() if problem]


def _contradictions(store: StoreFolder, chain_id: int, part: Part) -> list[Damage]:
    """By the rules for a block that is fetched. None reads calldata, which is most of a file."""
    tables = {}
    for table in part.files.keys() & DATASETS.keys():
        columns = [name for name, column in DATASETS[table].columns.items() if column.type != Type.BYTES]
        tables[table] = store.load(part, table, columns)
    by_contradiction = defaultdict(list)
    for number, contradiction in sorted(check_blocks(tables, chain_id)[1].items()):
        by_contradiction[contradiction].append(number)
    return [
        Damage(
            part.path("blocks"), f"block {BlockSet.of(numbers)}: {contradiction}", part, BlockSet.of(numbers)
        )
        for contradiction, numbers in by_contradiction.items()
    ]


def _file_problem(store: StoreFolder, part: Part, table: str) -> str | None:
    listed, path = part.files[table], store.root / part.path(table)
    if not path.exists():
        return "it is missing"
    if (size := path.stat().st_size) != listed.size:
        return f"it has {size:,} bytes, not {listed.size:,}"
    try:
        store.intact_paths([part], table)
    except DamagedFile:
        return "its content has changed"
    if (rows := pq.read_metadata(path).num_rows) != listed.rows:
        return f"it has {rows:,} rows, not {listed.rows:,}"
    return None


def _chain_problem(store: StoreFolder, part: Part) -> str | None:
    columns = ["block_number", "block_hash", "parent_hash"]
    numbers, hashes, parents = store.load(part, "blocks", columns).to_pydict().values()
    if len(numbers) != len(part.blocks) or BlockSet.of(numbers) != part.blocks:
        return f"it does not hold each of blocks {part.blocks} once"
    hash_of = dict(zip(numbers, hashes, strict=True))
    for number, parent in zip(numbers, parents, strict=True):
        if _differ(parent, hash_of.get(number - 1)):
            return _unlinked(number)
    return None


def _differ(one: object, other: object) -> bool:
    """Imported blocks can lack hashes."""
    return bool(one and other and one != other)


def _unlinked(child: int) -> str:
    return f"block {child} does not link to block {child - 1}"
