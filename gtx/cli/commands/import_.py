from pathlib import Path
from typing import Any

import click

from gtx.cli import options
from gtx.cli.arguments import Command


@click.command("import", epilog="Example: gtx import cryo-output/", cls=Command)
@click.argument(
    "paths",
    type=options.PATH,
    nargs=-1,
    required=True,
    metavar="PATH...",
    help="Files, or folders to search.",
)
@click.option(
    "--addresses",
    type=options.TEXT_OR_PATH,
    metavar="FILE_OR_LIST",
    help="Whose histories the rows are. Default: the one party to all rows of a file.",
)
@options.blocks("Only these blocks; for histories, those asked for.")
@click.option("--chain", metavar="NAME_OR_ID", help="Default: the files', the store's, or ethereum.")
@options.as_json
@click.pass_obj
def import_files(store: str | None, /, paths: tuple[Path, ...], as_json: bool, **given: Any) -> None:
    """Import files from cryo, ethereum-etl, BigQuery, Dune, Etherscan or the archive."""
    from gtx.api import importing
    from gtx.cli.output.printing import print_json

    imported = importing.import_files(paths, **given, store=store)
    if as_json:
        print_json(imported)
    else:
        print(imported)
