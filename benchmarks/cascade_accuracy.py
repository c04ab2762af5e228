"""The cascade's held-out accuracy, on the real accounts and on a simulated chain."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import polars as pl

import gtx
from benchmarks.cascade_inputs import REAL_LABELS, plain_cascade
from benchmarks.harness import Row
from gtx.api.labelled import load_labelled
from gtx.cascade.evaluation.protocols import try_trees
from gtx.etl.store import Store
from gtx.featurestore.features.definitions import define
from gtx.simulation import Scenario, simulate

SPLITS = 10
DEMO_BLOCKS, DAY_BLOCKS = 1000, 7200
_ORDINARY = ("user", "router_user")
_PAIRED = """
    SELECT DISTINCT from_address AS address FROM transactions
    GROUP BY from_address, block_number HAVING count(*) > 1
"""


def on_real_accounts(store: Path, plain_f1: float, large: bool) -> Iterator[Row]:
    """The default run takes the plain cascade's one timed split; the large one gives it all ten."""
    ours, trees = _f1_over_seeds(store, "paper")
    plain = [plain_f1]
    if large:
        table = load_labelled(Store(store), REAL_LABELS, None, None).table.drop("bot_id", "source")
        plain += [json.loads(plain_cascade(table, seed).stdout)["cascade"]["f1"] for seed in range(1, SPLITS)]
    yield Row(
        f"Real accounts, the 13 features: macro F1 over {SPLITS} seeds",
        f"{ours:.3f}; boosted trees {trees:.3f}; plain cascade {mean(plain):.3f} (seeds: {len(plain)})",
        "0.80, and above both",
        ours >= 0.8 and ours > max(trees, mean(plain)),
    )
    if large:
        table = gtx.evaluate(labels=REAL_LABELS, store=store).summary()
        figures = "; ".join(
            f"{row['model']} {row['f1']:.3f} ± {row['f1_sd']:.3f}" for row in table.to_dicts()
        )
        yield Row("Real accounts, the 13 features: macro F1 of `gtx cascade evaluate`", figures)
    ours, trees = _f1_over_seeds(store, "full")
    case = f"Real accounts, `full`: macro F1 over {SPLITS} seeds"
    yield Row(case, f"{ours:.3f}; boosted trees {trees:.3f}", "no lower than the trees", ours >= trees)


def _f1_over_seeds(store: Path, features: str) -> tuple[float, float]:
    """The cascade's mean, and that of boosted trees on the same splits."""
    gtx.build_features(set=features, store=store)
    accounts = load_labelled(Store(store), REAL_LABELS, None, None).accounts()
    ours, trees = [], []
    for seed in range(SPLITS):
        trained = gtx.train(labels=REAL_LABELS, seed=seed, store=store)
        used = gtx.load_model(trained.model).accounts["used_in_training"].to_numpy()
        ours.append(trained.cascade.metrics.f1)
        trees.append(try_trees(accounts[used], accounts[~used], seed).f1)
    return mean(ours), mean(trees)


def on_simulated_chain(folder: Path, blocks: int, with_plain: bool) -> Iterator[Row]:
    """Two chains, each in five folds by bot. It learns the labeller's labels, and is judged by the truth."""
    chains = pl.concat(_judge_chain(folder / f"{blocks}-{seed}", blocks, seed) for seed in (0, 1))
    chain = f"Simulated chains of {blocks:,} blocks"
    several = chains.filter(pl.col("tx_count") >= 2)
    ours, rule = ((several[column] != several["truth"]).sum() for column in ("is_attacker", "is_paired"))
    case = f"{chain}, {several.height:,} accounts with two or more transactions: errors"
    yield Row(case, f"{ours:,}; the one-line rule {rule:,}", "half the rule's", ours <= rule / 2)
    if with_plain:
        plain = _errors_of_plain_cascade(several)
        yield Row(case, f"{ours:,}; the plain cascade about {plain:,.0f}", "half of those", ours <= plain / 2)

    hidden = chains.filter(exchange="hidden")
    found, bots = (
        hidden["is_attacker"].sum(),
        hidden.group_by("seed", "bot_id").agg(pl.col("is_attacker").any()),
    )
    yield Row(
        f"{chain}: attackers found that work only on the hidden exchange",
        f"{found / hidden.height:.0%} ({found} of {hidden.height} held out; {bots['is_attacker'].sum()} of "
        f"{bots.height} bots; {hidden['final'].sum()} by the final model, to which they were normal)",
        "90%",
        found >= 0.9 * hidden.height,
    )


def _judge_chain(store: Path, blocks: int, seed: int) -> pl.DataFrame:
    """A row for each sender. Doubtful ones have no label, so the final model has not seen them."""
    truth = simulate(store, blocks, Scenario(seed=seed)).rename({"is_attacker": "truth"})
    gtx.label(store=store)
    gtx.build_features(store=store)
    held_out = gtx.load_model(gtx.train(seed=seed, store=store).model).held_out
    final = gtx.score(store=store).select("address", final="is_attacker")
    with gtx.connect(store=store) as database:
        paired = database.sql(_PAIRED).pl()["address"].implode()
    rows = truth.join(gtx.export_features(store=store), on="address").join(final, on="address")
    return rows.join(held_out.select("address", "is_attacker"), on="address", how="left").with_columns(
        is_attacker=pl.coalesce("is_attacker", "final"), is_paired=pl.col("address").is_in(paired), seed=seed
    )


def _errors_of_plain_cascade(accounts: pl.DataFrame) -> float:
    """It cannot take this many accounts, so it is spared most ordinary users, and given the true labels."""
    errors = 0.0
    for (seed,), chain in accounts.sort("address").group_by("seed"):
        is_ordinary = pl.col("role").is_in(_ORDINARY)
        table = pl.concat([chain.filter(~is_ordinary), chain.filter(is_ordinary).sample(1000, seed=0)])
        table = table.select("address", *define("paper").names, label=pl.col("truth").cast(pl.Int8))
        errors += (1 - json.loads(plain_cascade(table, seed).stdout)["cascade"]["accuracy"]) * table.height
    return errors
