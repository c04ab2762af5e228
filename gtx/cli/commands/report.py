from pathlib import Path
from typing import Annotated

import typer

from gtx.cli.options import JsonOption, new_app

app = new_app()


@app.command(epilog="Example: gtx report --output sandwiches.html")
def report(
    context: typer.Context,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            show_default="gtx-report.html",
            help="The page.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write one HTML page on the store's attacks, suspects and model. It works offline."""
    from gtx.api.reporting import write_report
    from gtx.cli.output.printing import print_json

    written = write_report(output, store=context.obj)
    if as_json:
        print_json(written)
    else:
        print(f"Wrote {written.path}. Open it in a browser.")
