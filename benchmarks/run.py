"""`gtx run` after 1% more blocks, against the first run less its training, on a simulated day.

A run that finds its model in the store does all that the first one does, but for training. So that is timed.
"""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import gtx
from benchmarks.harness import CACHE, GTX, Row, Timing, in_turn, serve, speedup, timed
from gtx.etl.sources.archive.tables import BLOCKS, LOGS, TRANSACTIONS
from gtx.simulation import Scenario, simulate

DAY, MORE = 7200, 72
MEGABITS = 200


def run(large: bool) -> Iterator[Row]:
    line = ("--megabits", MEGABITS, "--latency-ms", 50)
    with (
        tempfile.TemporaryDirectory() as scratch,
        serve("replay_archive.py", simulated_archive(), *line) as url,
    ):
        trained, store = Path(scratch, "trained"), Path(scratch, "store")
        page = Path(scratch, "page.html")
        assert gtx.run(blocks=f"1:+{DAY}", archive_url=url, output=page, store=trained).trained

        def run_on(blocks: int, times_the_fetch: bool) -> Timing:
            if blocks == DAY:
                shutil.rmtree(store, ignore_errors=True)
                shutil.copytree(trained / "models", store / "models")
            to_fetch = ("--blocks", f"1:+{blocks}", "--archive-url", url)
            if not times_the_fetch:
                timed(GTX, "--store", store, "fetch", *to_fetch)
            timing = timed(GTX, "--store", store, "run", "-o", page, *(to_fetch if times_the_fetch else ()))
            assert "Scoring" in timing.stderr and "Training" not in timing.stderr, timing.stderr
            return timing

        for case, times_the_fetch, at_least in (
            (f"fetching at {MEGABITS} megabits", True, 10),
            ("with the fetch left out of both", False, None),
        ):
            times = in_turn(
                {blocks: partial(run_on, blocks, times_the_fetch) for blocks in (DAY, DAY + MORE)}
            )
            yield speedup(f"1% more blocks, {case}", times[DAY + MORE].seconds, times[DAY].seconds, at_least)


def simulated_archive() -> Path:
    """The folder of an archive with the simulated blocks. It is made once."""
    if not (folder := CACHE / "simulated-archive").exists():
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            simulate(store := Path(scratch, "store"), DAY + MORE, Scenario(accounts=1_000_000))
            write_archive(store, Path(scratch, "archive"))
            Path(scratch, "archive").rename(folder)
    return folder


def write_archive(store: Path, folder: Path) -> None:
    database = gtx.connect(store)
    for view, layout in {"blocks": BLOCKS, "transactions": TRANSACTIONS, "logs": LOGS}.items():
        held = database.sql(f"FROM {view}").columns
        columns = ", ".join(f"{ours} AS {name}" for ours, (name, _) in layout.columns.items() if ours in held)
        (chunks := folder / f"mainnet/databases/default/canonical_execution_{layout.name}/1000").mkdir(
            parents=True
        )
        for chunk in range(0, DAY + MORE + 1, 1000):
            rows = f"SELECT {columns} FROM {view} WHERE block_number BETWEEN {chunk} AND {chunk + 999}"
            database.execute(f"COPY ({rows}) TO '{chunks}/{chunk}.parquet' (COMPRESSION zstd)")
