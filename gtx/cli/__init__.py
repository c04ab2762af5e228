"""The `gtx` command. Each subcommand reads its options, calls one function of `gtx.api` and prints."""

import atexit
import gc
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from gtx.cli.arguments import with_store_first
from gtx.cli.commands import (
    cascade,
    check,
    decode,
    demo,
    features,
    fetch,
    import_,
    label,
    report,
    run,
    serve,
    sql,
    status,
    verify,
)
from gtx.cli.interrupts import stopping_on_ctrl_c
from gtx.cli.messages import reporting_failure, show_log
from gtx.etl.errors import InputError

_COMMANDS = {
    "demo": demo.app,
    "run": run.app,
    "check": check.app,
    "status": status.app,
    "fetch": fetch.app,
    "import": import_.app,
    "label": label.app,
    "features": features.app,
    "cascade": cascade.app,
    "report": report.app,
    "serve": serve.app,
    "sql": sql.app,
    "decode": decode.app,
    "verify": verify.app,
}
_GROUP_OF = {
    **dict.fromkeys(("train", "score", "evaluate", "explain"), "cascade"),
    **dict.fromkeys(("build", "export", "correlate"), "features"),
}


class _Gtx(TyperGroup):
    """Builds only the subcommand that is run, since building them all would slow a quick one."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if (group := _GROUP_OF.get(cmd_name)) and not ctx.resilient_parsing:
            raise InputError(f"There is no command `gtx {cmd_name}`. Try `gtx {group} {cmd_name}`.")
        # An unknown name builds them all, so that Typer can suggest the nearest.
        for name in [cmd_name] if cmd_name in _COMMANDS else _COMMANDS:
            command = self.commands[name] = typer.main.get_command(_COMMANDS[name])
            command.name, command.short_help = name, (command.help or "").partition("\n")[0]
        return self.commands.get(cmd_name)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with reporting_failure():
            return super().parse_args(ctx, with_store_first(args))

    def invoke(self, ctx: Any) -> None:
        with reporting_failure(ctx.params["store"]):
            with stopping_on_ctrl_c():
                super().invoke(ctx)
            sys.stdout.flush()


app = typer.Typer(
    cls=_Gtx,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"gtx {version('gtx')}")
        raise typer.Exit


@app.callback(epilog="Example: gtx demo")
def _choose_store(
    context: typer.Context,
    store: Annotated[
        str | None,
        typer.Option(metavar="DIR", show_default="$GTX_STORE, or ./gtx-store", help="The store's folder."),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find the Ethereum accounts behind sandwich attacks."""
    context.obj = store or os.environ.get("GTX_STORE")


def main() -> None:
    # Searching torch's modules for garbage, as they load and again at exit, slows training by a third.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    show_log()
    app(prog_name="gtx")
