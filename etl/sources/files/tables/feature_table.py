"""A user's own table of features: an address, numbers, and perhaps a label."""

import logging

import polars as pl

from ....errors import InputError, name_some
from .addresses import ADDRESS_SPELLINGS, address_column
from .labels import LABEL_SPELLINGS, labels_in
from .numbers import number_columns
from .table import LINE, FileLike, Table, read_table

log = logging.getLogger(__name__)

# What gtx's own exports and pandas put beside the features. Any of it could give a model the label.
_NOT_FEATURES = {
    *("address", "bot_id", "source", "as_of", "as_of_block", "first_block", "last_block"),
    *("label", *LABEL_SPELLINGS["label"], "known_label", "index", "unnamed_0"),
}


def read_feature_table(source: FileLike | pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """The features (`address` and floats, a row per account), and the labels where the table has them."""
    table = read_table(source, ADDRESS_SPELLINGS | LABEL_SPELLINGS)
    names = [name for name in table.columns if name not in _NOT_FEATURES]
    table.rows = table.rows.with_columns(_flags_as_numbers(table.rows[name]) for name in names)
    if notes := [name for name in names if _holds_no_numbers(table.rows[name])]:
        log.warning(f"Not features, as they hold no numbers: {name_some(notes)}.")
        names = [name for name in names if name not in notes]
    if not names or not table.rows.height:
        raise InputError(f"{table.source} holds no features. It needs rows of an address and numbers.")
    rows = number_columns(table, names).with_columns(address_column(table), table.rows[LINE])
    if not rows["address"].is_unique().all():
        rows = rows.unique(["address", *names], keep="first", maintain_order=True)
        Table(table.source, rows, table.unit).refuse(
            ~pl.col("address").is_first_distinct(),
            "address",
            "already has a row with other values. Keep one row for each account",
        )
    return rows.select("address", *names), labels_in(table) if "label" in table.columns else None


def _flags_as_numbers(column: pl.Series) -> pl.Series:
    """Read a CSV's column of true and false as booleans, which count as 1 and 0."""
    if column.dtype == pl.String and column.str.contains("(?i)^(true|false)$").all():
        return column.str.to_lowercase() == "true"
    return column


def _holds_no_numbers(column: pl.Series) -> bool:
    """Whether this is a column of notes. An empty column is not one: it is refused later."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean or column.null_count() == len(column):
        return False
    return column.dtype != pl.String or not column.str.contains(r"^[-+\u2212.,]*\d[^a-df-zA-DF-Z]*$").any()
