"""`gtx cascade train`."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

import msgspec
import polars as pl

from gtx.api.labelled import TableLike, check_seed, load_labelled
from gtx.api.saving import output_file, unless_read_only
from gtx.cascade.calibration import check_precision
from gtx.cascade.evaluation.results import CASCADE, FIRST_STAGE, StageResult, stage_result
from gtx.cascade.registry import model_path
from gtx.etl.store import Store, StoreLike


@dataclass(frozen=True)
class Trained:
    """The figures are from held-out bots: a fifth of them, or with several `folds` each fifth in turn."""

    model: Path
    snapshot: str | None
    features: int
    accounts: int
    attackers: int
    bots: int
    without_history: list[str]
    labels_are_derived: bool  # then the figures measure agreement with the sandwich rule
    simulated: bool
    folds: int
    held_out_accounts: int
    first_stage: StageResult
    cascade: StageResult
    uses_second_stage: bool
    threshold: float


def train(
    *,
    labels: TableLike | None = None,
    snapshot: str | None = None,
    features: TableLike | None = None,
    precision: float | None = None,
    seed: int = 0,
    output: str | os.PathLike[str] | None = None,
    store: StoreLike = None,
) -> Trained:
    """Train on a snapshot or a table of `features`. The model goes to the store, and to `output`."""
    check_precision(precision)
    check_seed(seed)
    store = Store(store)
    path = model_path(store.root) if output is None else output_file(output, "model.safetensors")
    labelled = load_labelled(store, labels, snapshot, features)
    accounts, provenance = labelled.accounts(), labelled.provenance

    from gtx.cascade.training.holdout import (
        train_model,  # after the checks, since torch takes seconds to import
    )

    model = train_model(labelled.table["address"], accounts, labelled.features, provenance, seed, precision)
    model = msgspec.structs.replace(
        model, accounts=pl.concat([model.accounts, labelled.unseen()], how="vertical_relaxed")
    )
    model.save(path)
    if output is not None:
        with unless_read_only(store, "this model"):
            model.save(model_path(store.root))
    return Trained(
        model=path,
        snapshot=provenance.snapshot if provenance else None,
        features=len(model.features),
        accounts=len(accounts),
        attackers=int(accounts.labels.sum()),
        bots=accounts.count_bots(),
        without_history=labelled.without_history["address"].to_list(),
        labels_are_derived=labelled.are_derived,
        simulated=labelled.simulated,
        folds=model.held_out["fold"].n_unique(),
        held_out_accounts=model.held_out.height,
        first_stage=stage_result(model.held_out, FIRST_STAGE),
        cascade=stage_result(model.held_out, CASCADE),
        uses_second_stage=model.classifier.network is not None,
        threshold=model.classifier.threshold,
    )
