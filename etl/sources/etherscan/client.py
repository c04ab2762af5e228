"""Calls to Etherscan API V2, whose errors arrive as HTTP 200 with a text to read."""

import re
import threading
import time
from typing import Any

import msgspec
import requests
from requests.adapters import HTTPAdapter
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from ...errors import InputError, SourceError
from ...runtime.throttle import Throttle, retry_after_seconds
from ...secrets import host_of, redact
from .urls import chain_to_fetch

ETHERSCAN_URL = "https://api.etherscan.io/v2/api"
FREE_RATE = 3.0
MOST_CONNECTIONS = 32

_ATTEMPTS = 10
_FEW_ATTEMPTS = 3  # for a 403, and for a service that has never answered
_TIMEOUTS = (10, 90)  # to connect and to answer; Etherscan gives up on a query after about 30 s

# Checked in order, since the daily quota's text also says "rate limit".
_REMEDIES = {
    r"community free api limit": "That quota is shared by all free keys. Wait until it resets, or use a paid "
    "key, --etherscan-url or --rpc.",
    r"daily|per day|credits": "The day's quota is spent; it renews tomorrow.",
    r"too many invalid api key": "Check ETHERSCAN_API_KEY, and wait a minute.",
    r"(invalid|missing).{0,12}api ?key": "Set ETHERSCAN_API_KEY to a valid key.",
    r"not supported for this chain": "This chain needs a paid plan. Use --etherscan-url or --rpc instead.",
    r"unsupported chainid|chain not supported": "Check --chain.",
    r"deprecated v1": f"Leave out --etherscan-url, or use {ETHERSCAN_URL}.",
}
_RATE_LIMITED = r"rate limit|too many requests"
_BUSY = r"temporarily unavailable|too busy|unexpected e(rror|xception)"


class Refused(SourceError):
    """The service does not take this call. It may take another."""


class QueryTimeout(SourceError):
    """The service gave up on a range of blocks."""


class _Transient(SourceError):
    """A failure that a later try may not meet."""


class _Forbidden(_Transient, Refused):
    """A load balancer can give a stray 403, so only several in a row are a refusal."""


class _Reply(msgspec.Struct):
    status: str | int | None = None
    message: str | None = None
    result: Any = None
    error: Any = None


class Client:
    def __init__(
        self,
        url: str | None,
        key: str | None,
        chain: str | int | None,
        stored_chain: int | None,
        rate: float | None,
    ) -> None:
        self.url, self._key = (url or ETHERSCAN_URL).strip(), (key or "").strip()
        self.host = host_of(self.url, "--etherscan-url")
        self.chain_id = chain_to_fetch(self.url, chain, stored_chain)
        if self.url == ETHERSCAN_URL and not self._key:
            raise InputError(
                "Fetching histories needs a source. Set ETHERSCAN_API_KEY (etherscan.io gives free keys), "
                "or give --etherscan-url or --rpc."
            )
        self.throttle = Throttle(FREE_RATE if rate is None else rate)
        self._attempts = _FEW_ATTEMPTS
        self._session = requests.Session()
        self._session.mount(self.url, HTTPAdapter(pool_maxsize=MOST_CONNECTIONS))
        self._closed = threading.Event()

    def close(self) -> None:
        """Threads that are still at work fail at their next call."""
        self._closed.set()
        self._session.close()

    def call(self, **query: object) -> Any:
        """The reply's `result`."""
        retrying = Retrying(
            retry=retry_if_exception_type(_Transient),
            wait=wait_exponential(multiplier=0.25, max=15),
            stop=self._gives_up,
            sleep=self._sleep,
            reraise=True,
        )
        return retrying(self._call_once, query)

    def _gives_up(self, state: RetryCallState) -> bool:
        is_forbidden = state.outcome and isinstance(state.outcome.exception(), _Forbidden)
        return state.attempt_number >= (_FEW_ATTEMPTS if is_forbidden else self._attempts)

    def _sleep(self, seconds: float) -> None:
        self._closed.wait(seconds)

    def _call_once(self, query: dict[str, Any]) -> Any:
        if not self._closed.is_set():
            self.throttle.wait()
        if self._closed.is_set():
            raise SourceError("The fetch was stopped.")
        sent_at = time.monotonic()
        key = {"apikey": self._key} if self._key else {}
        try:
            response = self._session.get(
                self.url, params={"chainid": self.chain_id, **query, **key}, timeout=_TIMEOUTS
            )
        except requests.RequestException as error:  # its text holds the whole URL
            raise _Transient(
                f"No answer from {self.host} ({type(error).__name__}). Check the URL and your connection."
            ) from None
        return self._result(response, sent_at)

    def _result(self, response: requests.Response, sent_at: float) -> Any:
        try:
            reply = msgspec.json.decode(response.content, type=_Reply)
        except msgspec.DecodeError:
            reply = _Reply(message=f"HTTP {response.status_code} that is not an Etherscan reply")
            if response.ok and self._attempts == _ATTEMPTS:
                raise _Transient(f"{self.host} sent a broken reply.") from None
        is_empty = reply.result == [] and str(reply.message).lower().startswith("no transactions found")
        # Replies of the proxy module have no status.
        if response.ok and reply.result is not None and (str(reply.status) != "0" or is_empty):
            self._attempts = _ATTEMPTS
            self.throttle.accepted(sent_at)
            return reply.result
        words = reply.result if isinstance(reply.result, str) else reply.error or reply.message
        raise self._failure(response, sent_at, redact(words or "an empty reply", self.url, self._key))

    def _failure(self, response: requests.Response, sent_at: float, words: str) -> SourceError:
        http_status = response.status_code
        answered = f'{self.host} answered "{words.rstrip(".")}".'
        for pattern, remedy in _REMEDIES.items():
            if re.search(pattern, words, re.IGNORECASE):
                return SourceError(f"{answered} {remedy}")
        self.throttle.pause(retry_after_seconds(response.headers))
        if http_status == 429 or re.search(_RATE_LIMITED, words, re.IGNORECASE):
            self._attempts = _ATTEMPTS
            stated = re.search(r"\(([1-9]\d*)/sec\)", words)
            if stated and int(stated[1]) < self.throttle.cap:
                self.throttle.rate = self.throttle.cap = int(stated[1])
            elif not stated:
                self.throttle.refused(sent_at)
            return _Transient(f"{answered} Lower --rate, or stop other programs that use this key.")
        if "query timeout" in words.lower():
            return QueryTimeout(answered)
        if http_status >= 500 or re.search(_BUSY, words, re.IGNORECASE):
            return _Transient(f"{answered} Try again later.")
        kind = _Forbidden if http_status == 403 else Refused
        return kind(f"{answered} Check --etherscan-url and ETHERSCAN_API_KEY.")
