"""DuckDB's errors as messages for users."""

import duckdb

from .connection import PUBLIC_VIEWS


def describe_failure(error: BaseException) -> str | None:
    """The message with a remedy, or None where the error is not DuckDB's."""
    message = str(error).strip()
    if not isinstance(error, duckdb.Error):
        return None
    if ".parquet" in message and "/data/" in message:
        return f"{message.splitlines()[0]}\nA file of the store may be damaged or missing. Run `gtx verify`."
    if isinstance(error, duckdb.CatalogException) and "Table with name" in message:
        # DuckDB's own suggestion knows only the views that the query named.
        return f"{message.splitlines()[0]} The views are: {', '.join(PUBLIC_VIEWS)}."
    return message
