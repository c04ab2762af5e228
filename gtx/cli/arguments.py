"""Mend or refuse command lines that the parser would misread, or would echo with a key in them."""

import re
import shlex
import sys

from gtx.etl.errors import InputError

_BLOCKS = ("--blocks", "-b")
_TAKE_A_URL = ("--rpc", "--etherscan-url", "--scheduler")
_TAKE_ONE_VALUE = ("--addresses", "--labels", "--features", "--store")
_URL = re.compile(r"(https?|wss?)://", re.IGNORECASE)
_SUGGESTION = re.compile(r"\bgtx (fetch|import|label|features|cascade|verify|status)\b")
_RANGE = re.compile(r"-?[\d:][\d:.,_+/kmb]*(latest)?", re.IGNORECASE)


def tidy(arguments: list[str]) -> list[str]:
    """`--store` may follow the command, and `--blocks` may be repeated or take several ranges, as in cryo."""
    words = [part for word in arguments for part in _split_option(word)]
    for before, word in zip(["", *words], words, strict=False):
        if _URL.match(word) and before not in _TAKE_A_URL:
            raise InputError("A URL goes right after --rpc or --etherscan-url. Check the option before it.")
        if before == "--store" and not word:
            raise InputError("--store is empty. Give it a folder.")
    for option in _TAKE_ONE_VALUE:
        if words.count(option) > 1:
            raise InputError(f"{option} is given twice. Give it once.")
    if "--store" in words[:-1]:
        at = words.index("--store")
        words = words[at : at + 2] + words[:at] + words[at + 2 :]
    return _join_ranges(words) if "fetch" in words else words


def with_store_reminder(message: str) -> str:
    """A suggested command, pasted as it is, would act on another store."""
    words = [part for word in sys.argv[1:] for part in _split_option(word)]
    if "--store" in words[:-1] and _SUGGESTION.search(message):
        return (
            f"{message}\nTo each gtx command, add: --store {shlex.quote(words[words.index('--store') + 1])}"
        )
    return message


def _split_option(word: str) -> list[str]:
    return word.split("=", 1) if re.match(r"--[a-z-]+=", word) else [word]


def _join_ranges(words: list[str]) -> list[str]:
    others: list[str] = []
    ranges: list[str] = []
    in_ranges = False
    for before, word in zip(["", *words], words, strict=False):
        in_ranges = before in _BLOCKS or (in_ranges and bool(_RANGE.fullmatch(word)))
        if in_ranges:
            ranges.append(word)
        elif word not in _BLOCKS:
            others.append(word)
    return [*others, "--blocks", " ".join(ranges)] if ranges else words
