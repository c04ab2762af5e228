"""What a stored result was made from, and whether that has changed since."""

from pathlib import Path

import msgspec

from gtx.etl.disk import checksum_of, write_atomically
from gtx.etl.store import Store
from gtx.etl.store.manifest import Manifest

from .features.definitions import digest_of
from .labels.views import USER_LABELS, labellable
from .layout import MODEL_IN_USE
from .snapshots.records import list_snapshots


class Lineage(msgspec.Struct, frozen=True):
    """Each field is null where the result does not depend on the store for it."""

    model: str | None  # the checksum of the model's file; empty for a model that had no file
    labels: str | None  # from `labels_digest`
    snapshot: str | None
    result: str = ""  # the checksum of the result that this record describes


def labels_digest(manifest: Manifest) -> str:
    """It changes with the blocks that labels are derived from, and with the user's own labels."""
    of_user = [part.files[USER_LABELS].checksum for part in manifest.parts_with(USER_LABELS)]
    return digest_of(labellable(manifest).ranges, of_user)


def record_lineage(result: Path, lineage: Lineage) -> None:
    record = msgspec.structs.replace(lineage, result=checksum_of(result))
    write_atomically(_record_of(result), msgspec.json.encode(record))


def behind(store: Store, result: Path) -> list[str]:
    """A sentence for each thing that has changed since a result was stored."""
    if not result.exists():
        return []
    try:
        lineage = msgspec.json.decode(_record_of(result).read_bytes(), type=Lineage)
    except FileNotFoundError, msgspec.DecodeError:
        lineage = None
    if lineage is None or lineage.result != checksum_of(result):
        return ["The model, labels and blocks of that time were not recorded."]

    manifest, model, changes = store.manifest(), store.root / MODEL_IN_USE, []
    if lineage.model is not None and model.exists() and lineage.model != checksum_of(model):
        changes.append("Another model is in use.")
    if lineage.labels not in (None, labels_digest(manifest)):
        changes.append("The labels have changed.")
    if lineage.snapshot and (snapshots := list_snapshots(store)):
        if snapshots[0].name != lineage.snapshot:
            changes.append(f"The newest snapshot is {snapshots[0].name}, not {lineage.snapshot}.")
        if snapshots[0].data_version != manifest.data_version:
            changes.append("The stored blocks have changed since the last `gtx features build`.")
    return changes


def _record_of(result: Path) -> Path:
    return result.with_suffix(".lineage.json")
