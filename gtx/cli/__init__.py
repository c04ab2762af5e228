"""The `gtx` command. Each subcommand's module is imported only when it is used, to start quickly."""

import atexit
import errno
import gc
import logging
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from gtx.cli.arguments import tidy, with_store_reminder
from gtx.cli.interrupts import stopping_on_ctrl_c
from gtx.etl.errors import GtxError, InputError

_MODULES = {
    "demo": "demo",
    "status": "status",
    "fetch": "fetch",
    "import": "import_",
    "label": "label",
    "features": "features",
    "cascade": "cascade",
    "report": "report",
    "sql": "sql",
    "verify": "verify",
}
_GROUP_OF = {
    **dict.fromkeys(("train", "score", "evaluate", "explain"), "cascade"),
    **dict.fromkeys(("build", "export", "correlate"), "features"),
}
_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_REMEDIES = {
    errno.ENOSPC: "Free some space and run the command again; what was stored is kept.",
    errno.EDQUOT: "Free some space and run the command again; what was stored is kept.",
    errno.EFBIG: "Raise the limit on file size and run the command again; what was stored is kept.",
    errno.EACCES: "Choose a folder that you may read and write.",
    errno.EROFS: "Choose a folder that you may write to.",
}


class _LazyCommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if (group := _GROUP_OF.get(cmd_name)) and not ctx.resilient_parsing:
            raise InputError(f"There is no command `gtx {cmd_name}`. Try `gtx {group} {cmd_name}`.")
        # An unknown name loads them all, so that Typer can suggest the nearest.
        for name in [cmd_name] if cmd_name in _MODULES else _MODULES:
            command = typer.main.get_command(import_module(f"gtx.cli.{_MODULES[name]}").app)
            command.name = name
            self.commands[name] = command
        return self.commands.get(cmd_name)

    def invoke(self, ctx: Any) -> Any:
        try:
            with stopping_on_ctrl_c():
                result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader has what it wanted. Python flushes once more on exit, so give that somewhere to go.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(141) from None
        return result


app = typer.Typer(
    cls=_LazyCommands,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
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
        Path | None,
        typer.Option(
            metavar="DIR", envvar="GTX_STORE", show_default="./gtx-store", help="The store's folder."
        ),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find the Ethereum accounts behind sandwich attacks."""
    context.obj = store


def main() -> None:
    # Imports make many objects that all stay in use. Searching them for garbage, while they load and
    # again at exit, costs a quick command a tenth of its time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    logging.getLogger("gtx").addHandler(logging.StreamHandler())
    logging.getLogger("gtx").setLevel(logging.INFO)
    try:
        app(tidy(sys.argv[1:]), prog_name="gtx")
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            _end_at_once(_INTERRUPTED)
        raise
    except GtxError as error:
        _fail(str(error))
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        _fail(_with_remedy(f"{error.strerror or error}{where}."))
    except MemoryError:
        _fail("Out of memory. Work on fewer blocks or accounts at a time.")
    except Exception as error:
        if "duckdb" not in sys.modules or not isinstance(error, sys.modules["duckdb"].Error):
            raise
        from gtx.api.querying import describe_failure

        message = describe_failure(error)
        message = _with_remedy(message)
        is_unexplained = "sql" not in sys.argv and message == str(error).strip()
        _fail(message + "\nA damaged file can cause this. Run `gtx verify`." * is_unexplained)


def _with_remedy(message: str) -> str:
    """Libraries pass on the system's words for a failure, but not always its number."""
    return " ".join(
        [message, *(remedy for code, remedy in _REMEDIES.items() if os.strerror(code) in message)]
    )


def _end_at_once(code: int) -> NoReturn:
    """The command has tidied up by now, but Python would still wait for each thread's request in flight."""
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(code)


def _fail(message: str) -> NoReturn:
    print(f"error: {with_store_reminder(message)}".rstrip(), file=sys.stderr)
    sys.exit(1)
