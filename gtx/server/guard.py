"""Decide who may ask the server anything."""

import base64
import hmac
import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


class Guard:
    """With a token, every request must carry it. Without one, it must be addressed to this machine.

    A web page elsewhere can point its own name at 127.0.0.1, but the Host header then still has that name.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        if self._token:
            if hmac.compare_digest(_token_in(headers.get("authorization", "")), self._token.encode()):
                return None
            error = "Give the token as `Authorization: Bearer TOKEN`, or in a browser as the password."
            return JSONResponse({"error": error}, 401, {"WWW-Authenticate": 'Basic realm="gtx"'})
        with suppress(ValueError):
            if is_loopback(urlsplit("//" + headers.get("host", "")).hostname or ""):
                return None
        error = "This server answers only to localhost. Set GTX_SERVE_TOKEN to reach it by another name."
        return JSONResponse({"error": error}, 403)


def _token_in(authorization: str) -> bytes:
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return credentials.encode("latin-1")
    with suppress(ValueError):
        return base64.b64decode(credentials).partition(b":")[2]
    return b""
