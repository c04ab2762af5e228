"""An HTTP response as JSON-RPC replies."""

from functools import cache
from typing import Any

import msgspec

from .replies import RawReply, Reply
from .transport import Response, Unreachable

_RAW_DECODER = msgspec.json.Decoder(list[RawReply] | RawReply)


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(list[Reply[kind]] | Reply[kind])


def parse(response: Response, kind: Any) -> list[Reply[Any]]:
    """The replies in a response. An HTTP error with none in it becomes one, with no id."""
    try:
        try:
            replies = _listed(_decoder(kind).decode(response.body))
        except msgspec.ValidationError:
            replies = [_checked(reply, kind) for reply in _listed(_RAW_DECODER.decode(response.body))]
    except (ValueError, RecursionError):
        replies = []
    if response.status != 200 and not any(reply.error for reply in replies):
        text = response.body[:200].decode(errors="replace")
        return [Reply(error=f"HTTP {response.status} {'' if '<' in text else text}")]
    if not replies:
        raise Unreachable("a reply that is not JSON-RPC")
    return replies


def _listed(decoded: Any) -> list[Any]:
    return decoded if isinstance(decoded, list) else [decoded]


def _checked(reply: RawReply, kind: Any) -> Reply[Any]:
    """One malformed result must not cost the others of its batch."""
    try:
        return Reply(reply.id, msgspec.json.decode(reply.result, type=kind | None), reply.error)
    except msgspec.ValidationError as error:
        return Reply(reply.id, error=f"its answer is malformed: {error}")
