"""Options that several commands share. Each passes its value under the name that the Python API takes."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Any

import click

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path, readable=False)
TEXT_OR_PATH = click.Path(readable=False)  # any text passes as it is, and the shell completes files' names


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    PARQUET = "parquet"


def together(*options: Decorator) -> Decorator:
    def add(function: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            function = option(function)
        return function

    return add


def file(*names: str, **settings: Any) -> Decorator:
    return click.option(*names, type=PATH, metavar="FILE", **settings)


def blocks(help: str = "As in cryo: 17M:17.1M, 17M:+100, -7200:") -> Decorator:
    return click.option("--blocks", "-b", metavar="RANGES", help=help)


as_json = click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
rows_output = together(
    click.option(
        "--format",
        type=click.Choice(Format, case_sensitive=False),
        help="Default: by the ending of --output, or table.",
    ),
    file("--output", "-o", help="Write the rows to this file."),
)
report_output = file("--output", "-o", show_default="gtx-report.html", help="The report.")
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, whose workers share the store's folder."
)
addresses = click.option(
    "--addresses",
    type=TEXT_OR_PATH,
    metavar="FILE_OR_LIST",
    help="A comma-separated list, a text file, or a CSV with an address column.",
)
span = together(
    blocks(),
    click.option("--last", metavar="LENGTH", help="The newest blocks, by time: 30m, 12h, 1d."),
    click.option("--from", "from_", metavar="TIME", help="Blocks from this time on, in UTC: 2023-07-13."),
    click.option("--to", metavar="TIME", help="With --from: blocks before this time, which is excluded."),
)
rpc = click.option("--rpc", metavar="URL", show_default="$ETH_RPC_URL", help="A JSON-RPC node.")
archive_url = click.option(
    "--archive-url",
    metavar="URL",
    show_default="$GTX_ARCHIVE_URL, or Xatu",
    help="The archive, up to the network's name.",
)
history_sources = together(
    rpc,
    click.option(
        "--etherscan-url",
        metavar="URL",
        show_default="$GTX_ETHERSCAN_URL, or Etherscan",
        help="An Etherscan-compatible API. Its key comes from ETHERSCAN_API_KEY.",
    ),
    click.option(
        "--rate", type=float, metavar="N", help="The most requests a second. Etherscan's default: 3."
    ),
)
fetching = together(
    span,
    addresses,
    click.option("--traces", is_flag=True, help="Also store the ether that moved inside transactions."),
    click.option(
        "--archive",
        is_flag=True,
        help="Read blocks from the public archive. The default when no node is set.",
    ),
    archive_url,
    history_sources,
    click.option("--chain", metavar="NAME_OR_ID", help="Default: the store's, the node's, or ethereum."),
    click.option("--dry-run", is_flag=True, help="Print the plan, and store nothing."),
    scheduler,
)
