"""`gtx label` against the fetch that precedes it.

The replay node needs about 14 GB for 10,000 blocks. So the default run makes that store from ten copies of
the 1,000 that it fetched, and `--large` fetches them all.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.harness import GTX, Row, in_turn, serve, speedup, timed
from gtx.etl.blockset import BlockSet
from gtx.etl.store import Store
from gtx.etl.store.manifest import Part

BLOCKS = 1000
# As under `--follow`: the function alone, in a process that has made its imports.
_IN_PYTHON = """
import sys, time, pyarrow.parquet
from gtx.featurestore.labels.labelling import label_blocks
started = time.perf_counter()
assert len(label_blocks(sys.argv[1])) == 1
print(time.perf_counter() - started)
"""


def run(large: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        small, tenfold, labelled = (Store(Path(folder, name)) for name in ("small", "tenfold", "labelled"))
        yield from _measure(small, labelled, _fetch(small, BLOCKS))

        parts = small.manifest().parts
        if large:
            yield from _measure(tenfold, labelled, _fetch(tenfold, 10 * BLOCKS), at_least=5)
        else:
            for shift in range(0, 10 * BLOCKS, BLOCKS):
                for part in parts:
                    _add_shifted(tenfold, small, part, part.blocks, shift)
            yield from _measure(tenfold, labelled, None)

        _add_shifted(labelled, small, parts[-1], BlockSet.of([BLOCKS]), shift=10 * BLOCKS)
        seconds = float(timed(sys.executable, "-c", _IN_PYTHON, labelled.root).stdout)
        yield Row("Label one more block, from Python", f"{seconds:.2f} s")


def _fetch(store: Store, blocks: int) -> float:
    with serve("replay_node.py", "blocks/ethereum", "--repeat", blocks) as url:
        return timed(GTX, "--store", store.root, "fetch", "--blocks", f"1:{blocks + 1}", "--rpc", url).seconds


def _measure(
    store: Store, labelled: Store, fetch_seconds: float | None, at_least: float | None = None
) -> Iterator[Row]:
    def fresh_copy() -> Path:
        shutil.rmtree(labelled.root, ignore_errors=True)
        return shutil.copytree(store.root, labelled.root)

    [ours] = in_turn({"gtx": lambda: timed(GTX, "--store", fresh_copy(), "label", "--json")}).values()
    case = f"Label {len(store.manifest().covered()):,} blocks"
    yield Row(case, f"{ours.seconds:.2f} s, {ours.peak_mb:.0f} MB")
    if fetch_seconds:
        yield speedup(f"{case}, against fetching them", ours.seconds, fetch_seconds, at_least)


def _add_shifted(target: Store, source: Store, part: Part, blocks: BlockSet, shift: int) -> None:
    """Store some blocks of a part again, under higher numbers."""
    tables = {}
    for name in ("blocks", "transactions", "logs"):
        rows = source.load(part, name).filter(pc.field("block_number").isin(list(blocks)))
        tables[name] = rows.set_column(0, "block_number", pc.add(rows["block_number"], shift))
    parents = tables["blocks"].column_names.index("parent_hash")  # The copies do not link to each other.
    tables["blocks"] = tables["blocks"].set_column(parents, "parent_hash", pa.nulls(len(blocks), pa.binary()))
    staged = target.stage(part.kind, part.tag, BlockSet.of(number + shift for number in blocks), tables)
    with target.edit() as edit:
        edit.claim_chain(1)
        edit.add_blocks(staged)
