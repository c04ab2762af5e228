"""`gtx features build`, and one account's features and rows, against plain DuckDB over the raw files."""

import os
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
from benchmarks.harness import CACHE, GTX, REPOSITORY, Row, Timing, in_turn, speedup, timed
from gtx.etl.store import Store
from gtx.featurestore.snapshots.records import find_snapshot, folder_of
from gtx.simulation import Scenario, simulate

SCENARIO = Scenario(accounts=1_000_000, logs=False)
BLOCKS = 53_600  # 10 million transactions
MEMORY_LIMIT_MB = 4000
SAMPLED_ACCOUNTS = 7


def run(large: bool) -> Iterator[Row]:
    store = simulated_store(BLOCKS)
    yield compare("First build, the index included", store, 1, keeps_index=False)
    yield compare("Another window", store, 2, window=3600)
    yield compare("Another as-of", store, 2, as_of=BLOCKS * 3 // 4)
    yield compare("The full set", store, 2, feature_set="full")
    yield after_more_blocks(store)
    yield from one_account(store)
    if large:
        yield at_ten_times_the_size(store)


def simulated_store(blocks: int) -> Store:
    store = Store(CACHE / "features" / f"{blocks}-blocks")
    if missing := blocks - len(store.manifest().covered()):
        simulate(store, missing, SCENARIO)
    return store


def compare(
    case: str,
    store: Store,
    at_least: float,
    *,
    feature_set: str = "paper",
    window: int = 600,
    as_of: int | None = None,
    keeps_index: bool = True,
) -> Row:
    """Time a build and the plain query in turn, and check that their rows are equal."""
    as_of = as_of or store.manifest().finalized
    options = ("--set", feature_set, "--window", f"{window}s", "--as-of", as_of)
    with tempfile.TemporaryDirectory() as scratch:
        output, script = Path(scratch) / "rows.parquet", REPOSITORY / "benchmarks/features_plain.py"
        plain = partial(timed, sys.executable, script, store.root, output, feature_set, window, as_of)
        times = in_turn({"gtx": partial(_build, store, *options, keeps_index=keeps_index), "plain": plain})
        expected = pl.read_parquet(output).fill_null(0).sort("address")
    assert_frame_equal(find_snapshot(store).read(), expected, check_dtypes=False, rel_tol=1e-9)
    case += f" ({times['gtx'].peak_mb:,.0f} MB against {times['plain'].peak_mb:,.0f} MB)"
    return speedup(case, times["gtx"].seconds, times["plain"].seconds, at_least)


def after_more_blocks(store: Store) -> Row:
    with tempfile.TemporaryDirectory(dir=store.root.parent) as scratch:
        grown = Store(shutil.copytree(store.root, Path(scratch) / "store", copy_function=os.link))
        simulate(grown, BLOCKS // 100, SCENARIO)
        return compare("1% more blocks, indexing them included", grown, 2)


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

    rows = f"FROM read_parquet('{store.root}/data/transactions/*')"
    rows += " WHERE unhex('{}') IN (from_address, to_address, contract_address)"
    plain = seconds(lambda address: theirs.execute(rows.format(address[2:])).fetchall())
    indexed = seconds(lambda address: ours.execute(f"FROM transactions_of('{address}')").fetchall())
    yield speedup("One account's rows from `transactions_of`", indexed, plain, 5)


def at_ten_times_the_size(small: Store) -> Row:
    large, options = (
        simulated_store(10 * BLOCKS),
        ("--set", "paper", "--memory-limit", f"{MEMORY_LIMIT_MB}MB"),
    )
    before, after = (_build(store, *options, keeps_index=False) for store in (small, large))
    ratio = after.seconds / before.seconds
    return Row(
        f"First build of {large.manifest().rows('transactions'):,} simulated transactions",
        f"{ratio:.1f}× the time of a tenth as many ({after.seconds:.3g} s), {after.peak_mb:,.0f} MB",
        f"at most 12×, within {MEMORY_LIMIT_MB:,} MB",
        ratio <= 12 and after.peak_mb <= MEMORY_LIMIT_MB,
    )


def _build(store: Store, *options: object, keeps_index: bool) -> Timing:
    """Leaves an index that it found as it was, so that every round does the same work."""
    index = store.root / "index"
    shutil.rmtree(folder_of(store), ignore_errors=True)
    if not keeps_index:
        shutil.rmtree(index, ignore_errors=True)
    found = set(index.glob("*"))
    timing = timed(GTX, "--store", store.root, "features", "build", *options)
    for segment in set(index.glob("*")) - found if found else ():
        shutil.rmtree(segment)
    return timing
