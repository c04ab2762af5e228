"""Ask a node for traces, in whichever of the two formats it has, and read them as calls."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Annotated, Any

from msgspec import Meta, field

from ...datasets.inner_transfers import Call
from ...errors import SourceError
from .client import MissingMethod, Node, Unanswered
from .replies import Item

Hashes = Mapping[int, str]  # of a block's transactions, by their index
Calls = dict[int, list[Call]]  # likewise

_Address = Annotated[str, Meta(pattern="^0x[0-9a-fA-F]{40}$")]
_Wei = Annotated[str, Meta(pattern="^0x[0-9a-fA-F]{0,64}$")]
_CALL_TRACER = {"tracer": "callTracer"}


class _Action(Item):
    call_type: str | None = None
    sender: _Address | None = field(default=None, name="from")
    to: _Address | None = None
    value: _Wei | None = None
    address: _Address | None = None  # of a created contract, or of one that destroys itself
    refund_address: _Address | None = None
    balance: _Wei | None = None


class _Trace(Item):
    """One call in the flat list of erigon, reth and Nethermind. A block's reward has no transaction."""

    type: str
    action: _Action
    trace_address: tuple[int, ...]
    subtraces: int
    result: _Action | None = None
    error: str | None = None
    transaction_hash: str | None = None


class _Frame(Item):
    """One call in the tree of geth's call tracer."""

    type: str
    sender: _Address = field(name="from")
    to: _Address | None = None
    value: _Wei | None = None
    error: str | None = None
    calls: list[_Frame] | None = None


class _Traced(Item):
    result: _Frame | None = None  # absent if tracing failed
    tx_hash: str | None = None  # absent in older nodes


def trace(node: Node, block: int, hashes: Hashes, is_whole_block: bool) -> Calls:
    """The calls of each of these transactions. Raises unless the node gives them all."""
    methods = (
        {} if is_whole_block else {name: way for name, way in _BY_HASH.items() if name not in node.lacks}
    )
    # One URL can front unlike nodes, so a method that was refused is tried again, last.
    for name in sorted(_BY_BLOCK, key=lambda name: name in node.lacks):
        methods[name] = _BY_BLOCK[name]
    for way in methods.values():
        try:
            calls = node.ask_until(partial(way, node, block, hashes))
        except MissingMethod:
            continue
        if isinstance(calls, Unanswered):
            raise SourceError(f"{node.host} gives no usable trace: {calls.reason}.")
        return calls
    raise MissingMethod(
        f"{node.host} offers neither {' nor '.join(_BY_BLOCK)}. Give --rpc a node with traces."
    )


def _trace_block(node: Node, block: int, hashes: Hashes) -> Calls | Unanswered:
    return _from_lists(node.ask("trace_block", [(hex(block),)], list[_Trace]), hashes)


def _trace_transactions(node: Node, _: int, hashes: Hashes) -> Calls | Unanswered:
    return _from_lists(
        node.ask("trace_transaction", [(each,) for each in hashes.values()], list[_Trace]), hashes
    )


def _debug_block(node: Node, block: int, hashes: Hashes) -> Calls | Unanswered:
    [listed] = node.ask("debug_traceBlockByNumber", [(hex(block), _CALL_TRACER)], list[_Traced])
    if isinstance(listed, Unanswered):
        return listed
    frames = {
        index: traced.result
        for index, traced in enumerate(listed)
        if traced.result and index in hashes and (traced.tx_hash or hashes[index]).lower() == hashes[index]
    }
    return (
        {i: list(_walk(frame)) for i, frame in frames.items()} if len(frames) == len(hashes) else _INCOMPLETE
    )


def _debug_transactions(node: Node, _: int, hashes: Hashes) -> Calls | Unanswered:
    calls = {}
    frames = node.ask("debug_traceTransaction", [(each, _CALL_TRACER) for each in hashes.values()], _Frame)
    for index, frame in zip(hashes, frames, strict=True):
        if isinstance(frame, Unanswered):
            return frame
        calls[index] = list(_walk(frame))
    return calls


_Way = Callable[[Node, int, Hashes], Calls | Unanswered]
_BY_HASH: dict[str, _Way] = {
    "trace_transaction": _trace_transactions,
    "debug_traceTransaction": _debug_transactions,
}
_BY_BLOCK: dict[str, _Way] = {"trace_block": _trace_block, "debug_traceBlockByNumber": _debug_block}
_INCOMPLETE = Unanswered("it leaves out transactions or calls of the stored block")


def _from_lists(answers: list[list[_Trace] | Unanswered], hashes: Hashes) -> Calls | Unanswered:
    by_hash = defaultdict(list)
    for answer in answers:
        if isinstance(answer, Unanswered):
            return answer
        for each in answer:
            by_hash[(each.transaction_hash or "").lower()].append(each)
    listed = {index: by_hash[each] for index, each in hashes.items()}
    if any(len(traces) != 1 + sum(each.subtraces for each in traces) for traces in listed.values()):
        return _INCOMPLETE
    return {index: list(map(_flat_call, traces)) for index, traces in listed.items()}


def _flat_call(trace: _Trace) -> Call:
    action = trace.action
    recipient = action.to or action.refund_address or (trace.result and trace.result.address)
    kind, value = action.call_type or trace.type, action.value or action.balance
    return _call(trace.trace_address, kind, action.sender or action.address, recipient, value, trace.error)


def _walk(frame: _Frame, path: tuple[int, ...] = ()) -> Iterator[Call]:
    yield _call(path, frame.type, frame.sender, frame.to, frame.value, frame.error)
    for place, inner in enumerate(frame.calls or ()):
        yield from _walk(inner, (*path, place))


def _call(path: tuple[int, ...], kind: str, sender: Any, recipient: Any, value: Any, error: Any) -> Call:
    parties = (bytes.fromhex((party or "")[2:]) for party in (sender, recipient))
    return Call(
        path, kind.lower(), next(parties), next(parties), int((value or "")[2:] or "0", 16), bool(error)
    )
