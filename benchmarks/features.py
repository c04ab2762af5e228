"""`gtx features build` against plain polars, DuckDB and pandas, and one account's row against Feast."""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import polars as pl
from polars.testing import assert_frame_equal

import gtx
from benchmarks.harness import (
    CACHE,
    GTX,
    REPOSITORY,
    SHARED,
    Row,
    Timing,
    in_turn,
    peer_environment,
    serve,
    speedup,
    timed,
)
from gtx.etl.store import Store
from gtx.featurestore.snapshots.records import find_snapshot, folder_of
from gtx.simulation import Scenario, simulate

SCENARIO = Scenario(accounts=1_000_000, logs=False)
BLOCKS = 53_600  # 10 million transactions
MEMORY_LIMIT_MB = 4000


def run(large: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from _on_real_accounts(folder)
        yield from _on_simulated_chain(folder)
    if large:
        yield from _at_ten_times_the_size()


def simulated_store(blocks: int) -> Store:
    store = Store(CACHE / "features" / f"{blocks}-blocks")
    if missing := blocks - len(store.manifest().covered()):
        simulate(store, missing, SCENARIO)
    return store


def _on_real_accounts(folder: Path) -> Iterator[Row]:
    store, listed = Store(folder / "accounts"), SHARED / "data/accounts/labels.csv"
    with serve("replay_etherscan.py", "accounts/txlist.csv.gz") as url:
        options = ("--addresses", listed, "--etherscan-url", url, "--rate", 1000)
        timed(GTX, "--store", store.root, "fetch", *options, env={"ETHERSCAN_API_KEY": "any"})
    peers = partial(_peer, store.root / "data/histories", folder, listed=listed)
    times = in_turn(
        {"gtx": partial(_build, store), **{name: partial(peers, name) for name in _PEERS}}, rounds=5
    )
    yield from _against_peers("The 13 features, real accounts", store, folder, times)
    yield _one_row(store, folder)


def _on_simulated_chain(folder: Path) -> Iterator[Row]:
    store = simulated_store(BLOCKS)
    peers = partial(_peer, store.root / "data/transactions", folder)
    times = in_turn({"gtx": partial(_build, store), **{name: partial(peers, name) for name in _PEERS[:2]}})
    times["pandas"] = peers("pandas")  # once: it takes longer than all the rest
    whole = find_snapshot(store).read()
    size = f"{store.manifest().rows('transactions'):,} simulated transactions of {whole.height:,} senders"
    yield from _against_peers(f"The 13 features, {size}", store, folder, times)

    _build(store, "--as-of", round(BLOCKS / 1.01))
    increment = in_turn({"gtx": partial(_continue, store, whole)})["gtx"]
    yield speedup(
        "The 13 again after 1% more blocks, with equal rows", increment.seconds, times["gtx"].seconds, 5
    )

    full = _build(store, feature_set="full")
    yield Row(f"The full set, {size}", f"{full.seconds:.3g} s, {full.peak_mb:,.0f} MB")
    shutil.rmtree(folder_of(store))


def _at_ten_times_the_size() -> Iterator[Row]:
    small, large = simulated_store(BLOCKS), simulated_store(10 * BLOCKS)
    limited = {
        name: partial(_build, store, "--memory-limit", f"{MEMORY_LIMIT_MB}MB")
        for name, store in (("small", small), ("large", large))
    }
    before, after = in_turn({"small": limited["small"]})["small"], limited["large"]()
    ratio = after.seconds / before.seconds
    yield Row(
        f"The 13 features, {large.manifest().rows('transactions'):,} simulated transactions of "
        f"{find_snapshot(large).accounts:,} senders",
        f"{ratio:.1f}× the time of a tenth as many ({after.seconds:.3g} s), {after.peak_mb:,.0f} MB",
        f"at most 12×, within {MEMORY_LIMIT_MB:,} MB",
        ratio <= 12 and after.peak_mb <= MEMORY_LIMIT_MB,
    )
    shutil.rmtree(folder_of(large))


_PEERS = ("polars", "duckdb", "pandas")


def _build(store: Store, *options: object, feature_set: str = "paper") -> Timing:
    shutil.rmtree(folder_of(store), ignore_errors=True)
    return timed(GTX, "--store", store.root, "features", "build", "--set", feature_set, *options)


def _continue(store: Store, expected: pl.DataFrame) -> Timing:
    timing = timed(GTX, "--store", store.root, "features", "build", "--set", "paper")
    snapshot = find_snapshot(store)
    assert snapshot.read().equals(expected)
    gtx.remove_features(snapshot.name, store=store)
    return timing


def _peer(table: Path, folder: Path, name: str, listed: Path | None = None) -> Timing:
    script = REPOSITORY / "benchmarks/features_peers.py"
    return timed(
        sys.executable, script, name, table / "*", folder / f"{name}.parquet", *filter(None, [listed])
    )


def _against_peers(case: str, store: Store, folder: Path, times: dict[str, Timing]) -> Iterator[Row]:
    ours = find_snapshot(store).read()
    for name in _PEERS:
        theirs = pl.read_parquet(folder / f"{name}.parquet").select(ours.columns).sort("address")
        # A rolling deviation in floats is a little above 0 where it should be 0.
        assert_frame_equal(theirs, ours, check_dtypes=False, rel_tol=1e-6, abs_tol=0.5)
    faster, slower = sorted(_PEERS[:2], key=lambda name: times[name].seconds)
    for name, target in ((faster, 2), (slower, None), ("pandas", 20)):
        yield speedup(f"{case}, against {name}", times["gtx"].seconds, times[name].seconds, target)
    yield Row(
        f"{case}: peak memory", ", ".join(f"{name} {each.peak_mb:,.0f} MB" for name, each in times.items())
    )


def _one_row(store: Store, folder: Path) -> Row:
    lookup, seconds = gtx.open_features(store=store), []
    for address in lookup.snapshot.read()["address"]:
        started = time.perf_counter()
        lookup.row(address)
        seconds.append(time.perf_counter() - started)
    python = peer_environment("feast") / "python"
    feast = timed(python, REPOSITORY / "benchmarks/features_feast.py", lookup.snapshot.path, folder)
    case = "One real account's row, store open, against Feast's local online store"
    return speedup(case, median(seconds), float(feast.stdout.split()[-1]), 2)
