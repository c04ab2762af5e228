from pathlib import Path
from typing import Annotated

import typer

from gtx.cli.options import JsonOption, new_app

app = new_app()


@app.command(epilog="Example: gtx import cryo-output/")
def import_files(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, or folders to search.")],
    addresses: Annotated[
        str | None,
        typer.Option(
            metavar="FILE_OR_LIST",
            help="Whose histories the rows are. Default: the one party to all rows of a file.",
        ),
    ] = None,
    blocks: Annotated[
        str | None,
        typer.Option(
            "--blocks", "-b", metavar="RANGES", help="Only these blocks; for histories, those asked for."
        ),
    ] = None,
    chain: Annotated[
        str | None, typer.Option(metavar="NAME_OR_ID", help="Default: the files', the store's, or ethereum.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Import files from cryo, ethereum-etl, BigQuery, Dune, Etherscan or the archive."""
    from gtx.api import importing
    from gtx.cli.output.printing import print_json

    imported = importing.import_files(
        paths, addresses=addresses, blocks=blocks, chain=chain, store=context.obj
    )
    if as_json:
        print_json(imported)
    else:
        print(imported)
