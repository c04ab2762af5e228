"""The cascade's held-out accuracy beside its baselines, on data that its settings were not chosen on."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import polars as pl

import gtx
from benchmarks.cascade_inputs import REAL_LABELS, other_tables, simulated_table
from benchmarks.harness import Row
from gtx.cascade.evaluation.results import CASCADE, FOREST, SVM, TREES, WITHOUT_EDGES

_FIGURES = {"f1": "macro F1", "average_precision": "average precision"}
_TOLERANCE = 0.005


def against_baselines(real_store: Path, repeats: int) -> Iterator[Row]:
    leads: dict[str, list[float]] = {figure: [] for figure in _FIGURES}
    for name, table in tables(real_store).items():
        with tempfile.TemporaryDirectory() as store:
            summary = gtx.evaluate(features=table, repeats=repeats, store=store).summary()
        size = f"{table.height:,} rows, {table['label'].sum()} positive"
        for figure, words in _FIGURES.items():
            of = dict(summary.select("model", figure).rows())
            leads[figure].append(lead := of[CASCADE] - max(of[SVM], of[FOREST], of[TREES]))
            measured = "; ".join(
                f"{each} {of[each]:.3f}" for each in (CASCADE, WITHOUT_EDGES, SVM, FOREST, TREES)
            )
            yield Row(
                f"{name} ({size}): {words}", measured, f"within {_TOLERANCE} of the best", lead >= -_TOLERANCE
            )
    for figure, words in _FIGURES.items():
        lead = mean(leads[figure])
        yield Row(f"Mean lead over each table's best baseline: {words}", f"{lead:+.3f}", "above 0", lead > 0)


def tables(real_store: Path) -> dict[str, pl.DataFrame]:
    labels = pl.read_csv(REAL_LABELS, schema_overrides={"address": pl.String})
    found = {}
    for features in ("paper", "full"):
        gtx.build_features(set=features, store=real_store)
        found[f"Fraud accounts, `{features}`"] = gtx.export_features(store=real_store).join(
            labels, on="address"
        )
        found[f"Simulated bots, `{features}`"] = simulated_table(features)
    return found | other_tables()
