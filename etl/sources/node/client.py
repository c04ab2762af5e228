"""JSON-RPC calls to one node: batched, throttled and retried."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import msgspec
from tenacity import RetryCallState, Retrying, retry_if_exception_type, retry_if_result, stop_after_attempt
from tenacity.wait import wait_exponential

from ...errors import SourceError
from ...runtime.throttle import Throttle
from .jsonrpc import Fault, Reply, parse
from .limits import MOST_IN_FLIGHT, Limits
from .refusals import REMEDIES, Cause, cause_of
from .transport import Transport, Unreachable

Result = TypeVar("Result")

_SIZE_CAUSES = (Cause.BATCH_TOO_LONG, Cause.REPLY_TOO_LARGE)
_BACKOFF = wait_exponential(multiplier=0.1, max=8)
_WRONG_ANSWER_ATTEMPTS = 6  # 3 s
_FIRST_CONTACT_ATTEMPTS, _LOST_CONTACT_ATTEMPTS = 3, 10  # 0.3 s and 29 s
_FIRST_CONTACT_SECONDS, _SLOW_REPLY_SECONDS, _REPLY_SECONDS = 5.0, 10.0, 60.0


class Unanswered(NamedTuple):
    """A null or an error in place of one call's result."""

    reason: str


NULL = Unanswered("it answers null")


class MissingMethod(SourceError):
    """The node does not offer a method."""


class RateLimited(Unreachable):
    """The node asks for fewer calls."""


class _Answers(NamedTuple):
    by_id: dict[int, Any]
    refusals: dict[Cause, str]


