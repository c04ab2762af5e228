"""The newest scoring, which the `scores` view shows."""

import io
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from gtx.etl.checksums import DamagedFile, replacing_checked, require_intact
from gtx.sql.text import literal

from .db import scans
from .lineage import Lineage, behind, record_lineage

if TYPE_CHECKING:
    import polars as pl

    from gtx.etl.blockset import BlockSet
    from gtx.etl.store import Store, StoreReader

log = logging.getLogger(__name__)

_REMEDY = "Run `gtx cascade score` again."
INPUTS_HASH = "inputs_hash"  # a column that no view shows: of the model, the address and its features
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


def save_scores(store: Store, scores: pl.DataFrame, lineage: Lineage | None = None) -> None:
    # Python writes the file, since polars would report a full disk as an error of its own.
    scores.write_parquet(content := io.BytesIO(), compression="snappy")
    with replacing_checked(scores_path(store)) as temporary:
        temporary.write_bytes(content.getbuffer())
    if lineage:
        record_lineage(scores_path(store), lineage)


def earlier_scores(store: Store) -> pl.DataFrame:
    """`address, inputs_hash, probability`. Empty where they are lacking or damaged."""
    import polars as pl

    schema = {"address": pl.String, INPUTS_HASH: pl.UInt64, "probability": pl.Float64}
    try:
        require_intact_scores(store)
        return pl.read_parquet(scores_path(store).read_bytes(), columns=list(schema))
    except DamagedFile, FileNotFoundError, pl.exceptions.PolarsError:
        return pl.DataFrame(schema=schema)


def scores_behind(store: Store) -> list[str]:
    """A sentence for each change since the scores were stored: of the model, labels or blocks."""
    return behind(store, scores_path(store))


def require_intact_scores(store: Store) -> None:
    if (path := scores_path(store)).exists():
        require_intact(store.root, path, _REMEDY)


def stored_scores(reader: StoreReader, blocks: BlockSet | None) -> str:
    store, path = reader.store, scores_path(reader.store)
    if not path.exists():
        return scans.no_rows(_COLUMNS | {"behind": "VARCHAR"})
    try:
        require_intact_scores(store)
    except DamagedFile as error:  # only a query of this view fails, and not a connection that has it
        columns = ", ".join(f"NULL::{kind} AS {name}" for name, kind in _COLUMNS.items())
        return f"SELECT {columns}, NULL::VARCHAR AS behind WHERE error({literal(str(error))})"
    if changes := " ".join(scores_behind(store)):
        log.warning(f"The scores may be out of date. {changes} {_REMEDY}")
    return f"SELECT *, nullif({literal(changes)}, '') AS behind FROM ({scans.scan_files([path])})"
