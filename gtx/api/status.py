"""`gtx status`: what a store holds, and what to run next."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from gtx.cascade.registry import model_in_use
from gtx.etl.blockset import BlockSet
from gtx.etl.chains import chain_name
from gtx.etl.disk import bytes_under
from gtx.etl.errors import GtxError
from gtx.etl.store import Store, StoreLike, StoreReader
from gtx.etl.store.coverage import Coverage
from gtx.etl.store.manifest import Manifest
from gtx.featurestore.labels.views import USER_LABELS, labellable, unlabelled
from gtx.featurestore.scores import scores_path
from gtx.featurestore.snapshots.records import Snapshot, folder_of, list_snapshots

_BLOCKS_FOR_ENOUGH_BOTS = 1000


@dataclass(frozen=True)
class Histories:
    whole: int = 0
    cut_off: int = 0
    transactions: int = 0
    last_block: int = -1  # that all the whole ones reach


@dataclass(frozen=True)
class Status:
    store: Path
    chain: str | None
    simulated: bool
    blocks: BlockSet
    finalized: int
    transactions: int  # in whole blocks
    logs: int
    histories: Histories
    labelled_blocks: int
    unlabelled_blocks: int
    user_labels: int
    snapshots: list[str]  # newest first
    model: Path | None
    scores: Path | None
    missing_files: list[str]  # deleted by another program; the counts above still include their rows
    bytes_on_disk: dict[str, int]
    next_steps: list[str]


def status(*, store: StoreLike = None) -> Status:
    """Read from the manifest, folder listings and a few small files, so it is quick in a large store."""
    store = Store(store)
    with store.read() as reader:
        manifest, missing = reader.manifest, reader.missing_files(reader.manifest.parts)
        has_lost_coverage = any(path.startswith("data/coverage/") for path in missing)
        histories = Histories() if has_lost_coverage else _histories(reader)
    snapshots, model = list_snapshots(store), model_in_use(store.root)
    missing += [str(each.path.relative_to(store.root)) for each in snapshots if not each.path.exists()]
    scores = path if (path := scores_path(store)).exists() else None
    blocks, with_logs, to_label = manifest.covered(), len(labellable(manifest)), len(unlabelled(manifest))
    return Status(
        store=store.root,
        chain=None if manifest.chain_id is None else chain_name(manifest.chain_id),
        simulated=manifest.simulated,
        blocks=blocks,
        finalized=manifest.finalized,
        transactions=manifest.rows("transactions"),
        logs=manifest.rows("logs"),
        histories=histories,
        labelled_blocks=with_logs - to_label,
        unlabelled_blocks=to_label,
        user_labels=manifest.rows(USER_LABELS),
        snapshots=[snapshot.name for snapshot in snapshots],
        model=model,
        scores=scores,
        missing_files=missing,
        bytes_on_disk={
            "data": sum(file.size for part in manifest.parts for file in part.files.values()),
            "snapshots": bytes_under(folder_of(store)),
            "models and scores": sum(bytes_under(path.parent) for path in (model, scores) if path),
        },
        next_steps=_steps_to_fill(manifest, missing, histories, to_label)
        or _steps_to_use(store, manifest, blocks, histories, snapshots, model, scores),
    )


def _histories(reader: StoreReader) -> Histories:
    coverage = Coverage(reader)
    asked_for = coverage.requested
    ends = [blocks.last for address in asked_for if (blocks := coverage.histories[address].complete)]
    return Histories(
        len(ends), len(asked_for) - len(ends), reader.manifest.rows("histories"), min(ends, default=-1)
    )


def _steps_to_fill(manifest: Manifest, missing: list[str], histories: Histories, to_label: int) -> list[str]:
    if missing:
        return ["gtx verify   # says how to get back what is missing"]
    if histories.cut_off:
        return ["gtx fetch --addresses FILE   # again, to finish the histories that are cut off"]
    if not manifest.parts_with("transactions") and not histories.whole:
        if manifest.simulated:
            return ["gtx demo   # again, to finish it"]
        return [
            "gtx fetch --addresses FILE           # accounts that you have labels for",
            "gtx fetch --blocks -7200: --rpc URL  # or a day of blocks, which label themselves",
        ]
    return ["gtx label"] if to_label else []


def _steps_to_use(
    store: Store,
    manifest: Manifest,
    blocks: BlockSet,
    histories: Histories,
    snapshots: list[Snapshot],
    model: Path | None,
    scores: Path | None,
) -> list[str]:
    newest_final = min(blocks.last, manifest.finalized) if blocks else histories.last_block
    is_current = snapshots and snapshots[0].data_version == manifest.data_version
    if not is_current or not any(snapshot.as_of_block >= newest_final for snapshot in snapshots):
        return ["gtx features build"]
    has_labels = manifest.parts_with("logs") or manifest.rows(USER_LABELS)
    train = ["gtx cascade train" if has_labels else "gtx cascade train --labels FILE"]
    if not model:
        more = ["gtx fetch --blocks -7200:   # first, unless these blocks hold enough bots to train on"]
        return train + more * (0 < len(blocks) < _BLOCKS_FOR_ENOUGH_BOTS and not manifest.simulated)
    if not scores or scores.stat().st_mtime < max(model.stat().st_mtime, snapshots[0].built_at.timestamp()):
        return ["gtx cascade score"] if _can_score(store, model, snapshots[0]) else train
    return ["gtx report", 'gtx sql "from scores limit 10"']


def _can_score(store: Store, model: Path, snapshot: Snapshot) -> bool:
    from gtx.api.labelled import describe_snapshot
    from gtx.cascade.model import load_model

    try:
        if provenance := load_model(model).provenance:
            provenance.require_fit(describe_snapshot(store, snapshot))
    except GtxError:
        return False
    return provenance is not None
