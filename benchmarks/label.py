"""`gtx label` against the fetch that precedes it.

The replay node needs about 1.4 GB for each 1,000 blocks. So the default run fetches up to 3,000, and labels
10,000 in a store made of ten copies of the first 1,000. `--large` fetches all 10,000.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.harness import GTX, Row, Timing, in_turn, serve, speedup, timed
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
    most = (10 if large else 3) * BLOCKS
    with tempfile.TemporaryDirectory() as folder:
        small, big, tenfold, labelled = (
            Store(Path(folder, name)) for name in ("small", "big", "tenfold", "labelled")
        )
        with serve("replay_node.py", "blocks/ethereum", "--repeat", most) as url:
            yield from _against_fetching(small, labelled, url, BLOCKS)
            yield from _against_fetching(big, labelled, url, most, at_least=5)

        parts = small.manifest().parts
        if not large:
            for shift in range(0, 10 * BLOCKS, BLOCKS):
                for part in parts:
                    _add_shifted(tenfold, small, part, part.blocks, shift)
            yield _time_and_memory(
                10 * BLOCKS, in_turn({"label": partial(_label, tenfold, labelled)})["label"]
            )

        _add_shifted(labelled, small, parts[-1], BlockSet.of([BLOCKS]), shift=10 * BLOCKS)
        seconds = float(timed(sys.executable, "-c", _IN_PYTHON, labelled.root).stdout)
        yield Row("Label one more block, from Python", f"{seconds:.2f} s")


def _against_fetching(
    store: Store, labelled: Store, url: str, blocks: int, at_least: float | None = None
) -> Iterator[Row]:
    fetching, labelling = in_turn(
        {"fetch": partial(_fetch, store, url, blocks), "label": partial(_label, store, labelled)}
    ).values()
    yield _time_and_memory(blocks, labelling)
    yield speedup(
        f"Label {blocks:,} blocks, against fetching them", labelling.seconds, fetching.seconds, at_least
    )


def _fetch(store: Store, url: str, blocks: int) -> Timing:
    shutil.rmtree(store.root, ignore_errors=True)
    return timed(GTX, "--store", store.root, "fetch", "--blocks", f"1:{blocks + 1}", "--rpc", url)


def _label(store: Store, copy: Store) -> Timing:
    shutil.rmtree(copy.root, ignore_errors=True)
    return timed(GTX, "--store", shutil.copytree(store.root, copy.root), "label", "--json")


def _time_and_memory(blocks: int, timing: Timing) -> Row:
    return Row(f"Label {blocks:,} blocks", f"{timing.seconds:.2f} s, {timing.peak_mb:.0f} MB")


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
