"""The interactive prompt of `gtx sql`."""

import logging
import os
import signal
from pathlib import Path

import duckdb
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from gtx.api.querying import connect, explaining_errors
from gtx.cli.interrupts import stopping_on_ctrl_c
from gtx.cli.options import Format
from gtx.cli.output.printing import print_rows
from gtx.etl.errors import GtxError
from gtx.featurestore.db.database import without_ending
from gtx.sql.text import identifier, literal

log = logging.getLogger(__name__)

_HELP = "End a query with ;   .views lists the views   .columns VIEW describes one   .quit or Ctrl-D leaves"
_VIEWS = "SELECT view_name AS view, comment AS description FROM duckdb_views() WHERE comment IS NOT NULL"
_COLUMNS = (
    "SELECT column_name, data_type AS type, comment AS description FROM duckdb_columns() WHERE table_name"
)


def run_prompt(store: str | None, format: Format | None) -> None:
    connection = connect(store)
    views = [name for name, _ in connection.sql(_VIEWS).fetchall()]
    columns = {name for name, *_ in connection.sql(f"{_COLUMNS} IN ?", params=[views]).fetchall()}
    session: PromptSession[str] = PromptSession(
        history=_history(),
        completer=WordCompleter([*views, *sorted(columns)]),
        complete_while_typing=False,
    )
    log.info(f"Views: {', '.join(views)}\n{_HELP}")
    signal.set_wakeup_fd(-1)  # from here on Ctrl-C ends an entry, not the command
    typed = ""
    while True:
        try:
            typed = f"{typed}\n{session.prompt('...> ' if typed else 'gtx> ')}".strip()
            if typed.rstrip(";").lower() in (".quit", ".exit", "quit", "exit"):
                return
            if typed.startswith(".") or without_ending(typed) != typed:
                entry, typed = typed, ""
                _answer(connection, entry, format, store)
        except KeyboardInterrupt:
            typed = ""
        except EOFError:
            return


def _answer(
    connection: duckdb.DuckDBPyConnection, entry: str, format: Format | None, store: str | None
) -> None:
    match entry.rstrip(";").split():
        case [".views" | ".tables"]:
            entry = _VIEWS
        case [".columns" | ".schema", view]:
            entry = f"{_COLUMNS} = {literal(view.lower())}"
            if not connection.sql(entry).fetchall():
                entry = f"DESCRIBE {identifier(view)}"  # which fails, and names the views
        case _ if entry.startswith("."):
            log.info(_HELP)
            return
    try:
        with stopping_on_ctrl_c(), explaining_errors(store):
            for statement in connection.extract_statements(entry):
                if (rows := connection.sql(without_ending(statement.query))) is not None:
                    print_rows(rows, format)
    except (GtxError, OSError) as error:
        log.info(str(error))


def _history() -> History:
    path = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "gtx" / "sql_history"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
    except OSError:  # a read-only home
        return InMemoryHistory()
    return FileHistory(path)