class Node:
    """Safe to share among threads. `rate` caps calls a second."""

    def __init__(self, url: str, rate: float | None = None, most_in_flight: int = MOST_IN_FLIGHT) -> None:
        self._transport = Transport(url)
        self.url, self.rate, self.host = url, rate, self._transport.host
        self.throttle, self.limits = Throttle(rate), Limits(most_in_flight)
        self.patience_seconds = 120  # for how long it may refuse every call because of their rate
        self.answered_at: float | None = None
        self.chain_id = 0  # once it has said
        self.lacks: set[str] = set()  # the methods that it has refused
        self.failed_in_a_row = 0  # blocks

    def close(self) -> None:
        self._transport.close()

    def batch_size(self, method: str) -> int:
        return int(min(self.limits.batch_size(method), self.throttle.burst))

    def call(self, method: str, *params: object, kind: type[Result]) -> Result:
        """One result, which must not be null."""
        answer = ask_until(
            lambda: self.ask(method, [params], kind)[0], lambda got: type(got) is not Unanswered
        )
        if isinstance(answer, Unanswered):
            raise Unreachable(f"{self.host} keeps failing {method}: {answer.reason}.")
        return answer

    def ask(self, method: str, params: Sequence[object], kind: type[Result]) -> list[Result | Unanswered]:
        """Call a method once for each of `params`. Raises only where no call could succeed."""
        waiting, started = dict(enumerate(params)), time.monotonic()
        answers: dict[int, Any] = {}
        while waiting:
            answered, refusals = self._request_with_retries(method, waiting, kind)
            answers |= answered
            for index in answered:
                del waiting[index]
            silence = time.monotonic() - max(started, self.answered_at or 0)
            if Cause.RATE in refusals and silence >= self.patience_seconds:
                raise RateLimited(
                    f"{self.host} has refused every call for {self.patience_seconds} s "
                    f"({refusals[Cause.RATE]}). Rerun later, or give another --rpc."
                )
        return [answers[index] for index in range(len(params))]

    def _request_with_retries(self, method: str, waiting: dict[int, object], kind: type[Any]) -> _Answers:
        def ask_for_less(state: RetryCallState) -> None:
            if state.attempt_number > 1:  # one failure is chance
                self.limits.lower(time.monotonic())

        is_new = self.answered_at is None
        retrying = Retrying(
            retry=retry_if_exception_type(Unreachable),
            stop=stop_after_attempt(_FIRST_CONTACT_ATTEMPTS if is_new else _LOST_CONTACT_ATTEMPTS),
            wait=_BACKOFF,
            before_sleep=ask_for_less,
            reraise=True,
        )
        try:
            return retrying(self._request, method, waiting, kind)
        except Unreachable as error:
            if is_new:
                raise SourceError(REMEDIES[Cause.NO_NODE].format(host=self.host, words=error)) from None
            raise Unreachable(f"{self.host} stopped answering ({error}).") from None

    def _request(self, method: str, waiting: dict[int, object], kind: type[Any]) -> _Answers:
        """Send one batch of the waiting calls, and learn from the reply how much to send next."""
        ids = list(islice(waiting, self.throttle.wait(min(len(waiting), self.limits.batch_size(method)))))
        calls = [{"jsonrpc": "2.0", "id": index, "method": method, "params": waiting[index]} for index in ids]
        sent_at, timeout = time.monotonic(), _REPLY_SECONDS if self.answered_at else _FIRST_CONTACT_SECONDS
        response = self._transport.post(msgspec.json.encode(calls if calls[1:] else calls[0]), timeout)
        answers, refusals = self._sort(parse(response, kind), response.status, method, ids)
        if answers:
            self.answered_at = time.monotonic()
            self.throttle.accepted(sent_at)
        if Cause.RATE in refusals:
            self.throttle.refused(sent_at, response.retry_after)
        if Cause.BATCH_TOO_LONG in refusals:
            self.limits.batch_refused(len(calls))
        elif refusals or time.monotonic() - sent_at > _SLOW_REPLY_SECONDS:
            self.limits.lower(sent_at)
        else:
            self.limits.answered(method, len(calls), len(response.body), sent_at)
        return _Answers(answers, refusals)

    def _sort(self, replies: list[Reply[Any]], status: int, method: str, ids: list[int]) -> _Answers:
        """Tell answers from refusals that a smaller or later request can avoid. Raise for any other."""
        answers: dict[int, Any] = {}
        refusals: dict[Cause, str] = {}
        is_batch, words = len(ids) > 1, "a reply to some other call"
        for reply in replies:
            answer = NULL if reply.result is None else reply.result
            if reply.error is not None:
                fault = Fault(message=reply.error) if isinstance(reply.error, str) else reply.error
                cause, words = cause_of(fault, status), self._transport.redact(fault.message)
                self._raise_if_final(cause, words, method)
                if cause is Cause.RATE or (is_batch and cause in _SIZE_CAUSES):
                    refusals[cause] = words
                    continue
                if (is_batch and len(replies) == 1) or (
                    status != 200 and reply.id is None and cause not in _SIZE_CAUSES
                ):
                    raise Unreachable(words)  # the request failed, not the call
                answer = Unanswered(words)
            if reply.id in ids:
                answers[int(reply.id)] = answer
            elif reply.error and not is_batch:
                answers[ids[0]] = answer
        if not answers and not refusals:
            raise Unreachable(words)
        return _Answers(answers, refusals)

    def _raise_if_final(self, cause: Cause, words: str, method: str) -> None:
        if self.answered_at is None:
            cause = Cause.NO_NODE if cause is Cause.NO_METHOD else cause
        elif cause in (Cause.NO_METHOD, Cause.DENIED):  # a key can be good for some methods only
            self.lacks.add(method)
            raise MissingMethod(REMEDIES[cause].format(host=self.host, words=words, method=method))
        elif cause is Cause.NO_NODE:  # it was one a moment ago
            raise Unreachable(words)
        if cause in REMEDIES:
            raise SourceError(REMEDIES[cause].format(host=self.host, words=words))


def ask_until(ask: Callable[[], Result], is_right: Callable[[Result], bool]) -> Result:
    """Ask again for a few seconds while the answer is wrong, and return the last."""
    retrying = Retrying(
        retry=retry_if_result(lambda answer: not is_right(answer)),
        stop=stop_after_attempt(_WRONG_ANSWER_ATTEMPTS),
        wait=_BACKOFF,
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    return retrying(ask)
