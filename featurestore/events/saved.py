"""The decoded views of a store. Each is a file `events/NAME.json` with a signature, and never SQL."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from gtx.etl.checksums import checksum_list, replacing_checked, require_intact
from gtx.etl.errors import InputError, StoreError
from gtx.etl.sources.files.tables.patterns import ADDRESS
from gtx.etl.store import Store
from gtx.sql import catalog

from .decoding import view_text
from .signature import Event, parse_event

VIEW_NAME = re.compile(r"[a-z_][a-z0-9_]{0,127}")


class EventView(NamedTuple):
    name: str
    event: Event
    addresses: tuple[str, ...]  # the contracts whose logs it shows; none for all

    def definition(self) -> catalog.Definition:
        return catalog.Definition(self.name, view_text(self.event, self.addresses))


class _Record(msgspec.Struct):
    signature: str
    addresses: list[str]


def saved_names(store: Store) -> list[str]:
    return sorted(
        path.stem for path in (store.root / "events").glob("*.json") if VIEW_NAME.fullmatch(path.stem)
    )


def load(store: Store, name: str) -> EventView:
    """A store may come from anyone, so its records are checked like typed input."""
    path, remedy = _path(store, name), f"Run `gtx decode --remove {name}`, and decode the event again."
    require_intact(store.root, path, remedy)
    try:
        record = msgspec.json.decode(path.read_bytes(), type=_Record)
        if not all(re.fullmatch(ADDRESS, address) for address in record.addresses):
            raise ValueError("it lists something that is no address")
        return EventView(name, parse_event(record.signature), tuple(record.addresses))
    except (ValueError, InputError) as error:
        raise StoreError(f"{path} is damaged ({error}). {remedy}") from None


def save(store: Store, views: Iterable[EventView]) -> None:
    for name, event, addresses in views:
        with replacing_checked(_path(store, name)) as temporary:
            temporary.write_bytes(msgspec.json.encode(_Record(str(event), list(addresses))))


def remove(store: Store, name: str) -> None:
    if name not in (names := saved_names(store)):
        raise InputError(f"There is no decoded view {name!r}. The store has: {', '.join(names) or 'none'}.")
    _path(store, name).unlink()
    checksum_list(_path(store, name)).unlink(missing_ok=True)


def _path(store: Store, name: str) -> Path:
    return store.root / "events" / f"{name}.json"
