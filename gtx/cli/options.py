"""Options that several commands share."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gtx.etl.errors import InputError

_STORE_ENTRIES = ("manifest.json", "watch.json", "data", "features", "scores")


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    PARQUET = "parquet"


def new_app(help: str | None = None) -> typer.Typer:
    """A module's `app`: one command, or with `help` a group of them."""
    return typer.Typer(add_completion=False, help=help, no_args_is_help=help is not None)


def check_output(context: typer.Context, path: Path | None) -> Path | None:
    """Refuse, before any work, a file that the same command reads or that belongs to a store."""
    if path and not context.resilient_parsing and path.is_file():
        named = [word.rpartition("=")[2] if word.startswith("--") else word for word in sys.argv[1:]]
        if sum(os.path.realpath(word) == os.path.realpath(path) for word in named) > 1:
            raise InputError(f"{path} is also an input, and would be lost. Give --output another file.")
        for folder in path.resolve().parents:
            if (folder / "leases").is_dir() and path.resolve().relative_to(folder).parts[0] in _STORE_ENTRIES:
                raise InputError(f"{path} belongs to a store. Give --output another file.")
    return path


FormatOption = Annotated[
    Format | None,
    typer.Option("--format", case_sensitive=False, help="Default: by the ending of --output, or table."),
]
OutputOption = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", metavar="FILE", callback=check_output, help="Write the rows to this file."
    ),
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
