from pathlib import Path

import click

from gtx.cli import options
from gtx.cli.arguments import Command


@click.command(epilog="Example: gtx report --output sandwiches.html", cls=Command)
@options.report_output
@options.as_json
@click.pass_obj
def report(store: str | None, output: Path | None, as_json: bool) -> None:
    """Write one HTML page on the store's attacks, suspects and model. It works offline."""
    from gtx.api.reporting import write_report
    from gtx.cli.output.printing import print_json

    written = write_report(output, store=store)
    if as_json:
        print_json(written)
    else:
        print(f"Wrote {written.path}. Open it in a browser.")
