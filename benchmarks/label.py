"""`gtx label` against the same rule as a plain Python loop, and against the fetch that precedes it."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import GTX, Row, Timing, in_turn, serve, speedup, timed

SMALL, LARGE = 1000, 10_000
# Times the function alone, in a process that has already imported what it needs.
_IN_PYTHON = """
import sys, time, pyarrow.parquet
from gtx.featurestore.labelling import label_blocks
started = time.perf_counter()
label_blocks(sys.argv[1])
print(time.perf_counter() - started)
"""


def run(large: bool) -> Iterator[Row]:
    # One server holds the larger chain, whose first blocks are those of the smaller.
    with serve("replay_node.py", "blocks/ethereum", "--repeat", LARGE + 1) as url:
        for blocks in (SMALL, LARGE):
            with tempfile.TemporaryDirectory() as folder:
                yield from _compare(Path(folder), url, blocks)


def _compare(folder: Path, url: str, blocks: int) -> Iterator[Row]:
    fetched, copy = folder / "fetched", folder / "copy"
    fetch = timed(GTX, "--store", fetched, "fetch", "--blocks", f"1:{blocks + 1}", "--rpc", url)

    def label() -> Timing:
        return timed(GTX, "--store", _copy(fetched, copy), "label", "--json")

    times = in_turn(
        {
            "gtx": label,
            "loop": lambda: timed(sys.executable, Path(__file__).with_name("label_loop.py"), fetched),
        }
    )
    ours, loop = times["gtx"], times["loop"]
    if json.loads(ours.stdout)["sandwiches"] != json.loads(loop.stdout)["sandwiches"]:
        raise RuntimeError(f"The loop found {loop.stdout.strip()}, and gtx {ours.stdout.strip()}")

    case = f"Label {blocks:,} blocks"
    target = 10 if blocks == LARGE else None
    yield speedup(f"{case}, against a plain Python loop", ours.seconds, loop.seconds, target)
    yield speedup(f"{case}, against fetching them", ours.seconds, fetch.seconds, 5)
    yield Row(f"{case}, peak memory", f"{ours.peak_mb:.0f} MB")

    timed(GTX, "--store", copy, "fetch", "--blocks", blocks + 1, "--rpc", url)
    one_more = float(timed(sys.executable, "-c", _IN_PYTHON, copy).stdout)
    yield Row(f"Label one block after {blocks:,}, from Python", f"{one_more:.2f} s")


def _copy(store: Path, copy: Path) -> Path:
    shutil.rmtree(copy, ignore_errors=True)
    return Path(shutil.copytree(store, copy))
