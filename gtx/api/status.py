"""`gtx status`: what a store holds, and what to run next."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from gtx.api.next_steps import can_score, steps_to_a_model
from gtx.cascade.registry import evaluation_path, model_in_use, name_in_use
from gtx.etl.blockset import BlockSet
from gtx.etl.chains import chain_name
from gtx.etl.checksums import DamagedFile
from gtx.etl.datasets import DATASETS
from gtx.etl.disk import bytes_under
from gtx.etl.store import Store, StoreLike, StoreReader
from gtx.etl.store.coverage import Coverage
from gtx.featurestore.labels.views import USER_LABELS, labellable, unlabelled
from gtx.featurestore.lineage import behind
from gtx.featurestore.scores import scores_behind, scores_path
from gtx.featurestore.snapshots.records import Snapshot, folder_of, list_snapshots

_VERIFY = "gtx verify   # says how to get back what is missing or damaged"


@dataclass(frozen=True)
class Histories:
    whole: int = 0
    cut_off: int = 0
    transactions: int = 0
    last_block: int = -1  # that all the complete ones reach


@dataclass(frozen=True)
class Status:
    store: Path
    chain: str | None
    simulated: bool
    blocks: BlockSet
    looked_up_blocks: int  # stored only to answer a question, and not among `blocks`
    finalized: int
    transactions: int  # in whole blocks
    logs: int
    rows: dict[str, int]  # of each stored table
    histories: Histories
    labelled_blocks: int
    unlabelled_blocks: int
    user_labels: int
    snapshots: list[str]  # newest first
    model: Path | None
    model_name: str | None
    scores: Path | None
    behind: dict[str, list[str]]  # for each result that is out of date, what has changed since
    missing_files: list[str]  # deleted by another program; the counts above still include their rows
    bytes_on_disk: dict[str, int]
    next_steps: list[str] = field(default_factory=list)


def status(*, store: StoreLike = None) -> Status:
    """Read from the manifest, folder listings and a few small files, so it is quick in a large store."""
    with Store(store).read() as reader:
        snapshots = list_snapshots(reader.store)
        found = _describe(reader, snapshots)
        try:
            found = replace(found, histories=_histories(reader))
            steps = _steps_to_fill(found) or _steps_to_use(reader, found, snapshots)
        except DamagedFile:
            steps = [_VERIFY]
    return replace(found, next_steps=steps)


def _describe(reader: StoreReader, snapshots: list[Snapshot]) -> Status:
    store, manifest = reader.store, reader.manifest
    missing = reader.missing_files(manifest.parts)
    missing += [str(each.path.relative_to(store.root)) for each in snapshots if not each.path.exists()]
    model, scores = model_in_use(store.root), path if (path := scores_path(store)).exists() else None
    blocks, to_label = manifest.covered(), len(unlabelled(manifest))
    looked_up = blocks & BlockSet(manifest.looked_up)
    rows = dict.fromkeys(DATASETS, 0)
    for part in manifest.parts:
        for table, file in part.files.items():
            rows[table] = rows.get(table, 0) + file.rows
    is_stale = snapshots and snapshots[0].data_version != manifest.data_version
    changes = {
        "snapshot": ["The stored blocks or histories have changed."] if is_stale else [],
        "scores": scores_behind(store),
        "evaluation": behind(store, evaluation_path(store.root)),
    }
    return Status(
        store=store.root,
        chain=None if manifest.chain_id is None else chain_name(manifest.chain_id),
        simulated=manifest.simulated,
        blocks=blocks - looked_up,
        looked_up_blocks=len(looked_up),
        finalized=manifest.finalized,
        transactions=rows["transactions"],
        logs=rows["logs"],
        rows={table: rows[table] for table in DATASETS},
        histories=Histories(),
        labelled_blocks=len(labellable(manifest)) - to_label,
        unlabelled_blocks=to_label,
        user_labels=rows.get(USER_LABELS, 0),
        snapshots=[snapshot.name for snapshot in snapshots],
        model=model,
        model_name=name_in_use(store.root),
        scores=scores,
        behind={result: sentences for result, sentences in changes.items() if sentences},
        missing_files=missing,
        bytes_on_disk={
            "data": sum(part.size for part in manifest.parts),
            "index": bytes_under(store.root / "index"),
            "snapshots": bytes_under(folder_of(store)),
            "models and scores": sum(bytes_under(path.parent) for path in (model, scores) if path),
        },
    )


def _histories(reader: StoreReader) -> Histories:
    histories = Coverage(reader).without_lookups.histories.values()
    ends = [each.complete.last for each in histories if each.complete]
    return Histories(
        len(ends), len(histories) - len(ends), reader.manifest.rows("histories"), min(ends, default=-1)
    )


def _steps_to_fill(found: Status) -> list[str]:
    if found.missing_files:
        return [_VERIFY]
    if found.histories.cut_off:
        return ["gtx fetch --addresses FILE   # again, to finish the histories that are cut off"]
    if not found.blocks and not found.histories.whole:
        if found.simulated:
            return ["gtx demo   # again, to finish it"]
        return [
            "gtx fetch --last 1d          # a day of blocks, which label themselves",
            "gtx fetch --addresses FILE   # or accounts that you have labels for",
        ]
    if found.unlabelled_blocks:
        return ["gtx label"]
    if found.blocks and found.blocks.first > found.finalized:
        first, last = found.blocks.ranges[-1]
        return [f"gtx fetch --blocks {first}:{last + 1}   # again, to learn whether they are final by now"]
    return []


def _steps_to_use(reader: StoreReader, found: Status, snapshots: list[Snapshot]) -> list[str]:
    final = found.blocks & BlockSet.between(0, found.finalized)
    newest = final.last if final else min(found.histories.last_block, found.finalized)
    if "snapshot" in found.behind or not any(snapshot.as_of_block >= newest for snapshot in snapshots):
        return ["gtx features build"]
    if found.model and found.scores and "scores" not in found.behind:
        return ["gtx report", 'gtx sql "from scores limit 10"']
    if found.model and can_score(reader.store, found.model, snapshots[0]):
        return ["gtx cascade score"]
    return steps_to_a_model(reader, snapshots[0])
