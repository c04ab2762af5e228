"""The newest scoring, which the `scores` view shows."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from gtx.etl.disk import replacing

from .db import scans

if TYPE_CHECKING:
    import polars as pl

    from gtx.etl.blockset import BlockSet
    from gtx.etl.store import Store, StoreReader

_COLUMNS = {
    "address": "VARCHAR",
    "probability": "DOUBLE",
    "is_attacker": "BOOLEAN",
    "known_label": "TINYINT",
    "used_in_training": "BOOLEAN",
    "verdict": "VARCHAR",
}


def scores_path(store: Store) -> Path:
    return store.root / "scores" / "scores.parquet"


def save_scores(store: Store, scores: pl.DataFrame) -> None:
    with replacing(scores_path(store)) as temporary:
        scores.select(*_COLUMNS).write_parquet(temporary, compression="snappy")


def stored_scores(reader: StoreReader, blocks: BlockSet | None) -> str:
    path = scores_path(reader.store)
    return scans.scan_files([path]) if path.exists() else scans.no_rows(_COLUMNS)
