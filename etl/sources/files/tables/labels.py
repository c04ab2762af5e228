"""A user's labels: a table of `address,label`, perhaps with a `bot_id`."""

import polars as pl

from ....errors import InputError
from .addresses import ADDRESS_SPELLINGS, address_column
from .table import LINE, FileLike, Table, read_table

LABEL_SPELLINGS = {"label": ("labels", "is_attacker", "class", "flag", "target")}

_MEANINGS = {
    **dict.fromkeys(("1", "true", "yes", "attacker", "malicious"), 1),
    **dict.fromkeys(("0", "false", "no", "normal", "benign"), 0),
}
_NO_BOT = ["", "-", "?", "n/a", "#n/a", "na", "nan", "none", "null", "unknown"]


def read_labels(source: FileLike | pl.DataFrame) -> pl.DataFrame:
    """One row per account: `address`, `label` (0 or 1) and `bot_id` (text, or null)."""
    return labels_in(read_table(source, ADDRESS_SPELLINGS | LABEL_SPELLINGS))


def labels_in(table: Table) -> pl.DataFrame:
    if not table.rows.height:
        raise InputError(f"{table.source} has no rows under its header. Add lines of address,label.")
    word = table.text("label").str.to_lowercase().str.replace(r"([.,]0+)?(e[+]00?)?$", "")
    label = word.replace_strict(_MEANINGS, default=None, return_dtype=pl.Int8)
    table.refuse(label.is_null(), "label", "is not a label. Use 1/0, true/false or attacker/normal")
    bot_id = table.text("bot_id") if "bot_id" in table.columns else pl.lit(None, pl.String)
    says_normal = bot_id.str.to_lowercase().is_in([word for word, value in _MEANINGS.items() if not value])
    is_placeholder = bot_id.str.to_lowercase().is_in(_NO_BOT) | (says_normal & (label == 0))
    bot_id = pl.when(~is_placeholder).then(bot_id)
    labels = table.rows.select(LINE, address=address_column(table), label=label, bot_id=bot_id)

    conflicts = labels.filter(pl.col("label").n_unique().over("address") > 1)
    if conflicts.height:
        address = conflicts["address"][0]
        lines = conflicts.filter(address=address).unique("label", keep="first")[LINE].sort()
        others = conflicts["address"].n_unique() - 1
        raise InputError(
            f"{table.source} has conflicting labels for {address}, on {table.unit}s {lines[0]} and {lines[1]}"
            f"{f', and for {others:,} more accounts' if others else ''}. Keep one label for each account."
        )
    return labels.drop(LINE).group_by("address", maintain_order=True).agg(pl.all().first(ignore_nulls=True))
