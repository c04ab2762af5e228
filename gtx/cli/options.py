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
BlocksOption = Annotated[
    str | None,
    typer.Option("--blocks", "-b", metavar="RANGES", help="As in cryo: 17M:17.1M, 17M:+100, -7200:"),
]
LastOption = Annotated[
    str | None, typer.Option(metavar="LENGTH", help="The newest blocks, by time: 30m, 12h, 1d.")
]
FromOption = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help="Blocks from this time on, in UTC: 2023-07-13.")
]
ToOption = Annotated[
    str | None, typer.Option(metavar="TIME", help="With --from: blocks before this time, which is excluded.")
]
TracesOption = Annotated[
    bool, typer.Option("--traces", help="Also store the ether that moved inside transactions.")
]
ChainOption = Annotated[
    str | None, typer.Option(metavar="NAME_OR_ID", help="Default: the store's, the node's, or ethereum.")
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Print the plan, and store nothing.")]
