"""A model's record of arrays and frames, as one safetensors file. Reading one runs no code from it."""

import hashlib
import io
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from gtx.etl.disk import write_atomically
from gtx.etl.errors import InputError

FORMAT = 2
_KEY = "gtx"
_REMEDY = "Give a file that `gtx cascade train` wrote, or train again."


class _Header(msgspec.Struct):
    format: int
    sha256: str
    record: msgspec.Raw  # JSON, with the name of a tensor in place of each array and frame


def write_record(record: msgspec.Struct, path: Path) -> None:
    tensors: dict[str, np.ndarray] = {}

    def to_tensor(value: Any) -> str:
        if not isinstance(value, np.ndarray):  # a frame
            value.rechunk().write_parquet(parquet := io.BytesIO())
            value = np.frombuffer(parquet.getvalue(), np.uint8)
        tensors[name := f"{len(tensors):03}"] = np.ascontiguousarray(value)
        return name

    fields = msgspec.Raw(msgspec.json.encode(record, enc_hook=to_tensor))
    header = _Header(FORMAT, _checksum(fields, tensors), fields)
    write_atomically(path, safetensors.numpy.save(tensors, {_KEY: msgspec.json.encode(header).decode()}))


def read_record[Record: msgspec.Struct](path: Path, kind: type[Record]) -> Record:
    """`kind` may leave out the fields that are not wanted."""
    if not path.is_file():
        raise InputError(f"There is no model file at {path}. {_REMEDY}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            if _KEY not in (metadata := file.metadata() or {}):
                raise ValueError("another program wrote it")
            header = msgspec.json.decode(metadata[_KEY], type=_Header)
            if header.format not in (1, FORMAT):
                raise ValueError(f"its format is {header.format}, and this gtx reads 1 to {FORMAT}")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        if _checksum(header.record, tensors) != header.sha256:
            raise ValueError("its checksum does not match")

        def from_tensor(wanted: type, name: str) -> Any:
            return tensors[name] if wanted is np.ndarray else _to_frame(tensors[name])

        fields = msgspec.json.decode(header.record, type=dict)
        return msgspec.convert(_upgrade(fields) if header.format == 1 else fields, kind, dec_hook=from_tensor)
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged or is not a gtx model ({error}). {_REMEDY}") from None


def _to_frame(tensor: np.ndarray) -> object:
    import polars as pl

    try:
        return pl.read_parquet(tensor.tobytes())
    except pl.exceptions.PolarsError as error:
        raise ValueError(error) from None


def _upgrade(model: dict[str, Any]) -> dict[str, Any]:
    """The fields of a model of format 1, as today's format has them."""
    model["classifier"]["scaling"]["type"] = "RankScaling"
    return model | {"provenance": model["origin"], "method": "format 1"}


def _checksum(fields: msgspec.Raw, tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(fields)
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{tensor.dtype}{tensor.shape}".encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()
