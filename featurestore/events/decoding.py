"""Write the SELECT that decodes an event's logs, following Solidity's ABI specification.

Each function here takes SQL for some bytes, and returns SQL for their value. That value is null if the
bytes do not encode the type, and so is any array or tuple around it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import count

from gtx.sql.text import identifier

from .signature import AbiType, Array, Event, Field, Struct, spell

WORD = 32

_PLACE = {
    "block_number": "The block that holds the log",
    "block_time": "The block's time, in UTC",
    "transaction_index": "Position in the block of the transaction that emitted it",
    "transaction_hash": "That transaction's hash",
    "log_index": "Position among the block's logs, from 0",
    "address": "The contract that emitted it",
}
_ANY_WORD = ("uint256", "int256", "bytes32")


def view_text(event: Event, addresses: Sequence[str]) -> str:
    """The view, in the form of a file in `sql/`."""
    names = column_names(event.fields, taken=list(_PLACE))
    in_data = [field.type for field in event.fields if not field.indexed]
    indexed = len(event.fields) - len(in_data)
    from_data, topics = _members(in_data, "log.data", depth=0), (f"log.topic{n}" for n in count(1))
    notes, columns, checks = dict(_PLACE), [], ["true"]
    for name, (kind, _, is_indexed) in zip(names, event.fields, strict=True):
        # A topic holds only the hash of an indexed string, array or tuple.
        is_hashed = is_indexed and (not isinstance(kind, str) or _is_dynamic(kind))
        notes[name] = f"{'Hash of the ' * is_hashed}{spell(kind)}"
        held = "bytes32" if is_hashed else kind
        columns.append(
            f"{_value(held, next(topics), 0) if is_indexed else next(from_data)} AS {identifier(name)}"
        )
        if held not in _ANY_WORD:  # leaving these out spares a query the columns that it does not use
            checks.append(f"{identifier(name)} IS NOT NULL")

    shape = [f"log.topic{n} IS {'NOT NULL' if n <= indexed else 'NULL'}" for n in (1, 2, 3)]
    shape.append(f"octet_length(log.data) {'>=' if any(map(_is_dynamic, in_data)) else '='} {_head(in_data)}")
    selected = ",\n        ".join(
        [
            "block_number, sent.block_time, transaction_index",
            "to_hex_text(sent.transaction_hash) AS transaction_hash, log_index",
            "to_hex_text(log.address) AS address",
            *columns,
        ]
    )
    header = [
        f"One row per log of {event}.",
        "@public",
        *(f"  {name}: {note}" for name, note in notes.items()),
    ]
    return "".join(f"-- {line}\n" for line in header) + (
        f"SELECT * FROM (\n"
        f"    SELECT\n        {selected}\n"
        f"    FROM stored_logs AS log\n"
        f"    LEFT JOIN stored_transactions AS sent USING (block_number, transaction_index)\n"
        f"    WHERE {' AND '.join([has_topic(event, addresses), *shape])}\n"
        f")\nWHERE {' AND '.join(checks)}"
    )


def has_topic(event: Event, addresses: Sequence[str]) -> str:
    """The condition on a row `log` of `stored_logs` that it has the event's topic, whatever its shape."""
    listed = ", ".join(f"unhex('{address[2:]}')" for address in addresses)
    return f"log.topic0 = unhex('{event.topic.hex()}')" + (
        f" AND log.address IN ({listed})" if listed else ""
    )


def column_names(fields: Sequence[Field], taken: list[str]) -> list[str]:
    """The fields' own names. DuckDB ignores case, so one that is taken in any case gets a `_` added."""
    names = []
    for position, field in enumerate(fields):
        name = field.name or f"arg{position}"
        while name.lower() in taken:
            name += "_"
        names.append(name)
        taken = [*taken, name.lower()]
    return names


