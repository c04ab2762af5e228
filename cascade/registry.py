"""The models that a store keeps by name, the one in use, and the newest evaluation.

The model in use is a copy of one of the named ones, so putting another to use loses nothing.
"""

import filecmp
import re
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from gtx.etl.checksums import replacing_checked, require_intact
from gtx.etl.disk import write_atomically
from gtx.etl.errors import InputError, StoreError
from gtx.featurestore.layout import MODEL_IN_USE

if TYPE_CHECKING:
    from .evaluation.results import Evaluation

DEFAULT_NAME = "default"


def model_path(store_dir: Path) -> Path:
    return store_dir / MODEL_IN_USE


def model_in_use(store_dir: Path) -> Path | None:
    return path if (path := model_path(store_dir)).exists() else None


def named_model_path(store_dir: Path, name: str) -> Path:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,63}", name.lower()):
        raise InputError(f"{name!r} cannot name a model. Use up to 64 letters, digits, dots, _ and -.")
    return store_dir / "models" / "named" / f"{name.lower()}.safetensors"


def named_models(store_dir: Path) -> dict[str, Path]:
    """In the order of their names. A model that was stored before models had names is the default one."""
    named = {path.stem: path for path in (store_dir / "models" / "named").glob("*.safetensors")}
    if in_use := model_in_use(store_dir):
        named = (
            named
            if any(is_in_use(store_dir, path) for path in named.values())
            else {DEFAULT_NAME: in_use} | named
        )
    return dict(sorted(named.items()))


def name_in_use(store_dir: Path) -> str | None:
    return next((name for name, path in named_models(store_dir).items() if is_in_use(store_dir, path)), None)


def is_in_use(store_dir: Path, model: Path) -> bool:
    return (in_use := model_in_use(store_dir)) is not None and filecmp.cmp(model, in_use, shallow=False)


def put_to_use(store_dir: Path, model: Path) -> None:
    content, in_use = model.read_bytes(), model_path(store_dir)
    if named_models(store_dir).get(DEFAULT_NAME) == in_use:
        write_atomically(named_model_path(store_dir, DEFAULT_NAME), in_use.read_bytes())
    write_atomically(in_use, content)


def evaluation_path(store_dir: Path) -> Path:
    return store_dir / "models" / "evaluation.json"


def save_evaluation(store_dir: Path, evaluation: Evaluation) -> None:
    with replacing_checked(evaluation_path(store_dir)) as temporary:
        temporary.write_bytes(msgspec.json.encode(evaluation, enc_hook=lambda rows: rows.to_dicts()))


def load_evaluation(store_dir: Path) -> Evaluation | None:
    import polars as pl

    from .evaluation.results import Evaluation

    if not (path := evaluation_path(store_dir)).exists():
        return None
    require_intact(store_dir, path, remedy := "Run `gtx cascade evaluate` again.")
    try:
        return msgspec.json.decode(path.read_bytes(), type=Evaluation, dec_hook=lambda _, r: pl.DataFrame(r))
    except msgspec.DecodeError as error:
        raise StoreError(f"{path} is damaged ({error}). {remedy}") from None
