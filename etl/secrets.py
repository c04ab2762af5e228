"""Keep keys out of messages. They sit in a URL's user part, path or query."""

import re
from base64 import b64encode
from urllib.parse import unquote, unquote_to_bytes, urlsplit

from .errors import InputError

_SHORTEST_SECRET = 6
_LONGEST_QUOTE = 300


def host_of(url: str, option: str) -> str:
    """The scheme, host and port: all of a URL that is safe to show. `option` is where the user gave it."""
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    except ValueError:
        pass
    raise InputError(f"{option} must be a URL that starts with http:// or https://.")


def redact(text: object, url: str, *keys: str) -> str:
    """A server's or library's words, shortened, printable, and without the keys or any secret of `url`."""
    parts = urlsplit(url)
    in_path = [piece for piece in parts.path.split("/") if len(piece) >= _SHORTEST_SECRET]
    in_query = [pair.rpartition("=")[2] for pair in parts.query.split("&")]
    secrets = {*keys, parts.username, parts.password, *in_path}
    secrets |= {value for value in in_query if len(value) >= _SHORTEST_SECRET}
    if parts.username or parts.password:  # as the Authorization header holds them
        pair = f"{parts.username}:{parts.password or ''}"
        spellings = (unquote_to_bytes(pair), unquote(pair).encode("latin-1", "replace"))
        secrets |= {b64encode(spelling).decode().rstrip("=") for spelling in spellings}
    shown = str(text)
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        shown = shown.replace(secret, "***").replace(unquote(secret), "***")
    return re.sub(r"[\x00-\x20\x7f-\x9f]+", " ", shown).strip()[:_LONGEST_QUOTE]
