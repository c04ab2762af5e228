"""`gtx features build`, and one account's features, against plain DuckDB over the raw files."""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import duckdb
import polars as pl
from polars.testing import assert_frame_equal

import gtx
from benchmarks.features_plain import plain_query
from benchmarks.harness import GTX, REPOSITORY, Row, Timing, in_turn, speedup, timed
from benchmarks.stores import BLOCKS_OF_TEN_MILLION as BLOCKS
from benchmarks.stores import simulated_copy
from gtx.etl.store import Store
from gtx.featurestore.snapshots.records import find_snapshot, folder_of
from gtx.simulation import simulate

MEMORY_LIMIT_MB = 4000
SAMPLED_ACCOUNTS = 7


def run(large: bool) -> Iterator[Row]:
    with simulated_copy(BLOCKS) as root:
        gtx.verify(store=(store := Store(root)))  # or the first build would check the copied files
        yield compare("First build, the index included", store, 1, keeps_index=False)
        yield compare("Another window", store, 2, window=3600)
        yield compare("Another as-of", store, 2, as_of=BLOCKS * 3 // 4)
        yield compare("The full set", store, 2, feature_set="full")
        if large:
            yield at_ten_times_the_size(store)
        yield from one_account(store)
        simulate(store, BLOCKS // 100)
        yield compare("1% more blocks, from the snapshot before them", store, 2, keeps_snapshots=True)


def compare(
    case: str,
    store: Store,
    at_least: float,
    *,
    feature_set: str = "paper",
    window: int = 600,
    as_of: int | None = None,
    keeps_index: bool = True,
    keeps_snapshots: bool = False,
) -> Row:
    """Time a build and the plain query in turn, and check that their rows are equal."""
    as_of = as_of or store.manifest().finalized
    options = ("--set", feature_set, "--window", f"{window}s", "--as-of", as_of)
    with tempfile.TemporaryDirectory() as scratch:
        output, script = Path(scratch) / "rows.parquet", REPOSITORY / "benchmarks/features_plain.py"
        plain = partial(timed, sys.executable, script, store.root, output, feature_set, window, as_of)
        earlier = shutil.copytree(folder_of(store), Path(scratch, "earlier")) if keeps_snapshots else None
        build = partial(_build, store, *options, keeps_index=keeps_index, snapshots=earlier)
        times = in_turn({"gtx": build, "plain": plain})
        expected = pl.read_parquet(output).fill_null(0).sort("address")
    assert_frame_equal(find_snapshot(store).read(), expected, check_dtypes=False, rel_tol=1e-9)
    case += f" ({times['gtx'].peak_mb:,.0f} MB against {times['plain'].peak_mb:,.0f} MB)"
    return speedup(case, times["gtx"].seconds, times["plain"].seconds, at_least)


def one_account(store: Store) -> Iterator[Row]:
    """On open connections, as the median over a sample of the senders."""
    addresses = gtx.build_features(set="paper", store=store).snapshot.read()["address"]
    sample = addresses.sample(SAMPLED_ACCOUNTS, seed=0)
    ours, theirs = gtx.connect(store), duckdb.connect()

    def seconds(ask: Callable[[str], object]) -> float:
        ask(addresses[0])  # so that neither side is timed while it starts up
        taken = []
        for address in sample:
            started = time.perf_counter()
            ask(address)
            taken.append(time.perf_counter() - started)
        return median(taken)

    plain = seconds(lambda address: theirs.execute(plain_query(store.root, address=address)).fetchall())
    live = seconds(
        lambda address: ours.execute(f"FROM paper_features WHERE address = '{address}'").fetchall()
    )
    yield speedup("One account from `paper_features`", live, plain, 20)
    yield speedup(
        "One account from `show_features`", seconds(partial(gtx.show_features, store=store)), plain, 20
    )


def at_ten_times_the_size(small: Store) -> Row:
    options = ("--set", "paper", "--memory-limit", f"{MEMORY_LIMIT_MB}MB")
    with simulated_copy(10 * BLOCKS) as root:
        gtx.verify(store=(large := Store(root)))
        before, after = (_build(store, *options, keeps_index=False) for store in (small, large))
    ratio = after.seconds / before.seconds
    return Row(
        "First build of 100 million simulated transactions",
        f"{ratio:.1f}× the time of a tenth as many ({after.seconds:.3g} s), {after.peak_mb:,.0f} MB",
        f"at most 12×, within {MEMORY_LIMIT_MB:,} MB",
        ratio <= 12 and after.peak_mb <= MEMORY_LIMIT_MB,
    )


def _build(store: Store, *options: object, keeps_index: bool, snapshots: Path | None = None) -> Timing:
    """Leaves an index that it found as it was, so that every round does the same work."""
    index = store.root / "index"
    shutil.rmtree(folder_of(store), ignore_errors=True)
    if snapshots:
        shutil.copytree(snapshots, folder_of(store))
    if not keeps_index:
        shutil.rmtree(index, ignore_errors=True)
    found = set(index.glob("*"))
    timing = timed(GTX, "--store", store.root, "features", "build", *options)
    for segment in set(index.glob("*")) - found if found else ():
        shutil.rmtree(segment)
    return timing
