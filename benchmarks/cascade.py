"""The cascade's speed against `plain_cascade.py --log`, and its accuracy against the baselines."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

import gtx
from benchmarks.cascade_accuracy import against_baselines
from benchmarks.cascade_inputs import (
    IMPORT_GEOMETRIC,
    REAL_LABELS,
    million_senders,
    plain_cascade,
    real_accounts,
)
from benchmarks.cascade_periods import over_periods
from benchmarks.harness import GTX, Row, Timing, in_turn, speedup, timed
from gtx.etl.store import Store
from gtx.featurestore.scores import scores_path

TRAINED_ACCOUNTS = 500_000


def run(large: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        real = Path(shutil.copytree(real_accounts(), folder / "real"))
        gtx.build_features(set="paper", store=real)
        labels = pl.read_csv(REAL_LABELS, schema_overrides={"address": pl.String})
        table = gtx.export_features(store=real).join(labels, on="address")
        plain = plain_cascade(table)

        yield from _at_the_papers_size(real, table, plain)
        yield from _at_mainnet_size(folder, plain.seconds)
        yield from against_baselines(real, repeats=10 if large else 5)
        for seed in range(3 if large else 1):
            yield from over_periods(folder, seed)


def _cascade(store: Path, *arguments: object) -> Timing:
    return timed(GTX, "--store", store, "cascade", *arguments)


def _at_the_papers_size(store: Path, table: pl.DataFrame, plain: Timing) -> Iterator[Row]:
    times = in_turn(
        {
            "train": lambda: _cascade(store, "train", "--labels", REAL_LABELS, "--json"),
            "equal": lambda: plain_cascade(table, equal_budget=True),
            "score": lambda: _cascade(store, "score", "--addresses", table["address"][0]),
            "import": lambda: timed(sys.executable, "-c", IMPORT_GEOMETRIC),
        }
    )
    case = "Train on 2,049 real accounts, whole process, against the plain cascade"
    yield speedup(case, times["train"].seconds, plain.seconds, 8)
    yield speedup(f"{case} at an equal budget of search", times["train"].seconds, times["equal"].seconds)
    yield _share(
        "Score one stored account, whole process, against importing torch-geometric",
        times["score"].seconds,
        times["import"].seconds,
        1.25,
    )


def _at_mainnet_size(folder: Path, plain_seconds: float) -> Iterator[Row]:
    store, truth = million_senders()
    whole = gtx.build_features(store=store).snapshot
    for attackers in (400, 40):
        chosen = truth.filter("is_attacker").sort("bot_id", "address").head(attackers)
        normal = truth.filter(~pl.col("is_attacker")).sample(TRAINED_ACCOUNTS - chosen.height, seed=0)
        labelled = pl.concat([chosen, normal]).select("address", "bot_id", label="is_attacker")
        labelled.write_csv(labels := folder / "labels.csv")
        model = folder / f"{attackers}.safetensors"
        trained = _cascade(store, "train", "--labels", labels, "--output", model)
        case = f"Train on {labelled.height:,} simulated accounts with {chosen.height} attackers"
        yield _share(f"{case}, against the plain cascade on 2,049", trained.seconds, plain_seconds, 1)
        yield _memory(case, trained, 4)

    def score(snapshot: str) -> Timing:
        scores_path(Store(store)).unlink(missing_ok=True)  # or the earlier scores would be kept
        options = ("--model", folder / "400.safetensors", "--output", folder / "scores.csv")
        return _cascade(store, "score", "--snapshot", snapshot, *options)

    quarter = gtx.build_features(addresses=truth["address"].gather_every(4), store=store).snapshot
    of_whole, of_quarter = score(whole.name), score(quarter.name)
    case = f"Score {whole.accounts:,} simulated accounts"
    yield _share(f"{case}, against the plain cascade on 2,049", of_whole.seconds, plain_seconds, 0.25)
    yield _memory(case, of_whole, 2)
    yield _share(f"{case}, against a quarter of them", of_whole.seconds, of_quarter.seconds, 4.4)


def _share(case: str, ours: float, theirs: float, at_most: float) -> Row:
    measured = f"{ours / theirs:.2f} of the time ({ours:.3g} s against {theirs:.3g} s)"
    return Row(case, measured, f"at most {at_most:g}", ours / theirs <= at_most)


def _memory(case: str, timing: Timing, gigabytes: int) -> Row:
    peak = timing.peak_mb / 1000
    return Row(f"{case}, peak memory", f"{peak:.2f} GB", f"under {gigabytes} GB", peak < gigabytes)
