"""Check what a store holds beside its manifest: snapshots, the model, its evaluation and the scores."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from gtx.api.watching.record import WATCH_FILE, WatchLog
from gtx.cascade.registry import evaluation_path, load_evaluation, model_path, named_models
from gtx.etl.checksums import require_intact
from gtx.etl.disk import checksum_of
from gtx.etl.errors import GtxError
from gtx.etl.store import Store
from gtx.featurestore.scores import scores_path
from gtx.featurestore.snapshots.records import find_snapshot, folder_of

_REBUILD = "repeat the `gtx features build` of each damaged snapshot"
_DAMAGED = "it is damaged"


class DamagedResult(NamedTuple):
    files: list[Path]  # the damaged one, then those that are of no use without it
    problem: str
    remedy: str


def result_files(store: Store) -> list[Path]:
    snapshots = [*folder_of(store).glob("*.json"), *folder_of(store).rglob("*.parquet")]
    single = (*_models(store), evaluation_path(store.root), scores_path(store))
    return snapshots + [path for path in single if path.exists()]


def check_results(store: Store) -> Iterator[DamagedResult]:
    for record in sorted(folder_of(store).glob("*.json")):
        yield from _check_snapshot(store, record)
    for model in _models(store):
        from gtx.cascade.model import load_model

        if _fails(partial(load_model, model)):
            yield DamagedResult([model], "it is damaged, or from a newer gtx", "run `gtx cascade train`")
    if (evaluation := evaluation_path(store.root)).exists() and _fails(lambda: load_evaluation(store.root)):
        yield DamagedResult([evaluation], _DAMAGED, "run `gtx cascade evaluate`")
    if (scores := scores_path(store)).exists() and _fails(lambda: _decode(store, scores)):
        yield DamagedResult([scores], _DAMAGED, "run `gtx cascade score`")
    if _fails(lambda: WatchLog.load(store)):
        yield DamagedResult([store.root / WATCH_FILE], _DAMAGED, "watch again, from the newest block on")


def _models(store: Store) -> list[Path]:
    return sorted(filter(Path.exists, {model_path(store.root), *named_models(store.root).values()}))


def _check_snapshot(store: Store, record: Path) -> Iterator[DamagedResult]:
    try:
        snapshot = find_snapshot(store, record.stem)
    except GtxError:
        yield DamagedResult([record, record.with_suffix(".parquet")], _DAMAGED, _REBUILD)
        return
    if not snapshot.path.exists() or checksum_of(snapshot.path) != snapshot.checksum:
        problem = "its content has changed" if snapshot.path.exists() else "it is missing"
        yield DamagedResult([snapshot.path, record], problem, _REBUILD)


def _decode(store: Store, path: Path) -> None:
    """Scores from format 1 have no checksum, and can only be tried."""
    require_intact(store.root, path, remedy="")
    with pq.ParquetFile(path, pre_buffer=False) as file:
        file.scan_contents()


def _fails(load: Callable[[], object]) -> bool:
    try:
        load()
    except PermissionError:  # no fault of the file's
        raise
    except GtxError, pa.ArrowException, OSError, ValueError:
        return True
    return False
