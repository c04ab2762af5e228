import sys
from pathlib import Path

import click

from gtx.cli import options
from gtx.cli.arguments import Command
from gtx.cli.options import Format
from gtx.etl.errors import InputError


@click.command(epilog='Example: gtx sql "select count(*) from transactions"', cls=Command)
@click.argument(
    "query",
    type=options.TEXT_OR_PATH,
    required=False,
    help="SQL, or a .sql file. Without it: stdin, or a prompt on a terminal.",
)
@options.file("--file", "-f", help="Read the SQL from a file.")
@click.option("--views", is_flag=True, help="List the views.")
@click.option("--script", is_flag=True, help="Print SQL that creates the views in any DuckDB client.")
@options.rows_output
@click.pass_obj
def sql(
    store: str | None,
    query: str | None,
    file: Path | None,
    views: bool,
    script: bool,
    format: Format | None,
    output: Path | None,
) -> None:
    """Query the store with DuckDB SQL."""
    from gtx.api import querying
    from gtx.cli.output.printing import open_output, print_rows
    from gtx.featurestore.db.database import without_ending

    if sum([query is not None, file is not None, views, script]) > 1:
        raise InputError("Give only one of a query, --file, --views and --script.")
    if views:
        print_rows(querying.describe_views(store=store), format, output)
    elif script:
        with open_output(output) as sink:
            sink.write(querying.views_script(store=store).encode())
    elif query is None and file is None and sys.stdin and sys.stdin.isatty():
        if output:
            raise InputError("--output needs a query. At the prompt, use COPY (...) TO 'FILE'.")
        from gtx.cli.commands.prompt import run_prompt

        run_prompt(store, format)
    else:
        text = _query_text(query, file)
        with querying.explaining_errors(store):
            if (rows := querying.connect_for(text, store).sql(without_ending(text))) is not None:
                print_rows(rows, format, output)


def _query_text(query: str | None, file: Path | None) -> str:
    if query and query.lower().endswith(".sql") and "\n" not in query:
        file = Path(query)
    if file:
        from gtx.etl.sources.files.tables.table import read_text

        query = read_text(file)
    elif query in (None, "-"):
        query = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace") if sys.stdin else ""
    if not query or not query.strip():
        raise InputError('The query is empty. Try: gtx sql "select count(*) from transactions"')
    return query
