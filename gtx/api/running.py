"""`gtx run`: the whole job, from an empty store to the report."""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gtx.api.features import build_features
from gtx.api.fetching import FetchedBlocks, FetchPlan, fetch
from gtx.api.labelling import LabelSummary, label
from gtx.api.reporting import DEFAULT_PATH, write_report
from gtx.api.saving import output_file
from gtx.cascade.accounts import TooFewBotsError
from gtx.cascade.limits import FEWEST_BOTS
from gtx.cascade.registry import is_in_use, model_in_use, named_model_path
from gtx.etl.errors import InputError
from gtx.etl.store import Store, StoreLike
from gtx.featurestore.labels.views import USER_LABELS, labellable
from gtx.featurestore.scores import scores_behind, scores_path
from gtx.featurestore.snapshots.records import Snapshot, find_snapshot

if TYPE_CHECKING:
    from gtx.api.cascade.training import Trained
    from gtx.etl.sources.history_fetch import FetchedHistories

log = logging.getLogger(__name__)

MODEL_NAME = "run"
_RETRAIN_AFTER = 0.1  # of the model's span, in new blocks
_WHAT_TO_FETCH = ("addresses", "blocks", "last", "from_", "to")


@dataclass(frozen=True)
class Run:
    fetched: FetchedBlocks | FetchedHistories | None
    labels: LabelSummary | None  # None without whole blocks
    snapshot: str | None
    trained: Trained | None  # None if this run trained no model
    not_scored: str | None  # why there are no current scores
    report: Path


def run(
    *, output: str | os.PathLike[str] | None = None, store: StoreLike = None, **fetch_options: Any
) -> Run | FetchPlan:
    """Fetch, label, build features, train, score and write the report to `output`. Only what is new is done.

    It takes the options of `fetch`. Without any that say what to fetch, it works on what is stored.
    """
    store = Store(store)
    page = output_file(output or DEFAULT_PATH, DEFAULT_PATH)
    fetched = None
    if any(fetch_options.get(name) is not None for name in _WHAT_TO_FETCH) or fetch_options.get("dry_run"):
        if isinstance(result := fetch(store=store, **fetch_options), FetchPlan):
            return result
        fetched = result
    elif not store.manifest().parts:
        raise InputError(f"{store.root} is empty. Say what to fetch, such as the last day: gtx run --last 1d")
    return replace(
        analyse(store, page, **{name: fetch_options.get(name) for name in ("addresses", "rpc", "scheduler")}),
        fetched=fetched,
    )


def analyse(
    store: Store, page: Path, addresses: Any = None, rpc: str | None = None, scheduler: str | None = None
) -> Run:
    """All that follows the fetch."""
    labels = None
    if labellable(store.manifest()):
        log.info("Finding attacks.")
        labels = label(rpc=rpc, scheduler=scheduler, store=store)
    snapshot = trained = not_scored = None
    # Without a model, the report still shows all that is proven.
    try:
        log.info("Building features.")
        build_features(scheduler=scheduler, store=store)
        snapshot = find_snapshot(store)
        if _needs_training(store, snapshot):
            trained = _train(store, None if labels else addresses)
        _score(store, scheduler)
    except TooFewBotsError as error:
        cause = f"There are too few bots to train on: {error.bots}, where {FEWEST_BOTS} are needed."
        not_scored = f"{cause} Run it on more blocks, as with --last 1d." if labels else str(error)
    except InputError as error:
        not_scored = str(error)
    log.info("Writing the report.")
    report = write_report(page, store=store).path
    return Run(None, labels, snapshot.name if snapshot else None, trained, not_scored, report)


def _needs_training(store: Store, snapshot: Snapshot) -> bool:
    """A model that the user trained or chose is never replaced."""
    if not (in_use := model_in_use(store.root)):
        return True
    if not (own := named_model_path(store.root, MODEL_NAME)).exists() or not is_in_use(store.root, own):
        return False
    from gtx.cascade.model import load_model

    seen = load_model(in_use).provenance
    if seen is None or seen.as_of_block is None:
        return True
    change = max(abs(snapshot.blocks.last - seen.as_of_block), abs(len(snapshot.blocks) - seen.span))
    return change > _RETRAIN_AFTER * seen.span


def _train(store: Store, addresses: Any) -> Trained:
    """A file of addresses may hold their labels too."""
    from gtx.api.cascade.training import train

    log.info("Training a model.")
    is_file = isinstance(addresses, str | os.PathLike) and os.path.isfile(addresses)  # noqa: PTH113
    has_labels = store.manifest().parts_with(USER_LABELS)
    return train(labels=addresses if is_file and not has_labels else None, name=MODEL_NAME, store=store)


def _score(store: Store, scheduler: str | None) -> None:
    if not scores_path(store).exists() or scores_behind(store):
        from gtx.api.cascade.scoring import score

        score(scheduler=scheduler, store=store)
