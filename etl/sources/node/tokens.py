"""Ask a node for tokens' symbols and decimals."""

from collections.abc import Sequence

import pyarrow as pa

from ...blockset import BlockSet
from ...datasets import schema
from ...errors import SourceError
from ...runtime.progress import progress
from ...store import Store
from ...store.merge import merge_small_parts
from .client import Node, Unanswered

_SYMBOL, _DECIMALS = "0x95d89b41", "0x313ce567"
_CONTRACT_FAULTS = ("revert", "opcode", "invalid jump", "out of gas", "evm error")
_LONGEST_SYMBOL = 32
_TOKENS_PER_STEP = 500


def fetch_tokens(store: Store, node: Node, tokens: Sequence[str]) -> None:
    """Store a row for each token. One about which the node itself fails gets none, and can be asked again."""
    with progress("Naming tokens", len(tokens), "tokens") as advance:
        for start in range(0, len(tokens), _TOKENS_PER_STEP):
            step = tokens[start : start + _TOKENS_PER_STEP]
            if not (rows := _read(node, step)):
                raise SourceError(f"{node.host} answers no call about tokens.")
            with store.edit() as edit:
                edit.add(store.stage("tokens", "", BlockSet(), {"tokens": rows}))
            advance(len(step))
    merge_small_parts(store)


def _read(node: Node, tokens: Sequence[str]) -> pa.Table:
    calls = [({"to": token, "data": method}, "latest") for token in tokens for method in (_SYMBOL, _DECIMALS)]
    results = [_returned(answer) for answer in node.ask("eth_call", calls, str)]
    rows = [
        {"token": bytes.fromhex(token[2:]), "symbol": _symbol(symbol), "decimals": _decimals(decimals)}
        for token, symbol, decimals in zip(tokens, results[::2], results[1::2], strict=True)
        if symbol is not None and decimals is not None
    ]
    return pa.Table.from_pylist(rows, schema("tokens"))


def _returned(answer: str | Unanswered) -> bytes | None:
    """What the contract returned, which is nothing where it lacks the method. None where the node failed."""
    if isinstance(answer, Unanswered):
        return b"" if any(word in answer.reason.lower() for word in _CONTRACT_FAULTS) else None
    try:
        return bytes.fromhex(answer.removeprefix("0x"))
    except ValueError:
        return None


def _symbol(returned: bytes) -> str | None:
    """Most tokens return a string, after its offset and length. A few old ones return 32 padded bytes."""
    text = returned if len(returned) == 32 else returned[64 : 64 + int.from_bytes(returned[32:64])]
    printable = "".join(filter(str.isprintable, text.decode(errors="ignore")))
    return printable.strip()[:_LONGEST_SYMBOL] or None


def _decimals(returned: bytes) -> int | None:
    decimals = int.from_bytes(returned[:32])
    return decimals if len(returned) >= 32 and decimals <= 255 else None
