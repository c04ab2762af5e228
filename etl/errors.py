"""The errors that gtx shows to users. Each message names the cause and the remedy."""

from collections.abc import Sequence


class GtxError(Exception):
    """Base of every error that is reported as a message, not as a traceback."""


class InputError(GtxError):
    """An option, address or file that the user gave cannot be used."""


class StoreError(GtxError):
    """The store is damaged, foreign, or lacks what the command needs."""


class SourceError(GtxError):
    """A node or explorer refused a request, or kept answering wrongly."""


def name_some(items: Sequence[object], most: int = 5) -> str:
    """List the first few items for a message, and count the rest."""
    named = ", ".join(str(item) for item in items[:most])
    return named if len(items) <= most else f"{named} and {len(items) - most:,} more"
