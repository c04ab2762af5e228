"""Tab completion: the line that turns it on in a shell, and the file where that line belongs."""

import os
from functools import partial
from pathlib import Path

import click

from gtx.cli.options import together
from gtx.etl.errors import InputError

_SETUPS = {
    "bash": ("~/.bashrc", 'command -v gtx >/dev/null && eval "$(_GTX_COMPLETE=bash_source gtx)"'),
    "zsh": ("~/.zshrc", 'command -v gtx >/dev/null && eval "$(_GTX_COMPLETE=zsh_source gtx)"'),
    "fish": ("~/.config/fish/completions/gtx.fish", "_GTX_COMPLETE=fish_source gtx | source"),
}


def _show(context: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked and not context.resilient_parsing:
        print(_setup()[1])
        context.exit()


def _install(context: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked and not context.resilient_parsing:
        name, line = _setup()
        (path := Path(name).expanduser()).parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or line.encode() not in path.read_bytes():
            with path.open("a") as file:
                file.write(f"\n{line}\n")
        print(f"Completion is set up in {path}. It works in each new shell.")
        context.exit()


def _setup() -> tuple[str, str]:
    if (shell := Path(os.environ.get("SHELL", "")).name) not in _SETUPS:
        raise InputError("gtx completes in bash, zsh and fish. Set SHELL to the one that you use.")
    return _SETUPS[shell]


_action = partial(click.option, is_flag=True, is_eager=True, expose_value=False)
options = together(
    _action("--install-completion", callback=_install, help="Set up tab completion for your shell."),
    _action("--show-completion", callback=_show, help="Print the line that does so, to place it yourself."),
)
