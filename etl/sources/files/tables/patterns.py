"""How users spell addresses, hashes, names and paths. It imports no polars, so that one check starts fast."""

import os
import re

HEX_ADDRESS = "[0-9a-fA-F]{40}"
# These three match lowercase text.
ADDRESS = "0x[0-9a-f]{40}"
ADDRESS_OR_HASH_DIGITS = "([0-9a-f]{40}|[0-9a-f]{64})"
ENS_NAME = r"^([^\s.,;/\\]+\.)+eth$"


def names_a_file(text: str) -> bool:
    """True also for a path that does not exist, so that a mistyped one is reported as a missing file."""
    looks_like_path = re.fullmatch(r"[^,]*(/[^,]*|\.(?!eth$)[a-z]+)", text.strip(), re.IGNORECASE)
    return bool(looks_like_path) or os.path.isfile(text)  # noqa: PTH113 (Path raises on long lists)


def split_list(text: str) -> list[str]:
    return re.findall(r"[^\s,;]+", text)
