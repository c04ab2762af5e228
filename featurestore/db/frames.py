"""Hand a query's rows to polars without rounding or garbling wide integers."""

import re
from collections.abc import Iterator

import duckdb
import polars as pl

from gtx.sql.text import identifier

# Arrow has no integer this wide, and no counterpart of the others that polars reads.
_AS_TEXT = re.compile(r"\b(BIGNUM|UHUGEINT|INTERVAL|BIT|TIME WITH TIME ZONE)\b")


def exact_batches(relation: duckdb.DuckDBPyRelation, rows: int) -> Iterator[pl.DataFrame]:
    """At least one frame, even of no rows. 256-bit amounts come as decimal text."""
    columns = []
    for position, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), start=1):
        if relation.columns.index(name) + 1 < position:
            name = f"{name}_{position}"
        portable = _AS_TEXT.sub("VARCHAR", str(kind)).replace("HUGEINT", "DECIMAL(38, 0)")
        cast = "" if portable == str(kind) else f"::{portable}"
        columns.append(f"#{position}{cast} AS {identifier(name)}")
    reader = relation.project(", ".join(columns)).to_arrow_reader(rows)
    yield pl.DataFrame(reader.schema.empty_table())
    for batch in reader:
        yield pl.DataFrame(batch)
