"""`gtx cascade list`, `use` and `compare`, and finding the model that a command is to use."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec
import polars as pl

from gtx.api.cascade.labelled import Labelled, NoLabelsError, TableLike, load_labelled
from gtx.cascade.calibration import check_precision
from gtx.cascade.evaluation.results import CASCADE, measure_answers
from gtx.cascade.model import Model, load_model
from gtx.cascade.provenance import Provenance
from gtx.cascade.registry import is_in_use, model_in_use, named_models, put_to_use
from gtx.etl.chains import chain_name
from gtx.etl.errors import InputError, StoreError, name_some
from gtx.etl.store import Store, StoreLike
from gtx.etl.wording import count

log = logging.getLogger(__name__)

ModelName = str | os.PathLike[str]  # the name of one of the store's models, or a file
ModelLike = Model | ModelName | None

_FIGURES = ("f1", "average_precision", "attackers", "found", "false_alarms", "false_alarms_among_bots")


def list_models(*, store: StoreLike = None) -> pl.DataFrame:
    """A row for each of the store's models, with its figures on the bots that its training held out."""
    root, rows = Store(store).root, []
    for name, path in named_models(root).items():
        model = load_model(path)
        snapshot = model.provenance.snapshot if model.provenance else None
        figures = _figures(model.held_out_answers())
        rows.append((name, is_in_use(root, path), *figures, model.method, len(model.features), snapshot))
    if not rows:
        log.info(f"{root} has no model. Run `gtx cascade train`.")
    elif len(rows) > 1:
        log.info("Each model has its own test accounts. `gtx cascade compare` tests them on the same ones.")
    return pl.DataFrame(rows, ["name", "in_use", *_FIGURES, "method", "features", "snapshot"], orient="row")


def use_model(name: str, *, store: StoreLike = None) -> Path:
    """Make one of the store's models the one that scores by default, and return its file."""
    root = Store(store).root
    path = _named(root, name, "")
    load_model(path)  # a damaged one must not displace a sound one
    put_to_use(root, path)
    return path


def compare_models(
    models: Sequence[ModelName] = (),
    *,
    labels: TableLike | None = None,
    snapshot: str | None = None,
    features: TableLike | None = None,
    store: StoreLike = None,
) -> pl.DataFrame:
    """Test some models, or all of the store's, on the labelled accounts that are new to them all."""
    store = Store(store)
    names = [models] if isinstance(models, str | os.PathLike) else models or list(named_models(store.root))
    opened = {str(name): open_model(store, name) for name in names or [find_model(store, None)]}
    try:
        labelled = load_labelled(store, labels, snapshot, features)
    except NoLabelsError:
        labelled = load_labelled(store, _shared_labels(list(opened.values())), snapshot, features)
    answers = {}
    for name, model in opened.items():
        try:
            answers[name] = _answers_on_unseen(model, labelled)
        except InputError as error:
            raise InputError(f"{name} cannot be compared here. {error}") from None
    tested = labelled.table.select("address", "label", "is_other_bot")
    for rows in answers.values():
        tested = tested.join(rows, on="address", how="semi")
    if tested["label"].n_unique() < 2:
        raise InputError(
            "The accounts that none of these models learned from do not include both attackers and normal "
            "ones. Compare them on a later snapshot, or on the one that they were all trained on."
        )
    log.info(
        f"Tested on {tested.height:,} of {count(labelled.table.height, 'labelled account')}, "
        f"with {count(int(tested['label'].sum()), 'attacker')}. An account counts only if every model "
        "can judge it without having learned from it or its bot."
    )
    figures = [
        (name, tested.height, *_figures(tested.join(rows, on="address"))) for name, rows in answers.items()
    ]
    return pl.DataFrame(figures, ["model", "accounts", *_FIGURES], orient="row")


def find_model(store: Store, model: ModelName | None) -> Path:
    """A file, else the store's model of that name. With neither given, the model in use."""
    if model is None:
        if not (in_use := model_in_use(store.root)):
            raise StoreError(f"{store.root} has no model. Run `gtx cascade train`, or give --model FILE.")
        return in_use
    path = Path(model).expanduser()
    return path if path.is_file() else _named(store.root, str(model), f"There is no model file at {path}. ")


def open_model(store: Store, model: ModelLike = None, precision: float | None = None) -> Model:
    """The given model or the one in use, with its threshold moved if a precision is asked for."""
    check_precision(precision)
    if not isinstance(model, Model):
        model = load_model(find_model(store, model))
    if provenance := model.provenance:
        if provenance.simulated:
            log.warning(
                "This model was trained on a simulated chain. Its scores say nothing of real accounts."
            )
        elif provenance.chain_id and store.manifest().chain_id not in (None, provenance.chain_id):
            log.warning(
                f"This model was trained on {chain_name(provenance.chain_id)}, and is untested on this chain."
            )
    if precision is None:
        return model
    model.classifier.calibration.require(precision)
    return msgspec.structs.replace(model, classifier=model.classifier.aiming_at(precision))


def provenance_of(model: Model) -> Provenance:
    if model.provenance is None:
        raise InputError(
            "The model was trained on a table, which does not say how its features are defined or over how "
            "many blocks, so gtx cannot build them. Score a table with the same columns by `gtx cascade "
            "score --features FILE`. For a model that scores addresses and snapshots, run `gtx features "
            "build` and `gtx cascade train --labels FILE`, without --features."
        )
    return model.provenance


def _named(root: Path, name: str, preface: str) -> Path:
    if (name := name.lower()) not in (named := named_models(root)):
        remedy = f"Choose one of: {name_some(list(named), 20)}." if named else "Run `gtx cascade train`."
        raise InputError(f"{preface}The store has no model named {name!r}. {remedy}")
    return named[name]


def _shared_labels(models: Sequence[Model]) -> pl.DataFrame:
    """Models keep labels but no bot_id, so one's labels could not tell which bots are new to another."""
    first, *others = (
        model.accounts.select("address", label="known_label").sort("address") for model in models
    )
    if not all(first.equals(other) for other in others):
        raise InputError(
            "The store has no labels, and these models were trained on different ones. "
            "Give --labels FILE with the address,label to test them on."
        )
    return first


def _answers_on_unseen(model: Model, labelled: Labelled) -> pl.DataFrame:
    """`address, probability, is_attacker`, each from a classifier that never saw the account or its bot."""
    if labelled.provenance:
        provenance_of(model).require_fit(labelled.provenance)
        provenance_of(model).warn_of_forks(labelled.provenance.fork_sides)
    was_seen = pl.col("address").is_in(model.accounts.filter("used_in_training")["address"].implode())
    answers = model.score(labelled.table.filter(~was_seen.any().over(pl.coalesce("bot_id", "address"))))
    if labelled.provenance and provenance_of(model).has_blocks_of(labelled.provenance):
        # Its own test has answers for accounts that the final classifier went on to learn from.
        held_out = model.held_out_answers().select(answers.columns)
        answers = pl.concat([held_out, answers]).unique("address", keep="first")
    return answers


def _figures(answers: pl.DataFrame) -> list[float | None]:
    metrics = measure_answers(answers, CASCADE)
    among_bots = metrics.false_alarms_among_bots if metrics.other_bots else None
    return [*(getattr(metrics, figure) for figure in _FIGURES[:-1]), among_bots]
