import sys
from pathlib import Path
from typing import Annotated

import typer

from gtx.cli.options import FormatOption, OutputOption, new_app
from gtx.etl.errors import InputError

app = new_app()


@app.command(epilog='Example: gtx sql "select count(*) from transactions"')
def sql(
    context: typer.Context,
    query: Annotated[
        str | None, typer.Argument(help="SQL, or a .sql file. Without it: stdin, or a prompt on a terminal.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--file", "-f", metavar="FILE", help="Read the SQL from a file.")
    ] = None,
    views: Annotated[bool, typer.Option("--views", help="List the views.")] = False,
    script: Annotated[
        bool, typer.Option("--script", help="Print SQL that creates the views in any DuckDB client.")
    ] = False,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Query the store with DuckDB SQL."""
    from gtx.api import querying
    from gtx.cli.output.printing import open_output, print_rows
    from gtx.featurestore.db.database import without_ending

    if sum([query is not None, file is not None, views, script]) > 1:
        raise InputError("Give only one of a query, --file, --views and --script.")
    if views:
        print_rows(querying.describe_views(store=context.obj), format, output)
    elif script:
        with open_output(output) as sink:
            sink.write(querying.views_script(store=context.obj).encode())
    elif query is None and file is None and sys.stdin and sys.stdin.isatty():
        if output:
            raise InputError("--output needs a query. At the prompt, use COPY (...) TO 'FILE'.")
        from gtx.cli.commands.prompt import run_prompt

        run_prompt(context.obj, format)
    else:
        text = _query_text(query, file)
        with querying.explaining_errors(context.obj):
            if (rows := querying.connect_for(text, context.obj).sql(without_ending(text))) is not None:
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
