"""A model as it is used: trained on one simulated period, it scores later ones, and real blocks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

import gtx
from benchmarks.cascade_inputs import PEOPLE, PERIOD, simulated_chain
from benchmarks.harness import SHARED, Row, serve
from gtx.cascade.model import Model

_REAL_BLOCKS = range(17_686_110, 17_686_133)

# Each gives `address, fact`. Accounts that have a fact in common are neighbours.
_FACTS = {
    "a shared contract": """
        SELECT from_address AS address, to_address AS fact FROM seen WHERE method_id IS NOT NULL
    """,
    "a shared funder": "SELECT to_address AS address, from_address AS fact FROM seen WHERE method_id IS NULL",
    "places in a block at most 2 apart": """
        SELECT from_address AS address, (block_number, transaction_index + step) AS fact
        FROM seen CROSS JOIN (VALUES (-1), (0), (1)) AS steps (step)
    """,
}


def over_periods(folder: Path, seed: int) -> Iterator[Row]:
    store, truth = simulated_chain(seed)
    snapshots = [
        gtx.build_features(as_of=PERIOD * n, lookback=f"{PERIOD}blocks", store=store).snapshot
        for n in (1, 2, 3)
    ]
    model = gtx.load_model(gtx.train(snapshot=snapshots[0].name, seed=seed, store=store).model)
    second, third = (
        model.score(each.read()).join(model.accounts, on="address", how="anti").join(truth, on="address")
        for each in snapshots[1:]
    )
    chain = f"Simulated chain {seed}"
    yield Row(f"{chain}: new senders of the next period", _errors(second))
    for name, query in _FACTS.items():
        fitted, tested = (
            _with_neighbours(store, model.accounts, rows, query, each.as_of_block)
            for rows, each in zip(
                (second, third.join(second, on="address", how="anti")), snapshots[1:], strict=True
            )
        )
        corrected = LogisticRegression(alpha=0.01, max_iter=1000).fit(*fitted).decision_function(tested[0])
        before, after = (average_precision_score(tested[1], each) for each in (tested[0][:, 0], corrected))
        case = f"{chain}: average precision on the third period's new senders, with {name}"
        yield Row(case, f"{after:.3f}; without {before:.3f} ({tested[1].sum()} attackers)")
    yield Row(f"{chain}: ranks of the real attackers", _rank_real_attackers(folder / "real blocks", model))


def _errors(rows: pl.DataFrame) -> str:
    groups = {
        "attackers found": pl.col("truth"),
        "false alarms among other bots": ~pl.col("truth") & ~pl.col("role").is_in(PEOPLE),
        "among people": pl.col("role").is_in(PEOPLE),
    }
    flagged = {name: rows.filter(group)["is_attacker"] for name, group in groups.items()}
    return "; ".join(f"{name} {each.sum():,} of {len(each):,}" for name, each in flagged.items())


def _with_neighbours(
    store: Path, known: pl.DataFrame, rows: pl.DataFrame, facts: str, as_of: int
) -> tuple[np.ndarray, np.ndarray]:
    """The model's logit beside the largest share of attackers among a fact's known holders; the truth."""
    with gtx.connect(store) as database:
        database.register("known", known.to_arrow())
        shares = database.sql(f"""
            WITH seen AS (FROM transactions WHERE block_number <= {as_of}),
            facts AS (SELECT DISTINCT address, fact FROM ({facts})),
            by_fact AS (
                SELECT fact, avg(known_label) AS share FROM facts JOIN known USING (address) GROUP BY fact
            )
            SELECT address, max(share) AS share FROM facts JOIN by_fact USING (fact) GROUP BY address
        """).pl()
    rows = rows.join(shares, on="address", how="left")
    logits = logit(rows["probability"].clip(1e-12, 1 - 1e-12).to_numpy())
    return np.column_stack([logits, rows["share"].fill_null(0)]), rows["truth"].to_numpy()


def _rank_real_attackers(store: Path, model: Model) -> str:
    with serve("replay_node.py", "blocks/ethereum") as url:
        gtx.fetch(blocks=f"{_REAL_BLOCKS.start}:{_REAL_BLOCKS.stop}", rpc=url, store=store)
    legs = "SELECT *, unnest(split(leg_indexes, ' '))::INT AS transaction_index FROM read_csv(?)"
    query = f"SELECT from_address FROM ({legs}) JOIN transactions USING (block_number, transaction_index)"
    attackers = gtx.query(query, [str(SHARED / "data/attacks.csv")], store=store).to_series().implode()
    scores = model.score(gtx.build_features(store=store).snapshot.read())
    ranks = scores.with_columns(rank=pl.col("probability").rank("max", descending=True))
    found = ranks.filter(pl.col("address").is_in(attackers))["rank"].sort()
    return f"{', '.join(map(str, found))} of {scores.height:,} senders"
