"""The events of a contract's ABI."""

import json
import logging
from collections.abc import Sequence
from typing import Any

from gtx.etl.errors import InputError, name_some
from gtx.etl.sources.files.tables.text import refuse_deep_json

from .signature import NAME, Event, parse_event

log = logging.getLogger(__name__)

MOST_EVENTS = 500


def events_in_json(source: str, text: str) -> list[Event]:
    """Read an ABI by itself, in a compiler's artifact, or in the reply to Etherscan's `getabi`."""
    abi: Any = text
    try:
        # Each wrapper can hold the ABI as text again.
        while not isinstance(abi, list):
            if isinstance(abi, str):
                refuse_deep_json(source, abi)
                abi = json.loads(abi)
            else:
                abi = [abi] if "type" in abi else abi["abi" if "abi" in abi else "result"]
    except (ValueError, KeyError, TypeError) as error:
        cause = f" in valid JSON ({error})" if isinstance(error, ValueError) and abi is text else ""
        raise InputError(f"{source} holds no ABI{cause}. Give the list of a contract's interface.") from None
    return events_in(source, abi)


def events_in(source: str, abi: Sequence[Any]) -> list[Event]:
    """Each entry is an object, or a line of Solidity as ethers takes them. Only the events are read."""
    signatures, anonymous = [], []
    try:
        for entry in abi:
            if isinstance(entry, str):
                signatures += [entry] if entry.split()[:1] == ["event"] else []
            elif entry.get("type") == "event" and entry.get("anonymous"):
                anonymous.append(_name(entry))
            elif entry.get("type") == "event":
                signatures.append(f"{_name(entry)}({', '.join(map(_field, entry['inputs']))})")
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{source} has an entry that is not as the ABI specifies: {cause}.") from None
    if anonymous:
        log.warning(f"Anonymous events have no topic to find their logs by: {name_some(anonymous)}.")
    if not 0 < len(signatures) <= MOST_EVENTS:
        raise InputError(
            f"{source} has {len(signatures):,} events; gtx decodes 1 to {MOST_EVENTS} at a time. "
            "For a proxy, give the ABI of its implementation."
        )
    return list(dict.fromkeys(map(parse_event, signatures)))


def _field(entry: dict[str, Any]) -> str:
    kind = entry["type"]
    if kind.startswith("tuple"):
        kind = f"({', '.join(map(_field, entry['components']))}){kind.removeprefix('tuple')}"
    return f"{kind}{' indexed' if entry.get('indexed') else ''} {_name(entry)}"


def _name(entry: dict[str, Any]) -> str:
    if (name := entry.get("name") or "") and not NAME.fullmatch(name):
        raise ValueError(f"{name[:60]!r} is no name in Solidity")
    return name
