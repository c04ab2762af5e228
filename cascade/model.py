"""A trained model: the classifier, what it knows of its features, and the evidence for it."""

import os
from functools import lru_cache
from pathlib import Path

import msgspec
import polars as pl

from gtx.etl.disk import checksum_of
from gtx.etl.errors import InputError, name_some

from .accounts import feature_matrix
from .classifier import Classifier
from .model_file import read_record, write_record
from .provenance import Provenance

METHODS = ("stacked", "paper")  # the first is the default
QUANTILES = {"p05": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95}


class Model(msgspec.Struct, frozen=True):
    classifier: Classifier
    features: list[str]
    provenance: Provenance | None  # none for a user's own table of features
    labels_are_derived: bool  # then its figures measure agreement with the sandwich rule
    seed: int
    accounts: pl.DataFrame  # address, known_label, used_in_training: every labelled account
    # address, label, is_other_bot, bot, fold,
    # first_stage_probability, first_stage_is_attacker, probability, is_attacker
    held_out: pl.DataFrame
    nodes: pl.DataFrame  # address, label, probability, x, y: the graph's training accounts, in its order
    edges: pl.DataFrame  # source, target: rows of `nodes`
    typical: pl.DataFrame  # feature, label and the QUANTILES
    method: str  # one of METHODS, or "format 1"

    def score(self, table: pl.DataFrame) -> pl.DataFrame:
        """Rows of `address` and features -> rows of `address, probability, is_attacker`.

        An account with no transaction is unknown, not innocent: both its answers are null.
        """
        if missing := [name for name in self.features if name not in table.columns]:
            raise InputError(f"The model needs features that the table lacks: {name_some(missing)}.")
        probabilities = self.classifier.probabilities(feature_matrix(table, self.features))
        probability = pl.when(has_history(table)).then(pl.Series(probabilities))
        is_attacker = probability >= self.classifier.threshold
        return table.select("address", probability=probability, is_attacker=is_attacker)

    def held_out_answers(self) -> pl.DataFrame:
        """`held_out`, where `probability` and `is_attacker` come from the stages that this model uses.

        Each fold decides anew on the second stage, so some may have kept it although the model did not.
        """
        if self.classifier.network:
            return self.held_out
        return self.held_out.with_columns(
            probability="first_stage_probability", is_attacker="first_stage_is_attacker"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        write_record(self, Path(path).expanduser())


def load_model(path: str | os.PathLike[str]) -> Model:
    path = Path(path).expanduser()
    return _read_model(path, checksum_of(path) if path.is_file() else "")


@lru_cache(maxsize=1)  # each step of `gtx run` asks for the same one
def _read_model(path: Path, checksum: str) -> Model:
    model = read_record(path, Model)
    # Format 1 has another name for this column.
    held_out = model.held_out.rename({"first_stage_verdict": "first_stage_is_attacker"}, strict=False)
    return msgspec.structs.replace(model, held_out=held_out)


def has_history(table: pl.DataFrame) -> pl.Expr:
    return pl.col("tx_count") != 0 if "tx_count" in table.columns else pl.lit(True)
