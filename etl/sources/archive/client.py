"""Requests for the archive's files, repeated until they succeed or cannot."""

import re
import threading
from typing import NamedTuple

import requests
import urllib3
from requests.adapters import HTTPAdapter
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from ...chains import chain_name
from ...errors import InputError, SourceError
from ...runtime.throttle import Throttle, retry_after_seconds
from ...secrets import host_of

PUBLIC_URL = "https://data.ethpandaops.io/xatu"
CREDIT = "The data set is Xatu, by ethPandaOps, under CC BY 4.0."
NETWORKS = {1: "mainnet", 17000: "holesky", 11155111: "sepolia"}
CHUNK_BLOCKS = 1000
LARGEST_FILE_BYTES = 8 << 30

_ATTEMPTS, _ATTEMPTS_BEFORE_FIRST_ANSWER = 10, 4
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.1, 15
_TIMEOUTS = (10, 60)  # to connect, and between two pieces of a reply


class _Transient(SourceError):
    """A failure that a later try may not meet."""


class Reply(NamedTuple):
    content: bytes
    start: int  # where in the file it belongs: 0 from a server that ignores ranges
    size: int  # of the whole file
    etag: str | None


class Client:
    def __init__(self, url: str, chain_id: int) -> None:
        self.url, self.chain_id, self.host = url.strip().rstrip("/"), chain_id, host_of(url, "--archive-url")
        if chain_id not in NETWORKS:
            raise InputError(
                f"The archive does not hold {chain_name(chain_id)}. Fetch its blocks from a node: give "
                "--rpc URL or set ETH_RPC_URL, and leave out --archive."
            )
        self._session = requests.Session()
        self._session.mount(self.url, HTTPAdapter(pool_maxsize=32))
        self._session.headers["Accept-Encoding"] = "identity"
        self._throttle, self._closed = Throttle(None), threading.Event()
        self._attempts = _ATTEMPTS_BEFORE_FIRST_ANSWER

    def has(self, table: str, chunk: int) -> bool:
        return self.get(table, chunk, "0-0") is not None

    def get(self, table: str, chunk: int, byte_range: str) -> Reply | None:
        """Bytes of a table's file, such as `0-99` or `-100`, or None where the archive has no such file."""
        folder = f"{self.url}/{NETWORKS[self.chain_id]}/databases/default/canonical_execution_{table}"
        retrying = Retrying(
            retry=retry_if_exception_type(_Transient),
            wait=_backoff,
            stop=lambda state: state.attempt_number >= self._attempts,
            sleep=self._sleep,
            reraise=True,
        )
        return retrying(self._get_once, f"{folder}/{CHUNK_BLOCKS}/{chunk}.parquet", byte_range)

    def close(self) -> None:
        """Threads that are still at work fail at their next request."""
        self._closed.set()
        self._session.close()

    def _sleep(self, seconds: float) -> None:
        self._closed.wait(seconds)

    def _get_once(self, url: str, byte_range: str) -> Reply | None:
        self._throttle.wait()
        if self._closed.is_set():
            raise SourceError("The fetch was stopped.")
        headers = {"Range": f"bytes={byte_range}"}
        try:
            with self._session.get(url, headers=headers, timeout=_TIMEOUTS, stream=True) as response:
                return self._read(response)
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:  # its text holds the URL
            raise _Transient(
                f"No full answer from {self.host} ({type(error).__name__}). Check your connection and "
                "--archive-url, or fetch from a node with --rpc URL."
            ) from None

    def _read(self, response: requests.Response) -> Reply | None:
        status = response.status_code
        if status in (200, 206, 404, 416, 429):
            self._attempts = _ATTEMPTS
        if status in (404, 416):  # 416 is the answer for an empty file
            return None
        if status not in (200, 206):
            self._throttle.pause(retry_after_seconds(response.headers))
            kind = _Transient if status in (403, 408, 429) or status >= 500 else SourceError
            raise kind(f"{self.host} answered HTTP {status}. Check --archive-url, or try again later.")
        span = re.fullmatch(r"bytes (\d+)-(\d+)/(\d+)", response.headers.get("Content-Range", ""))
        if max(int(span[3]) if span else 0, response.raw.length_remaining or 0) > LARGEST_FILE_BYTES:
            raise SourceError(
                f"{self.host} has a file of over {LARGEST_FILE_BYTES >> 30} GB. Check --archive-url."
            )
        content = response.raw.read(decode_content="Content-Encoding" in response.headers)
        first, last, size = map(int, span.groups()) if span else (0, len(content) - 1, len(content))
        if len(content) != last - first + 1 or last >= size:
            raise _Transient(f"{self.host} sent a reply that is cut short. Try again later.")
        return Reply(content, first, size, response.headers.get("ETag"))


def _backoff(state: RetryCallState) -> float:
    return min(_LONGEST_WAIT_SECONDS, _FIRST_WAIT_SECONDS * 2.0 ** (state.attempt_number - 1))