def _value(kind: AbiType, encoded: str, depth: int) -> str:
    """`encoded` is exactly a static value, or starts with a dynamic one. `depth` keeps variables apart."""
    if isinstance(kind, Struct):
        return _struct(kind, encoded, depth)
    if isinstance(kind, Array):
        item = _value(kind.item, f"item{depth}", depth + 1)
        items = f"list_transform({_split(kind, encoded)}, lambda item{depth}: {item})"
        return _let("items", items, "CASE WHEN list_count(items) = len(items) THEN items END")
    if kind == "string":
        return f"decode(abi_bytes({encoded}), 'replace')"
    return f"to_hex_text(abi_bytes({encoded}))" if kind == "bytes" else _word(kind, encoded)


def _word(kind: str, word: str) -> str:
    digits = re.sub(r"\D", "", kind)
    if kind == "address":
        return f"to_hex_text(abi_unpadded({word}, 20))"
    if kind == "bool":
        return f"CASE abi_unpadded({word}, 1) WHEN unhex('00') THEN false WHEN unhex('01') THEN true END"
    if kind == "function" or kind.startswith("bytes"):
        size = int(digits or 24)  # a function is an address and a selector
        return f"CASE WHEN abi_is_zero({word}[{size + 1}:]) THEN to_hex_text({word}[:{size}]) END"
    size, is_signed = int(digits) // 8, kind.startswith("int")
    if size > 8:
        number = f"{'int' if is_signed else 'uint'}256_at({word}, 0)"
    else:
        number = f"try_cast({word}[25:] AS BIT)::{'BIGINT' if is_signed or size < 8 else 'UBIGINT'}"
    fits = f"abi_is_sign_extended({word}, {size})" if is_signed else f"abi_is_zero({word}[:{WORD - size}])"
    return number if size == WORD else f"CASE WHEN {fits} THEN {number} END"


def _struct(kind: Struct, encoded: str, depth: int) -> str:
    names = [identifier(name) for name in column_names(kind.fields, taken=[])]
    types = [field.type for field in kind.fields]
    members = zip(names, _members(types, encoded, depth), strict=True)
    struct = f"struct_pack({', '.join(f'{name} := {member}' for name, member in members)})"
    is_valid = " AND ".join(f"members.{name} IS NOT NULL" for name in names)
    checked = _let("members", struct, f"CASE WHEN {is_valid} THEN members END")
    return f"CASE WHEN octet_length({encoded}) >= {_head(types)} THEN {checked} END"


def _members(types: Sequence[AbiType], encoded: str, depth: int) -> Iterator[str]:
    """A tuple's head holds each static member itself, and the offset of each dynamic one."""
    start, head = 0, _head(types)
    for kind in types:
        end = start + _head([kind])
        slot = f"{encoded}[{start + 1}:{end}]"
        if _is_dynamic(kind):
            tail = f"CASE WHEN abi_size({slot}) >= {head} THEN {encoded}[abi_size({slot}) + 1:] END"
            yield _let(f"tail{depth}", tail, _value(kind, f"tail{depth}", depth + 1))
        else:
            yield _value(kind, slot, depth)
        start = end


def _split(kind: Array, encoded: str) -> str:
    """Each item's bytes. An array is like a tuple of its items, after their number if its type has none."""
    length, start = (str(kind.length), 0) if kind.length else (f"abi_size({encoded}[:{WORD}])", WORD)
    size = _head([kind.item])
    slots = f"abi_slots({encoded}, {start}, {size}, {length})"
    return f"abi_tails({encoded}, {start}, {slots})" if _is_dynamic(kind.item) else slots


def _let(name: str, value: str, use: str) -> str:
    """Name a value for the SQL that uses it. Each such level around an expression slows DuckDB's planning."""
    return f"list_transform([{value}], lambda {name}: {use})[1]"


def _is_dynamic(kind: AbiType) -> bool:
    if isinstance(kind, Array):
        return kind.length is None or _is_dynamic(kind.item)
    if isinstance(kind, Struct):
        return any(_is_dynamic(field.type) for field in kind.fields)
    return kind in ("bytes", "string")


def _head(types: Sequence[AbiType]) -> int:
    """The bytes that these members take at the start of a tuple."""
    size = 0
    for kind in types:
        if isinstance(kind, str) or _is_dynamic(kind):
            size += WORD
        elif isinstance(kind, Array):
            size += (kind.length or 0) * _head([kind.item])
        else:
            size += _head([field.type for field in kind.fields])
    return size
