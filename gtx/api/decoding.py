"""`gtx decode`."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from gtx.etl.errors import InputError
from gtx.etl.sources.files.tables.addresses import AddressesLike, read_addresses
from gtx.etl.sources.files.tables.text import FileLike, read_text
from gtx.etl.store import Store, StoreLike
from gtx.etl.wording import count
from gtx.featurestore import views
from gtx.featurestore.events import saved
from gtx.featurestore.events.abi import events_in, events_in_json
from gtx.featurestore.events.decoding import has_topic
from gtx.featurestore.events.saved import VIEW_NAME, EventView
from gtx.featurestore.events.signature import Event, parse_event

MOST_CONTRACTS = 10_000


@dataclass(frozen=True)
class Decoded:
    view: str
    signature: str
    topic: str
    rows: int
    skipped: int  # logs with the event's topic, but another shape

    def __str__(self) -> str:
        skipped = f" Skipped {count(self.skipped, 'log')} with its topic but another shape."
        return f"{self.view}: {count(self.rows, 'row')} of {self.signature}.{skipped if self.skipped else ''}"


def decode(
    signature_or_abi: FileLike | Sequence[Any],
    *,
    name: str | None = None,
    address: AddressesLike | None = None,
    store: StoreLike = None,
) -> list[Decoded]:
    """Add a view with typed columns for an event, or for each event of an ABI. Later blocks appear in it too.

    `name` names the view, and replaces a decoded view of that name; for several events it is their prefix.
    `address` keeps only the logs of these contracts.
    """
    store, events = Store(store), _events(signature_or_abi)
    addresses = () if address is None else tuple(sorted(read_addresses(address)))
    if len(addresses) > MOST_CONTRACTS:
        raise InputError(f"--address takes up to {MOST_CONTRACTS:,} contracts. Filter the view by `address`.")
    new = [EventView(each, event, addresses) for each, event in _named(events, name).items()]
    for view in new:
        _refuse_taken(store, view, may_replace=name is not None)
    results = _count(store, new)
    (first, *_), is_bare = results, not any(field.indexed for event in events for field in event.fields)
    if len(events) == 1 and is_bare and first.skipped and not first.rows:
        raise InputError(
            f"None of the {count(first.skipped, 'log')} with the topic of {first.signature} has that shape. "
            "Mark the indexed fields, as in `address indexed from`, or give the contract's ABI file."
        )
    saved.save(store, new)
    return results


def remove_decoded(name: str, *, store: StoreLike = None) -> None:
    """Remove a view that `decode` added. The logs stay."""
    saved.remove(Store(store), name.lower())


def _events(given: FileLike | Sequence[Any]) -> list[Event]:
    if not isinstance(given, str | os.PathLike):
        return events_in("The ABI", given)
    if isinstance(given, str) and given.lstrip().startswith(("[", "{")):
        return events_in_json("The argument", given)
    if isinstance(given, str) and "(" in given and not os.path.exists(given):  # noqa: PTH110 (it can be long)
        return [parse_event(given)]
    if not os.path.exists(os.path.expanduser(given)):  # noqa: PTH110, PTH111
        raise InputError(f"{given} is neither a file nor a signature, such as `Sync(uint112 a, uint112 b)`.")
    return events_in_json(str(given), read_text(given))


def _named(events: Iterable[Event], name: str | None) -> dict[str, Event]:
    """By default `PairCreated` gives `pair_created`, and a second event of that name `pair_created_2`."""
    named: dict[str, Event] = {}
    for event in (events := list(events)):
        own = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|\$", "_", event.name)
        wanted = (own if name is None else name if len(events) == 1 else f"{name}_{own}").lower()
        if not VIEW_NAME.fullmatch(wanted):
            raise InputError(
                f"{wanted[:200]!r} cannot name a view. Give --name up to 128 letters, digits and _, "
                "starting with a letter."
            )
        numbered = [wanted, *(f"{wanted}_{number}" for number in range(2, len(events) + 1))]
        named[next(each for each in numbered if each not in named)] = event
    return named


def _refuse_taken(store: Store, view: EventView, *, may_replace: bool) -> None:
    if view.name in views.public_names():
        raise InputError(f"gtx has a view `{view.name}` of its own. Give another name with --name.")
    if may_replace or view.name not in saved.saved_names(store):
        return
    if (old := saved.load(store, view.name)) != view:
        decoded = "the logs of other contracts" if old.event == view.event else old.event
        raise InputError(
            f"The view `{view.name}` already decodes {decoded}. Give another name with --name, or run "
            f"`gtx decode --remove {view.name}` first."
        )


def _count(store: Store, new: list[EventView]) -> list[Decoded]:
    definitions = [view.definition() for view in new]
    with store.read() as reader:
        database = views.connect(reader, [used for each in definitions for used in each.uses])
        counts = ", ".join(f"count(*) FILTER ({has_topic(view.event, view.addresses)})" for view in new)
        (with_topic,) = database.execute(f"SELECT {counts} FROM stored_logs AS log").fetchall()
        results = []
        for view, definition, logs in zip(new, definitions, with_topic, strict=True):
            query = f"SELECT count(*) FROM ({definition.body})"
            rows = database.execute(query).fetchall()[0][0] if logs else 0
            results.append(
                Decoded(view.name, str(view.event), f"0x{view.event.topic.hex()}", rows, logs - rows)
            )
    return results
