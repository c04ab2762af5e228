"""Train a model on labelled accounts, and test it on bots that it never saw."""

import numpy as np
import polars as pl

from gtx.etl.runtime.progress import progress

from ..accounts import Accounts
from ..classifier import Classifier
from ..model import METHODS, QUANTILES, Model
from ..provenance import Provenance
from .fitting import Fitted, fit_cascade

TEST_FOLDS = 5
BOTS_FOR_ONE_SPLIT = 150  # with fewer, a fifth of them is too small a test, so every fifth takes a turn


def train_model(
    addresses: pl.Series,
    accounts: Accounts,
    features: list[str],
    provenance: Provenance | None = None,
    seed: int = 0,
    precision: float | None = None,
    folds: np.ndarray | None = None,
    method: str = METHODS[0],
) -> Model:
    """`folds` replaces the random split into fifths, of which the first is the test set."""
    folds = accounts.assign_folds(TEST_FOLDS, seed) if folds is None else folds
    one_split = accounts.count_bots() >= BOTS_FOR_ONE_SPLIT
    used = folds != 0 if one_split else np.ones(len(accounts), bool)

    fit_method = fit_cascade
    if method == "paper":
        from .paper import fit_paper_cascade as fit_method

    with progress("Training", 1 if one_split else 1 + TEST_FOLDS, "fits") as advance:

        def fit(rows: np.ndarray) -> Fitted:
            fitted = fit_method(accounts[rows], seed)
            advance(1)
            return fitted._replace(classifier=fitted.classifier.aiming_at(precision))

        final = fit(used)
        final.classifier.calibration.require(precision)
        tested = [final] if one_split else [fit(folds != fold) for fold in range(TEST_FOLDS)]

    known = pl.DataFrame(
        {
            "address": addresses,
            "label": accounts.labels.astype(np.int8),
            "is_other_bot": accounts.is_other_bot,
            "bot": accounts.bots,
            "fold": folds,
        }
    )
    answers = [
        known.filter(fold=fold).hstack(_answers(fitted.classifier, accounts.features[folds == fold]))
        for fold, fitted in enumerate(tested)
    ]
    nodes, edges = _describe_graph(final, known.filter(used))
    return Model(
        final.classifier,
        features,
        provenance,
        accounts.labels_are_derived,
        seed,
        accounts=known.select("address", known_label="label", used_in_training=used),
        held_out=pl.concat(answers),
        nodes=nodes,
        edges=edges,
        typical=_typical_values(accounts[used], features),
        method=method,
    )


def _answers(classifier: Classifier, features: np.ndarray) -> pl.DataFrame:
    first_stage = classifier.first_stage()
    first = first_stage.probabilities(features)
    final = classifier.probabilities(features) if classifier.network else first
    return pl.DataFrame(
        {
            "first_stage_probability": first,
            "first_stage_is_attacker": first >= first_stage.threshold,
            "probability": final,
            "is_attacker": final >= classifier.threshold,
        }
    )


def _describe_graph(fitted: Fitted, trained: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    graph, edges = fitted.classifier.graph, fitted.edges
    nodes = trained[fitted.nodes].select(
        "address",
        "label",
        probability=graph.probabilities,
        x=graph.points[:, 0],
        y=graph.points[:, 1 % graph.points.shape[1]],
    )
    return nodes, pl.DataFrame({"source": edges.sources, "target": edges.targets})


def _typical_values(accounts: Accounts, features: list[str]) -> pl.DataFrame:
    by_label = []
    for label in (0, 1):
        quantiles = np.quantile(accounts.features[accounts.labels == label], list(QUANTILES.values()), axis=0)
        columns = dict(zip(QUANTILES, quantiles, strict=True))
        by_label.append(pl.DataFrame({"feature": features, "label": label, **columns}))
    return pl.concat(by_label)
