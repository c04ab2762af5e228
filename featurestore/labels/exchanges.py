"""Swap events, as gtx's own list and a user's file describe them."""

import re
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from gtx.etl.errors import InputError
from gtx.sql import catalog
from gtx.sql.text import literal

# The fields that `decoded_swaps` reads, with the sizes that it can read them in.
_ROLES = {
    **dict.fromkeys(("in0", "in1", "out0", "out1"), (16, 32)),
    **dict.fromkeys(("pool", "token0", "token1"), (20, 32)),
    **dict.fromkeys(("coin0", "coin1", "pays0", "sqrt_price", "liquidity"), (32,)),
}
_FIELD = re.compile(r"(\w+)(?::([1-9]\d{0,3}))?")
_WORD = 32


class Exchange(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    protocol: Annotated[str, msgspec.Meta(pattern=r"^\w{1,40}$")]
    data: str
    topic: Annotated[str, msgspec.Meta(pattern=r"^(0x[0-9a-fA-F]{64})?$")] = ""
    indexed: str = ""
    ether_sides: tuple[Literal[0, 1], ...] = ()
    separate_vault: bool = False

    def __post_init__(self) -> None:
        places = self.places()
        if not (places.keys() & {"in0", "out0"} and places.keys() & {"in1", "out1"}):
            raise ValueError("its fields must include in0 or out0, and in1 or out1")
        if _size(self.indexed) not in ((0, 32, 64, 96) if self.topic else (0,)):
            raise ValueError("`indexed` must name the up to three topics that follow `topic`")

    def places(self) -> dict[str, dict[str, int]]:
        """The first and the last byte of each role, from 1, in the indexed topics and then the data."""
        places, end = {}, 0
        for name, size in _fields(f"{self.indexed} {self.data}"):
            end += size
            if name in _ROLES:
                if size not in _ROLES[name] or name in places:
                    raise ValueError(f"{name} must come once, in {' or '.join(map(str, _ROLES[name]))} bytes")
                places[name] = {"first": end - size + 1, "last": end}
        return places

    def shape(self) -> tuple[str, int, int]:
        """What tells its logs from others: the topic, the number of topics and the size of the data."""
        return self.topic.lower(), bool(self.topic) + _size(self.indexed) // _WORD, _size(self.data)


class _File(msgspec.Struct, forbid_unknown_fields=True):
    exchange: list[Exchange] = []


def _fields(text: str) -> list[tuple[str, int]]:
    fields = []
    for word in text.replace(",", " ").split():
        if not (field := _FIELD.fullmatch(word)):
            raise ValueError(f"{word[:40]!r} is not a field's name, or a name and its bytes such as in0:16")
        fields.append((field[1].lower(), int(field[2] or _WORD)))
    return fields


def _size(text: str) -> int:
    return sum(size for _, size in _fields(text))


def parse_exchanges(text: str, source: object) -> list[Exchange]:
    try:
        return msgspec.toml.decode(text, type=_File).exchange
    except msgspec.DecodeError as error:
        raise InputError(
            f"{source} is not a list of exchanges: {error}. See 'Adding an exchange' in docs/labelling.md."
        ) from None


@cache
def built_in() -> list[Exchange]:
    path = Path(catalog.__file__).parent / "ledger/exchanges.toml"
    return parse_exchanges(path.read_text(encoding="utf-8"), path)


def as_view(exchanges: list[Exchange]) -> str:
    """The SQL of `swap_events`. Of two exchanges with one event, the later counts."""
    rows = []
    for number, ((topic, *sizes), each) in enumerate({each.shape(): each for each in exchanges}.items()):
        places = each.places()
        values = [
            literal(f"{each.protocol} {number}"),
            literal(each.protocol),
            f"unhex('{topic[2:]}')",
            *sizes,
        ]
        values += [
            list(each.ether_sides),
            each.separate_vault,
            *(places.get(role, "NULL") for role in _ROLES),
        ]
        rows.append(f"({', '.join(map(str, values))})")
    columns = (
        f"name, protocol, topic, topic_count, data_size, ether_sides, separate_vault, {', '.join(_ROLES)}"
    )
    return f"SELECT * FROM (VALUES {', '.join(rows)}) AS events({columns})"
