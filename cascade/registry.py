"""Where a store keeps its newest model and evaluation."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from gtx.etl.disk import write_atomically
from gtx.etl.errors import StoreError

if TYPE_CHECKING:
    from .evaluation.results import Evaluation


def model_path(store_dir: Path) -> Path:
    return store_dir / "models" / "cascade.safetensors"


def model_in_use(store_dir: Path) -> Path | None:
    return path if (path := model_path(store_dir)).exists() else None


def save_evaluation(store_dir: Path, evaluation: Evaluation) -> None:
    write_atomically(
        evaluation_path(store_dir), msgspec.json.encode(evaluation, enc_hook=lambda rows: rows.to_dicts())
    )


def load_evaluation(store_dir: Path) -> Evaluation | None:
    import polars as pl

    from .evaluation.results import Evaluation

    if not (path := evaluation_path(store_dir)).exists():
        return None
    try:
        return msgspec.json.decode(path.read_bytes(), type=Evaluation, dec_hook=lambda _, r: pl.DataFrame(r))
    except msgspec.DecodeError as error:
        raise StoreError(f"{path} is damaged ({error}). Run `gtx cascade evaluate` again.") from None


def evaluation_path(store_dir: Path) -> Path:
    return store_dir / "models" / "evaluation.json"
