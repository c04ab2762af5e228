"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from gtx.cli.arguments import Command


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    PARQUET = "parquet"


class App(typer.Typer):
    def command(self, *names: Any, **options: Any) -> Any:
        return super().command(*names, cls=Command, **options)


def new_app(help: str | None = None) -> typer.Typer:
    """A module's `app`: one command, or with `help` a group of them."""
    return App(add_completion=False, rich_markup_mode=None, help=help, no_args_is_help=help is not None)


FormatOption = Annotated[
    Format | None,
    typer.Option("--format", case_sensitive=False, help="Default: by the ending of --output, or table."),
]
OutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write the rows to this file."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]
SchedulerOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, whose workers share the store's folder."),
]
AddressesOption = Annotated[
    str | None,
    typer.Option(
        metavar="FILE_OR_LIST", help="A comma-separated list, a text file, or a CSV with an address column."
    ),
]
RpcOption = Annotated[
    str | None, typer.Option("--rpc", metavar="URL", show_default="$ETH_RPC_URL", help="A JSON-RPC node.")
]
ArchiveOption = Annotated[
    bool,
    typer.Option("--archive", help="Read blocks from the public archive. The default when no node is set."),
]
ArchiveUrlOption = Annotated[
    str | None,
    typer.Option(
        metavar="URL", show_default="$GTX_ARCHIVE_URL, or Xatu", help="The archive, up to the network's name."
    ),
]
EtherscanUrlOption = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        show_default="$GTX_ETHERSCAN_URL, or Etherscan",
        help="An Etherscan-compatible API. Its key comes from ETHERSCAN_API_KEY.",
    ),
]
RateOption = Annotated[
    float | None, typer.Option(metavar="N", help="The most requests a second. Etherscan's default: 3.")
]
