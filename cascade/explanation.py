"""Why a model gave one account its probability."""

import numpy as np
import polars as pl

from .accounts import feature_matrix
from .model import Model

_ORDERS = 100


def feature_effects(model: Model, account: pl.DataFrame) -> pl.DataFrame:
    """`feature, value, typical_normal, typical_attacker, effect`, with the largest effect first.

    Effects are Shapley values. Starting from the median normal account, the features take this
    account's values one by one, in random orders; an effect is the mean change in probability that
    its feature brings. So the effects add up to the difference between the two accounts.
    """
    values = feature_matrix(account, model.features)[0]
    normal, attacker = (
        model.typical.filter(label=label)["median"].cast(pl.Float32).to_numpy() for label in (0, 1)
    )
    turns = np.random.default_rng(0).permuted(np.tile(np.arange(len(values)), (_ORDERS, 1)), axis=1)
    changed = turns[:, None, :] < np.arange(len(values) + 1)[:, None]  # (orders, steps, features)
    mixtures = np.where(changed, values, normal).reshape(-1, len(values))
    changes = np.diff(model.classifier.probabilities(mixtures).reshape(_ORDERS, -1))
    effects = pl.DataFrame(
        {
            "feature": model.features,
            "value": account[model.features].cast(pl.Float64).row(0),
            "typical_normal": normal,
            "typical_attacker": attacker,
            "effect": np.take_along_axis(changes, turns, axis=1).mean(axis=0),
        }
    )
    return effects.sort(pl.col("effect").abs(), descending=True, maintain_order=True)


def attended_neighbours(model: Model, account: pl.DataFrame) -> pl.DataFrame:
    """`address, label, first_stage_probability, distance, attention` of the training accounts linked to it.

    A distance of 1 is usual between training accounts. Attention is null where the network is not in use.
    """
    classifier = model.classifier
    seen = classifier.neighbourhood(feature_matrix(account, model.features))
    attention = classifier.network.attention(seen).mean(axis=1) if classifier.network else None
    usual_distance = np.sqrt(2 * classifier.graph.points.var(axis=0).sum()) or 1
    neighbours = model.nodes[seen.edges.sources].select(
        "address",
        "label",
        first_stage_probability="probability",
        distance=seen.edges.gaps[:, 0] * classifier.graph.radius / usual_distance,
        attention=pl.lit(attention, pl.Float64),
    )
    return neighbours.sort("attention", "distance", descending=[True, False])
