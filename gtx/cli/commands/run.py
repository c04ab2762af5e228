from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gtx.cli.commands.fetch import describe_fetch, fetch_options, telling_what_is_kept
from gtx.cli.commands.label import print_summary
from gtx.cli.options import (
    AddressesOption,
    ArchiveOption,
    ArchiveUrlOption,
    BlocksOption,
    ChainOption,
    DryRunOption,
    EtherscanUrlOption,
    FromOption,
    JsonOption,
    LastOption,
    RateOption,
    RpcOption,
    SchedulerOption,
    ToOption,
    TracesOption,
    new_app,
)

if TYPE_CHECKING:
    from gtx.api.running import Run

app = new_app()


@app.command(epilog="Example: gtx run --last 1d")
def run(
    context: typer.Context,
    last: LastOption = None,
    from_: FromOption = None,
    to: ToOption = None,
    blocks: BlocksOption = None,
    addresses: AddressesOption = None,
    traces: TracesOption = False,
    archive: ArchiveOption = False,
    archive_url: ArchiveUrlOption = None,
    rpc: RpcOption = None,
    etherscan_url: EtherscanUrlOption = None,
    chain: ChainOption = None,
    rate: RateOption = None,
    dry_run: DryRunOption = False,
    scheduler: SchedulerOption = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", show_default="gtx-report.html", help="The report."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Do the whole job: fetch, find the attacks, train, score and write the report."""
    from gtx.api import running
    from gtx.cli.output.printing import print_json

    with telling_what_is_kept(context):
        done = running.run(**fetch_options(context), output=output, store=context.obj)
    if as_json:
        print_json(done)
    elif isinstance(done, running.Run):
        print_run(done)
    else:
        print(describe_fetch(done))


def print_run(done: Run) -> None:
    from gtx.cli.commands.cascade_text import describe_training

    if done.fetched:
        print(describe_fetch(done.fetched))
    if done.labels:
        print_summary(done.labels)
    if done.trained:
        print(f"\n{describe_training(done.trained)}")
    if done.not_scored:
        print(f"\nNo accounts were scored, so the report shows what is proven. {done.not_scored}")
    print(f"\nWrote {done.report}. Open it in a browser.")
