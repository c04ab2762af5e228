"""What every command does with its arguments, beyond what Click does."""

import os
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

from gtx.etl.errors import InputError

_TAKE_A_URL = ("--rpc", "--etherscan-url", "--archive-url", "--scheduler")
_URL = re.compile(r"(-[\w:-]+ ?)?(https?|wss?)://", re.IGNORECASE)  # also with an option's name stuck to it
_RANGE = re.compile(r"-?[\d:][\d:.,_+/kmb]*(latest)?", re.IGNORECASE)
_STORE_ENTRIES = ("manifest.json", "watch.json", "data", "events", "features", "scores")


class Command(click.Command):
    def get_short_help_str(self, limit: int = 0) -> str:
        """The whole first line, which Click would cut."""
        return (self.help or "").partition("\n")[0]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # the shell is completing an unfinished line
            return super().parse_args(ctx, args)
        args = join_ranges(args)
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if given.count(option) > 1 and not option.multiple and not getattr(option, "is_flag", False):
                raise InputError(f"{option.opts[0]} is given twice. Give it once.")
        rest = super().parse_args(ctx, args)
        if output := ctx.params.get("output"):
            inputs = [ctx.params[each.name] for each in given if each.name != "output" and _names_files(each)]
            _check_output(Path(output), inputs)
        return rest


class Group(click.Group):
    command_class = Command

    def get_short_help_str(self, limit: int = 0) -> str:
        return self.help or ""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of their use, and not of the alphabet."""
        return list(self.commands)


def with_store_first(arguments: list[str]) -> list[str]:
    """`--store` may stand anywhere before a `--`. A stray URL is refused, or a message could echo its key."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    words = [
        part
        for word in arguments[:end]
        for part in (word.split("=", 1) if re.match(r"--[a-z-]+=", word) else [word])
    ]
    for before, word in pairwise(["", *words, ""]):
        if before == "--store" and (not word or word.startswith("--")):
            raise InputError("--store is empty. Give it a folder.")
        if _URL.match(word) and before not in (*_TAKE_A_URL, "--store"):
            raise InputError(
                f"A URL goes after a space and one of {', '.join(_TAKE_A_URL)}. Check the option."
            )
    if words.count("--store") > 1:
        raise InputError("--store is given twice. Give it once.")
    if "--store" in words:
        at = words.index("--store")
        words = words[at : at + 2] + words[:at] + words[at + 2 :]
    return words + arguments[end:]


def join_ranges(words: list[str]) -> list[str]:
    """As in cryo, `--blocks` may be repeated, or be followed by several ranges."""
    others: list[str] = []
    ranges: list[str] = []
    in_ranges = False
    for before, word in pairwise(["", *words]):
        goes_on = in_ranges and bool(_RANGE.fullmatch(word)) and not os.path.exists(word)  # noqa: PTH110
        if in_ranges := before in ("--blocks", "-b") or goes_on:
            ranges.append(word)
        elif word not in ("--blocks", "-b"):
            others.append(word)
    return ["--blocks", " ".join(ranges), *others] if ranges else words


def _names_files(parameter: click.Parameter) -> bool:
    return isinstance(parameter, click.Argument) or "FILE" in (parameter.metavar or "")


def _check_output(output: Path, inputs: list[Any]) -> None:
    """Refuse, before any work, to replace a file that the same command reads or that belongs to a store."""
    if not output.is_file():
        return
    path = output.resolve()
    names = [name for value in inputs for name in (value if isinstance(value, list | tuple) else [value])]
    if any(name and os.path.realpath(name) == str(path) for name in names):
        raise InputError(f"{output} is also an input, and would be lost. Give --output another file.")
    for folder in path.parents:
        if (folder / "leases").is_dir() and path.relative_to(folder).parts[0] in _STORE_ENTRIES:
            raise InputError(f"{output} belongs to a store. Give --output another file.")
