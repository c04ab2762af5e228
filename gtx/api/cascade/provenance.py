"""What features a snapshot has, and what features a stored model needs. Neither answer needs polars."""

from pathlib import Path

import msgspec

from gtx.cascade.model_file import read_record
from gtx.cascade.provenance import Provenance
from gtx.etl.store import Store
from gtx.featurestore.snapshots.records import Snapshot


class _Model(msgspec.Struct):
    provenance: Provenance | None


def read_provenance(model: Path) -> Provenance | None:
    """None for a model of a user's own table."""
    return read_record(model, _Model).provenance


def describe_snapshot(store: Store, snapshot: Snapshot) -> Provenance:
    manifest = store.manifest()
    return Provenance(
        snapshot.name,
        snapshot.definition,
        snapshot.span,
        snapshot.population,
        manifest.chain_id,
        manifest.simulated,
        snapshot.as_of_block,
    )
