"""Amounts of memory, as people type them."""

import re

from gtx.etl.errors import InputError


def parse_bytes(text: str, option: str) -> int:
    """Such as `4GB` or `512 MiB`."""
    if not (typed := re.fullmatch(r"(\d{1,9}(?:\.\d+)?)\s*([mgt])(i?)b?", str(text).strip().lower())):
        raise InputError(f"{option} {str(text)[:40]!r} is not an amount of memory. Give one such as 4GB.")
    return int(float(typed[1]) * (1024 if typed[3] else 1000) ** (2 + "mgt".index(typed[2])))
