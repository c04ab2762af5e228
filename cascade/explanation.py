"""Why a model gave one account its probability."""

import numpy as np
import polars as pl

from gtx.featurestore.features.definitions import Column

from .accounts import feature_matrix
from .model import Model

_ORDERS = 100
_MOST_REASONS = 3
_LEAST_WEIGHT = 0.1  # of a reason, as a share of the strongest one's


def reasons(model: Model, accounts: pl.DataFrame) -> pl.DataFrame:
    """Rows of `address` and features -> rows of `address, reasons`: up to three, the strongest first.

    They say what sets a suspect apart from a typical normal account, and any other from a typical attacker.
    """
    columns = {each.name: each for each in model.provenance.definition.columns} if model.provenance else {}
    normal, attacker = _typical_accounts(model)

    def in_words(feature: int, value: float) -> str:
        name = model.features[feature]
        column = columns.get(name, Column(name, "", ""))
        own, of_normal, of_attacker = (
            _spell(each, column.unit) for each in (value, normal[feature], attacker[feature])
        )
        typical = f"A typical normal account has {of_normal}, and a typical attacker {of_attacker}."
        return f"{column.description or name}: {own}. {typical}"

    features, sentences = feature_matrix(accounts, model.features), []
    suspected = model.classifier.probabilities(features) >= model.classifier.threshold
    pulls = _pulls(model, features, np.stack([attacker, normal])[suspected.astype(int)])
    for values, weights in zip(features, np.where(suspected[:, None], pulls, -pulls), strict=True):
        strongest = np.argsort(-weights, kind="stable")[:_MOST_REASONS]
        least = _LEAST_WEIGHT * max(weights.max(), 1e-6)
        sentences.append([in_words(each, values[each]) for each in strongest if weights[each] > least])
    return accounts.select("address", reasons=pl.Series(sentences, dtype=pl.List(pl.String)))


def feature_effects(model: Model, account: pl.DataFrame) -> pl.DataFrame:
    """`feature, value, typical_normal, typical_attacker, effect`, with the largest effect first.

    Effects are Shapley values. Starting from the median normal account, the features take this
    account's values one by one, in random orders; an effect is the mean change in probability that
    its feature brings. So the effects add up to the difference between the two accounts.
    """
    values = feature_matrix(account, model.features)[0]
    normal, attacker = _typical_accounts(model)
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
    """`address, label, first_stage_probability, distance, attention` of other training accounts linked to it.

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
    others = neighbours.filter(pl.col("address") != account["address"][0])
    return others.sort("attention", "distance", descending=[True, False])


def _typical_accounts(model: Model) -> np.ndarray:
    """The median normal account and the median attacker, (2, features)."""
    return np.array([model.typical.filter(label=label)["median"] for label in (0, 1)], np.float32)


def _pulls(model: Model, accounts: np.ndarray, others: np.ndarray) -> np.ndarray:
    """What each value adds to the logit when the other account gets it, plus when its own keeps it.

    All three arrays are (accounts, features).
    """
    size, own, other = len(model.features), accounts[:, None], others[:, None]
    swapped = np.eye(size + 1, size, dtype=bool)  # one feature in each row, and none in the last
    mixtures = np.stack([np.where(swapped, own, other), np.where(swapped, other, own)]).reshape(-1, size)
    # Many come again, wherever two accounts share a value.
    distinct, places = np.unique(mixtures.view(f"V{mixtures.strides[0]}"), return_inverse=True)
    logits = model.classifier.logits(distinct.view(mixtures.dtype).reshape(-1, size))
    given, lost = logits[places].reshape(2, -1, size + 1)
    return np.asarray((given - given[:, -1:] + lost[:, -1:] - lost)[:, :-1])


def _spell(value: float, unit: str) -> str:
    if unit == "share":
        return f"{100 * value:.3g}%"
    if unit == "log2 ratio" and abs(value) < 100:
        return f"a factor of {2 ** float(value):.3g}"
    number = f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"
    return f"{number} {unit}" if unit in ("gas", "ether", "seconds", "gas per ether") else number
