"""The `gtx` command. Each subcommand reads its options, calls one function of `gtx.api` and prints."""

import atexit
import gc
import os
import sys

import click

from gtx.cli import completion, options
from gtx.cli.arguments import Group, with_store_first
from gtx.cli.commands.cascade import cascade
from gtx.cli.commands.check import check
from gtx.cli.commands.decode import decode
from gtx.cli.commands.demo import demo
from gtx.cli.commands.features import features
from gtx.cli.commands.fetch import fetch
from gtx.cli.commands.import_ import import_files
from gtx.cli.commands.label import label
from gtx.cli.commands.report import report
from gtx.cli.commands.run import run
from gtx.cli.commands.serve import serve
from gtx.cli.commands.sql import sql
from gtx.cli.commands.status import status
from gtx.cli.commands.verify import verify
from gtx.cli.interrupts import stopping_on_ctrl_c
from gtx.cli.messages import reporting_failure, show_log
from gtx.etl.errors import InputError


class _Gtx(Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for group in (features, cascade):
            if cmd_name in group.commands and not ctx.resilient_parsing:
                raise InputError(f"There is no command `gtx {cmd_name}`. Try `gtx {group.name} {cmd_name}`.")
        return super().get_command(ctx, cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with reporting_failure():
            is_completing = ctx.resilient_parsing and args[-1:] == ["--store"]
            return super().parse_args(ctx, args if is_completing else with_store_first(args))

    def invoke(self, ctx: click.Context) -> None:
        with reporting_failure(ctx.params["store"]):
            with stopping_on_ctrl_c():
                super().invoke(ctx)
            sys.stdout.flush()


@click.group(
    cls=_Gtx,
    commands=[
        demo,
        run,
        check,
        status,
        fetch,
        import_files,
        label,
        features,
        cascade,
        report,
        serve,
        sql,
        decode,
        verify,
    ],
    epilog="Example: gtx demo",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True},
)
@click.option(
    "--store",
    type=options.TEXT_OR_PATH,
    metavar="DIR",
    show_default="$GTX_STORE, or ./gtx-store",
    help="The store's folder.",
)
@click.version_option(package_name="gtx", message="gtx %(version)s", help="Print the version.")
@completion.options
@click.pass_context
def app(context: click.Context, store: str | None) -> None:
    """Find the Ethereum accounts behind sandwich attacks."""
    context.obj = store or os.environ.get("GTX_STORE")


def main() -> None:
    # Searching torch's modules for garbage, as they load and again at exit, slows training by a third.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # torch's compiler, which gtx never runs, would report those uncollected objects as leaks.
    sys.modules["triton"] = None  # type: ignore[assignment]
    show_log()
    app(prog_name="gtx")
