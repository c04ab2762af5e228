"""`gtx fetch` from a stand-in for the public archive, against cryo on the replay node and against the line.

ClickHouse writes the stand-in from 65 real blocks, cycled. They compress better than a real day's blocks.
"""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import gtx
from benchmarks.fetch import CRYO_SETTINGS, Tools
from benchmarks.harness import (
    CACHE,
    GTX,
    SHARED,
    Row,
    Timing,
    in_turn,
    peer_environment,
    serve,
    speedup,
    timed,
)

TWO_CHUNKS, DAY, TEN_DAYS = 1999, 7200, 72_000


def run(large: bool) -> Iterator[Row]:
    yield against_cryo()
    yield from on_a_line(200, DAY)
    yield from on_a_line(50, DAY)
    yield from whole_job()
    if large:
        with serve("replay_archive.py", _lengthened(TEN_DAYS)) as url:
            yield _memory(TEN_DAYS, _fetch(url, TEN_DAYS))


def against_cryo() -> Row:
    with (
        tempfile.TemporaryDirectory() as scratch,
        serve("replay_archive.py", stand_in(TWO_CHUNKS)) as archive,
        serve("replay_node.py", "blocks/ethereum", "--repeat", TWO_CHUNKS) as node,
    ):
        cryo = partial(Tools(Path(scratch)).cryo, node, range(1, TWO_CHUNKS + 1))
        tuned = min((partial(cryo, settings) for settings in CRYO_SETTINGS), key=lambda each: each().seconds)
        times = in_turn({"gtx": partial(_fetch, archive, TWO_CHUNKS), "cryo": tuned})
    return speedup(
        f"fetch {TWO_CHUNKS:,} blocks, against cryo tuned", times["gtx"].seconds, times["cryo"].seconds, 3
    )


def on_a_line(megabits: int, blocks: int) -> Iterator[Row]:
    with serve("replay_archive.py", stand_in(blocks), "--megabits", megabits, "--latency-ms", 50) as url:
        with tempfile.TemporaryDirectory() as store:
            plan = gtx.fetch(blocks=f"1:+{blocks}", archive_url=url, dry_run=True, store=store)
        timing = _fetch(url, blocks)
    size = plan.estimated_download_bytes  # exact, since it reads every footer of so few chunks
    share = size * 8 / (megabits * 1e6) / timing.seconds
    seconds = f"{timing.seconds:.1f} s, where a dry run said {plan.estimated_seconds:.0f} s"
    measured = f"{share:.0%} ({size / 1e6:.0f} MB in {seconds})"
    yield Row(f"share of {megabits} megabits used, {blocks:,} blocks", measured, "85%", share >= 0.85)
    yield _memory(blocks, timing)


def whole_job() -> Iterator[Row]:
    """The bare download is the bytes that a fetch needs, at the line's full speed."""
    with (
        serve("replay_archive.py", stand_in(DAY), "--megabits", 200, "--latency-ms", 50) as url,
        tempfile.TemporaryDirectory() as scratch,
    ):
        first_day = f"1:+{DAY}"
        size = gtx.fetch(
            blocks=first_day, archive_url=url, dry_run=True, store=scratch
        ).estimated_download_bytes
        command = (
            GTX,
            "--store",
            f"{scratch}/store",
            "run",
            "--archive-url",
            url,
            "-o",
            f"{scratch}/page.html",
        )
        first = timed(*command, "--blocks", first_day)
    download = size * 8 / 200e6
    measured = f"{first.seconds / download:.1f}× ({first.seconds:.1f} s against {download:.1f} s)"
    yield Row(
        "`gtx run` over the bare download at 200 megabits",
        measured,
        "at most 2×",
        first.seconds <= 2 * download,
    )


def stand_in(blocks: int) -> Path:
    """The folder of an archive with blocks 1 to `blocks`. It is made once."""
    if not (folder := CACHE / f"archive-{blocks}").exists():
        command = [peer_environment("chdb") / "python", "-B", SHARED / "tools/make_archive.py"]
        unfinished = folder.with_suffix(".unfinished")
        subprocess.run(
            [*command, SHARED / "data/blocks/ethereum", unfinished, "--repeat", str(blocks)], check=True
        )
        unfinished.rename(folder)
    return folder


def _lengthened(blocks: int) -> Path:
    """One chunk of the day under new numbers. `make_archive.py` would need tens of gigabytes for as many."""
    folder, day = CACHE / f"archive-{blocks}", stand_in(DAY)
    for model in day.rglob("1000.parquet"):
        rows = pq.read_table(model)
        column, numbers = rows.column_names.index("block_number"), rows["block_number"].cast(pa.int64())
        for chunk in range(0, blocks + 1, 1000):
            if not (path := (folder / model.relative_to(day)).with_stem(str(chunk))).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                renumbered = rows.set_column(column, "block_number", pc.add(numbers, chunk - 1000))
                pq.write_table(renumbered, path.with_suffix(".tmp"), compression="zstd")
                path.with_suffix(".tmp").rename(path)
    return folder


def _fetch(url: str, blocks: int) -> Timing:
    with tempfile.TemporaryDirectory() as store:
        return timed(GTX, "--store", store, "fetch", "--blocks", f"1:+{blocks}", "--archive-url", url)


def _memory(blocks: int, timing: Timing) -> Row:
    return Row(
        f"peak memory, {blocks:,} blocks", f"{timing.peak_mb:.0f} MB", "1,500 MB", timing.peak_mb <= 1500
    )
