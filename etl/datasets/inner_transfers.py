"""One row per move of ether inside a traced transaction. Its own value is in `transactions`."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ._declaration import Column, Dataset, Type

DATASET = Dataset(
    name="inner_transfers",
    kind="traces",
    key=("block_number", "transaction_index", "transfer_index"),
    columns={
        "block_number": Column(Type.BIGINT, required=True),
        "transaction_index": Column(Type.INTEGER, required=True),
        "transfer_index": Column(Type.INTEGER, required=True),  # from 0 in each transaction
        "from_address": Column(Type.ADDRESS, required=True),
        "to_address": Column(Type.ADDRESS, required=True),
        "value_wei": Column(Type.WEI),
    },
)

# A delegatecall repeats its parent's value, a callcode pays itself, and a staticcall can pay no one.
_PAYING_KINDS = {"call", "create", "create2", "suicide", "selfdestruct"}


class Call(NamedTuple):
    """One step of a trace. A source may leave out inner ones that neither carry value nor fail."""

    path: tuple[
        int, ...
    ]  # its place among its parent's calls, after theirs; empty for the transaction itself
    kind: str  # in lowercase
    sender: bytes
    recipient: bytes
    value: int
    failed: bool


def transfers(calls: Iterable[Call]) -> Iterator[Call]:
    """The inner calls of one transaction that moved ether, in the order in which they ran."""
    reverted: tuple[int, ...] | None = None
    for call in sorted(calls):
        if reverted is not None and call.path[: len(reverted)] == reverted:
            continue  # undone with its parent, though it shows no error of its own
        if call.failed:
            reverted = call.path
        elif call.path and call.value and call.kind in _PAYING_KINDS and call.sender != call.recipient:
            yield call
