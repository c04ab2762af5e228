"""`gtx label` against the same rule as a plain Python loop, and against the fetch that precedes it.

The replay node needs about 14 GB for 10,000 blocks. So the default run makes that store from ten copies of
the 1,000 that it fetched, and `--large` fetches them all.
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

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
        yield from _compare(small, labelled, fetch_seconds=_fetch(small, BLOCKS))

        parts = small.manifest().parts
        if not large:
            for shift in range(0, 10 * BLOCKS, BLOCKS):
                for part in parts:
                    _add_shifted(tenfold, small, part, part.blocks, shift)
        yield from _compare(tenfold, labelled, _fetch(tenfold, 10 * BLOCKS) if large else None, at_least=10)

        _add_shifted(labelled, small, parts[-1], BlockSet.of([BLOCKS]), shift=10 * BLOCKS)
        seconds = float(timed(sys.executable, "-c", _IN_PYTHON, labelled.root).stdout)
        yield Row("Label one more block, from Python", f"{seconds:.2f} s")


def _fetch(store: Store, blocks: int) -> float:
    with serve("replay_node.py", "blocks/ethereum", "--repeat", blocks) as url:
        return timed(GTX, "--store", store.root, "fetch", "--blocks", f"1:{blocks + 1}", "--rpc", url).seconds


def _compare(
    store: Store, labelled: Store, fetch_seconds: float | None, at_least: float | None = None
) -> Iterator[Row]:
    def fresh_copy() -> Path:
        shutil.rmtree(labelled.root, ignore_errors=True)
        return shutil.copytree(store.root, labelled.root)

    ours, loop = in_turn(
        {
            "gtx": lambda: timed(GTX, "--store", fresh_copy(), "label", "--json"),
            "loop": lambda: timed(sys.executable, Path(__file__).with_name("label_loop.py"), store.root),
        }
    ).values()
    if json.loads(ours.stdout)["sandwiches"] != json.loads(loop.stdout)["sandwiches"]:
        raise RuntimeError(f"The loop found {loop.stdout.strip()}, and gtx {ours.stdout.strip()}")

    case = f"Label {len(store.manifest().covered()):,} blocks"
    yield speedup(f"{case}, against a plain Python loop", ours.seconds, loop.seconds, at_least)
    if fetch_seconds:
        yield speedup(f"{case}, against fetching them", ours.seconds, fetch_seconds, at_least=5)
    yield Row(f"{case}, peak memory", f"{ours.peak_mb:.0f} MB")


def _add_shifted(target: Store, source: Store, part: Part, blocks: BlockSet, shift: int) -> None:
    """Store some blocks of a part again, under higher numbers."""
    tables = {}
    for name in ("transactions", "logs"):
        rows = source.load(part, name).filter(pc.field("block_number").isin(list(blocks)))
        tables[name] = rows.set_column(0, "block_number", pc.add(rows["block_number"], shift))
    staged = target.stage(part.kind, part.tag, BlockSet.of(number + shift for number in blocks), tables)
    with target.edit() as edit:
        edit.add_blocks(staged)
