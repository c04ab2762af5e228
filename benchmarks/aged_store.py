"""Commands on a store whose manifest lists 100,000 chunks of 100 blocks, 300,000 files in all.

The queried chunk is real. The others' files are links to those of one earlier block.
"""

import shutil
from collections.abc import Iterator

import msgspec

from benchmarks.harness import CACHE, GTX, Row, in_turn, serve, timed
from gtx.etl.store import Store
from gtx.etl.store.manifest import Run

CHUNKS = 100_000
REAL = "17686110:17686133"
LINKED = "4404763"
FILLER_START = 7_000_000


def run(large: bool) -> Iterator[Row]:
    with serve("replay_node.py", "blocks/ethereum") as url:
        store = _aged_store(url)
        gtx = (GTX, "--store", store.root)
        query = "SELECT count(*) FROM transactions WHERE block_number BETWEEN 17686110 AND 17686132"
        covered = f"{FILLER_START}:+{CHUNKS * 100},{REAL}"
        timings = in_turn(
            {
                "`gtx status`": lambda: timed(*gtx, "status"),
                "A rerun of `gtx fetch`": lambda: timed(*gtx, "fetch", "--blocks", covered, "--rpc", url),
                "`gtx sql` on one range": lambda: timed(*gtx, "sql", query),
            }
        )
    assert timings["`gtx sql` on one range"].stdout.split()[-1] == "4416"
    for case, timing in timings.items():
        yield Row(f"{case}, 100,000 chunks", f"{timing.seconds:.2f} s")


def _aged_store(url: str) -> Store:
    store = Store(CACHE / "aged-store")
    if len(store.manifest().parts) > CHUNKS:
        return store
    shutil.rmtree(store.root, ignore_errors=True)
    for blocks in (LINKED, REAL):
        timed(GTX, "--store", store.root, "fetch", "--blocks", blocks, "--rpc", url)
    with store.edit() as edit:
        real = edit.manifest.parts[0]
        # Recorded at the size of a mainnet chunk, which is past the size that gets merged.
        files = {table: msgspec.structs.replace(file, size=3 << 20) for table, file in real.files.items()}
        for first in range(FILLER_START, FILLER_START + CHUNKS * 100, 100):
            name, runs = (
                f"{first:09}_to_{first + 99:09}_{first:012x}",
                [Run(first, first + 99, "0" * 64, "0" * 64)],
            )
            part = msgspec.structs.replace(real, name=name, runs=runs, files=files)
            edit.manifest.parts.append(part)
            for table in files:
                (store.root / part.path(table)).symlink_to(store.root / real.path(table))
    return store
