"""An HTTP response as JSON-RPC replies."""

from functools import cache
from typing import Any

import msgspec
from msgspec import Raw, Struct

from .transport import Response, Unreachable


class Fault(Struct, gc=False):
    code: int | str = 0
    message: str = ""


class Reply[Result](Struct, gc=False):
    id: int | str | None = None
    result: Result | None = None
    error: Fault | str | None = None
    # In a batch, Infura puts a bare error in place of a reply.
    code: int | str | None = None
    message: str = ""

    def __post_init__(self) -> None:
        if self.code is not None and self.result is None and self.error is None:
            self.error = Fault(self.code, self.message)


class _UncheckedReply(Reply[Any], gc=False):
    result: Raw = Raw(b"null")


def parse(response: Response, kind: Any) -> list[Reply[Any]]:
    """The replies in a response. An HTTP error with none in it becomes one, with no id."""
    try:
        try:
            replies = _decode(response.body, Reply[kind])
        except msgspec.ValidationError:  # one malformed result must not cost the others of its batch
            replies = [_checked(reply, kind) for reply in _decode(response.body, _UncheckedReply)]
    except ValueError, RecursionError:
        replies = []
    if response.status != 200 and not any(reply.error for reply in replies):
        text = response.body[:2000].decode(errors="replace")
        return [Reply(error=f"HTTP {response.status} {'' if '<' in text else text}")]
    if not replies:
        raise Unreachable("a reply that is not JSON-RPC")
    return replies


def _decode(body: bytes, reply: Any) -> list[Any]:
    decoded = _decoder(reply).decode(body)
    return decoded if isinstance(decoded, list) else [decoded]


@cache
def _decoder(reply: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(list[reply] | reply)


def _checked(reply: _UncheckedReply, kind: Any) -> Reply[Any]:
    try:
        return Reply(
            reply.id,
            msgspec.json.decode(reply.result, type=kind | None),
            reply.error,
            reply.code,
            reply.message,
        )
    except msgspec.ValidationError as error:
        return Reply(reply.id, error=f"its answer is malformed: {error}")
