"""HTTP to one node. Nothing raised here holds more of the URL than its host."""

import sys
from typing import NamedTuple
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from ...errors import InputError, SourceError
from ...runtime.throttle import retry_after_seconds
from ...secrets import host_of, redact
from .limits import MOST_IN_FLIGHT

LARGEST_REPLY_BYTES = 256 << 20
_CONNECT_SECONDS = 5.0


class Unreachable(SourceError):
    """A request got no usable reply. Another may."""


class Response(NamedTuple):
    status: int
    body: bytes
    retry_after: float


class Transport:
    def __init__(self, url: str) -> None:
        self.host, self._url = host_of(url, "--rpc"), url.strip()
        self._session, self._is_closed = requests.Session(), False
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(pool_maxsize=2 * MOST_IN_FLIGHT))
        self._session.headers["Content-Type"] = "application/json"
        if urlsplit(self._url).hostname in ("localhost", "127.0.0.1", "::1"):
            # Compressing would cost both ends more than sending.
            self._session.headers["Accept-Encoding"] = "identity"
        # Once, not for each request: reading proxies and certificates from the environment is slow.
        try:
            self._request = self._session.prepare_request(requests.Request("POST", self._url))
        except ValueError:
            raise InputError("--rpc is not a valid URL. Check its host name.") from None
        self._settings = self._session.merge_environment_settings(self._url, {}, True, None, None)

    def post(self, body: bytes, timeout: float) -> Response:
        if self._is_closed:  # which ends the threads that are still at work
            raise SourceError(f"The connection to {self.host} is closed.")
        being_handled = sys.exception()
        try:
            request = self._request.copy()
            request.prepare_body(body, None)
            with self._session.send(
                request, timeout=(_CONNECT_SECONDS, timeout), allow_redirects=False, **self._settings
            ) as response:
                # In one read and with no copy: `response.content` joins pieces of 10 kB.
                is_compressed = "Content-Encoding" in response.headers
                content = response.raw.read(LARGEST_REPLY_BYTES, decode_content=is_compressed)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise Unreachable(self.redact(_root_cause(error, being_handled))) from None
        if len(content) == LARGEST_REPLY_BYTES:
            raise SourceError(
                f"{self.host} sent a reply of over {LARGEST_REPLY_BYTES >> 20} MB. Check the URL."
            )
        return Response(response.status_code, content, retry_after_seconds(response.headers))

    def redact(self, text: object) -> str:
        return redact(text, self._url)

    def close(self) -> None:
        self._is_closed = True
        self._session.close()


def _root_cause(error: BaseException, unrelated: BaseException | None) -> BaseException:
    """Short of the exception that the caller was handling, which has nothing to do with it."""
    while (cause := error.__cause__ or error.__context__) and cause is not unrelated:
        error = cause
    return error
