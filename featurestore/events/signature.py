"""An event's signature, as Solidity writes it: `Transfer(address indexed from, ..., uint256 value)`."""

import re
from collections import deque
from typing import NamedTuple

from gtx.etl.errors import InputError

LONGEST_SIGNATURE = 10_000
DEEPEST_TYPE = 8
NAME = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")

_EXAMPLE = "Transfer(address indexed from, address indexed to, uint256 value)"
_TOO_DEEP = f"arrays and tuples may nest up to {DEEPEST_TYPE} deep"
_ALIASES = {"uint": "uint256", "int": "int256", "byte": "bytes1"}
_ELEMENTARY = {
    *("address", "bool", "string", "bytes", "function"),
    *(f"{sign}int{8 * size}" for sign in ("u", "") for size in range(1, 33)),
    *(f"bytes{size}" for size in range(1, 33)),
}


class Array(NamedTuple):
    item: AbiType
    length: int | None  # None if each value states its own


class Field(NamedTuple):
    type: AbiType
    name: str  # may be empty
    indexed: bool = False


class Struct(NamedTuple):
    fields: tuple[Field, ...]


type AbiType = str | Array | Struct


class Event(NamedTuple):
    name: str
    fields: tuple[Field, ...]

    def __str__(self) -> str:
        return self.name + spell(Struct(self.fields))

    @property
    def topic(self) -> bytes:
        """The first topic of its logs."""
        from eth_hash.auto import keccak

        return keccak((self.name + spell(Struct(self.fields), with_names=False)).encode())


def spell(kind: AbiType, *, with_names: bool = True) -> str:
    """Without names, this is the canonical form that a topic is the hash of."""
    if isinstance(kind, str):
        return kind
    if isinstance(kind, Array):
        return f"{spell(kind.item, with_names=with_names)}[{kind.length or ''}]"
    if not with_names:
        return f"({','.join(spell(field.type, with_names=False) for field in kind.fields)})"
    fields = (f"{spell(field.type)}{' indexed' * field.indexed} {field.name}" for field in kind.fields)
    return f"({', '.join(map(str.rstrip, fields))})"


def parse_event(text: str) -> Event:
    """Read a declaration from Solidity source, or a signature as Etherscan shows it above a log."""
    if len(text) > LONGEST_SIGNATURE:
        raise InputError(f"A signature may have up to {LONGEST_SIGNATURE:,} characters.")
    plain = re.sub(r"(?s)//[^\n]*|/\*.*?\*/", " ", text)
    plain = re.sub(r"index_topic_\d\s+(\S+)", r"\1 indexed", plain)
    plain = re.sub(r"^\s*event\s+|[\s;]+$|\bpayable\b|\btuple\s*(?=\()", " ", plain)
    tokens = deque(re.findall(r"[\w$]+|\S", plain))
    try:
        if not NAME.fullmatch(name := _next(tokens)):
            raise ValueError("it must start with the event's name")
        fields = _fields(tokens, depth=0)
        if list(tokens) == ["anonymous"]:
            raise ValueError("an anonymous event has no topic to find its logs by")
        if tokens:
            raise ValueError(f"{tokens[0]!r} follows the closing bracket")
        if sum(field.indexed for field in fields) > 3:
            raise ValueError("at most three fields can be indexed")
    except ValueError as error:
        raise InputError(
            f"Cannot decode {text[:200]!r}: {error}. A signature looks like: {_EXAMPLE}"
        ) from None
    return Event(name, fields)


def _fields(tokens: deque[str], depth: int) -> tuple[Field, ...]:
    _expect(tokens, "(")
    fields: list[Field] = []
    while not _take(tokens, ")"):
        if fields:
            _expect(tokens, ",")
        kind, indexed = _type(tokens, depth), not depth and _take(tokens, "indexed")
        fields.append(Field(kind, tokens.popleft() if tokens and NAME.fullmatch(tokens[0]) else "", indexed))
    if depth and not fields:
        raise ValueError("a tuple needs a field")
    return tuple(fields)


def _type(tokens: deque[str], depth: int) -> AbiType:
    if depth > DEEPEST_TYPE:
        raise ValueError(_TOO_DEEP)
    kind: AbiType
    if tokens and tokens[0] == "(":
        kind = Struct(_fields(tokens, depth + 1))
    elif (kind := _ALIASES.get(word := _next(tokens), word)) not in _ELEMENTARY:
        raise ValueError(
            f"{word!r} is no type of the ABI. Write a contract or interface as address, an enum as uint8, "
            "and a struct as its fields in brackets; or give the ABI file"
        )
    while _take(tokens, "["):
        length = int(tokens.popleft()) if tokens and re.fullmatch("[1-9][0-9]{0,5}", tokens[0]) else None
        _expect(tokens, "]")
        if _depth(kind := Array(kind, length)) + depth > DEEPEST_TYPE:
            raise ValueError(_TOO_DEEP)
    return kind


def _depth(kind: AbiType) -> int:
    if isinstance(kind, str):
        return 0
    return 1 + (
        _depth(kind.item) if isinstance(kind, Array) else max(_depth(each.type) for each in kind.fields)
    )


def _next(tokens: deque[str]) -> str:
    if not tokens:
        raise ValueError("it ends too soon")
    return tokens.popleft()


def _take(tokens: deque[str], wanted: str) -> bool:
    return bool(tokens and tokens[0] == wanted and tokens.popleft())


def _expect(tokens: deque[str], wanted: str) -> None:
    if (found := _next(tokens)) != wanted:
        raise ValueError(f"{found!r} stands where {wanted!r} should")
