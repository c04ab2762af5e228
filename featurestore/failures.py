"""DuckDB's errors as messages for users."""

import duckdb


def describe_failure(error: BaseException) -> str | None:
    """The message with a remedy, or None where the error is not DuckDB's."""
    message = str(error).strip()
    if isinstance(error, duckdb.InterruptException) or message == "Query interrupted":
        return "Interrupted."
    if not isinstance(error, duckdb.Error):
        return None
    if ".parquet" in message and "/data/" in message:
        return f"{message.splitlines()[0]}\nA file of the store may be damaged or missing. Run `gtx verify`."
    if isinstance(error, duckdb.CatalogException) and "Table with name" in message:
        return f"{message}\n`gtx sql --views` lists the views."
    return message
