"""`gtx cascade train`."""

import os
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import msgspec
import polars as pl

from gtx.api.cascade.labelled import TableLike, check_seed, load_labelled
from gtx.api.saving import output_file, unless_read_only
from gtx.cascade.calibration import check_precision
from gtx.cascade.evaluation.results import CASCADE, FIRST_STAGE, StageResult, stage_result
from gtx.cascade.model import METHODS
from gtx.cascade.registry import (
    DEFAULT_NAME,
    is_in_use,
    model_in_use,
    model_path,
    named_model_path,
    named_models,
)
from gtx.etl.errors import InputError
from gtx.etl.store import Store, StoreLike


@dataclass(frozen=True)
class Trained:
    """The figures are from held-out bots: a fifth of them, or with several `folds` each fifth in turn."""

    model: Path
    is_in_use: bool
    method: str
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
    method: str = METHODS[0],
    precision: float | None = None,
    seed: int = 0,
    name: str | None = None,
    output: str | os.PathLike[str] | None = None,
    store: StoreLike = None,
) -> Trained:
    """Train on a snapshot or a table of `features`, and put the model to use.

    One that is given a `name` or an `output` file is put to use only if the store has none in use.
    """
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. Choose {' or '.join(METHODS)}.")
    check_precision(precision)
    check_seed(seed)
    store = Store(store)
    named = named_model_path(store.root, DEFAULT_NAME if name is None else name)
    file = None if output is None else output_file(output, "model.safetensors")
    labelled = load_labelled(store, labels, snapshot, features)
    accounts, provenance = labelled.accounts(), labelled.provenance

    from gtx.cascade.training.holdout import (
        train_model,  # after the checks, since torch takes seconds to import
    )

    model = train_model(
        labelled.table["address"], accounts, labelled.features, provenance, seed, precision, method=method
    )
    model = msgspec.structs.replace(
        model, accounts=pl.concat([model.accounts, labelled.unseen()], how="vertical_relaxed")
    )
    if file:
        model.save(file)
    # Training again under the name of the model in use replaces that model.
    replaces = name is not None and named_models(store.root).get(named.stem)
    to_use = (
        not (name or file)
        or not model_in_use(store.root)
        or bool(replaces and is_in_use(store.root, replaces))
    )
    with unless_read_only(store, "this model") if file else nullcontext():
        if name or to_use:
            model.save(named)
        if to_use:
            model.save(model_path(store.root))
    return Trained(
        model=file or (named if name else model_path(store.root)),
        is_in_use=is_in_use(store.root, file or named),
        method=method,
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
