"""JSON-RPC calls to one node: batched, throttled and retried."""

import logging
import time
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from tenacity import RetryCallState, Retrying, retry_if_exception_type, retry_if_result, stop_after_attempt
from tenacity.wait import wait_exponential

from ...errors import SourceError
from ...runtime.throttle import Throttle
from .jsonrpc import Fault, Reply, parse
from .limits import MOST_IN_FLIGHT, Limits
from .refusals import MAY_BE_STRAY, REMEDIES, Cause, cause_of
from .transport import Transport, Unreachable

log = logging.getLogger(__name__)


_TOO_LARGE = Cause.BATCH_TOO_LONG | Cause.REPLY_TOO_LARGE
_BACKOFF = wait_exponential(multiplier=0.1, max=8)
_FIRST_CONTACT_ATTEMPTS, _STRAY_REFUSAL_ATTEMPTS, _LOST_CONTACT_ATTEMPTS = 3, 5, 10  # 0.3, 1.5 and 29 s
_FIRST_CONTACT_SECONDS, _SLOW_REPLY_SECONDS, _REPLY_SECONDS = 5.0, 10.0, 60.0


class Unanswered(NamedTuple):
    """A null or an error in place of one call's result."""

    reason: str


NULL = Unanswered("it answers null")


class MissingMethod(SourceError):
    """The node does not offer a method."""


class HistoryUnavailable(SourceError):
    """The node has pruned what was asked for, or will not give it away."""


class RateLimited(Unreachable):
    """The node goes on asking for fewer calls."""

    retry_after = 0.0


class _Refused(Exception):
    """The node answered none of a request's calls, and a smaller or slower request would not help."""

    def __init__(self, cause: Cause, words: str) -> None:
        self.cause, self.words = cause, words


class _Answers(NamedTuple):
    by_id: dict[int, Any]
    cause: Cause  # why the other calls are not answered
    words: str
    retry_after: float = 0


class Node:
    """Safe to share among threads. `rate` caps calls a second."""

    def __init__(self, url: str, rate: float | None = None, most_in_flight: int = MOST_IN_FLIGHT) -> None:
        self._transport = Transport(url)
        self.url, self.rate, self.host = url, rate, self._transport.host
        self.throttle, self.limits = Throttle(rate), Limits(most_in_flight)
        self.patience_seconds = 120  # for how long it may refuse every call because of their rate
        self.wrong_answer_attempts = 6  # 3 s
        self._refuses_at_random = False
        self.answered_at: float | None = None
        self.chain_id = 0  # once it has said
        self.lacks: set[str] = set()  # the methods that it has refused
        self.failed_in_a_row = 0  # blocks

    def close(self) -> None:
        self._transport.close()

    def batch_size(self, method: str) -> int:
        return int(min(self.limits.batch_size(method), self.throttle.burst))

    def call[Result](self, method: str, *params: object, kind: type[Result]) -> Result:
        """One result, which must not be null."""
        answer = self.ask_until(lambda: self.ask(method, [params], kind)[0])
        if isinstance(answer, Unanswered):
            raise Unreachable(f"{self.host} keeps failing {method}: {answer.reason}.")
        return answer

    def ask_until[Result](
        self,
        ask: Callable[[], Result],
        is_right: Callable[[Result], bool] = lambda got: type(got) is not Unanswered,
    ) -> Result:
        """Ask again for a few seconds while the answer is wrong, and return the last."""
        retrying = Retrying(
            retry=retry_if_result(lambda answer: not is_right(answer)),
            stop=stop_after_attempt(self.wrong_answer_attempts),
            wait=_BACKOFF,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        return retrying(ask)

    def ask[Result](
        self, method: str, params: Sequence[object], kind: type[Result]
    ) -> list[Result | Unanswered]:
        """Call a method once for each of `params`. Raises only where no call could succeed."""
        waiting, started = dict(enumerate(params)), time.monotonic()
        answers: dict[int, Any] = {}
        while waiting:
            got = self._request_with_retries(method, waiting, kind)
            answers |= got.by_id
            for index in got.by_id:
                del waiting[index]
            silence = time.monotonic() - max(started, self.answered_at or 0)
            if Cause.RATE in got.cause and silence >= self.patience_seconds:
                error = RateLimited(
                    f"{self.host} has refused every call for {silence:.0f} s ({got.words}). "
                    "Rerun later, or give another --rpc."
                )
                error.retry_after = got.retry_after
                raise error
        return [answers[index] for index in range(len(params))]

    def _request_with_retries(self, method: str, waiting: dict[int, object], kind: type[Any]) -> _Answers:
        is_new, was_refused = self.answered_at is None, False

        def is_hopeless(state: RetryCallState) -> bool:
            nonlocal was_refused
            error = state.outcome and state.outcome.exception()
            if isinstance(error, _Refused):
                was_refused = True
                attempts = _LOST_CONTACT_ATTEMPTS if self._refuses_at_random else _STRAY_REFUSAL_ATTEMPTS
                return error.cause not in MAY_BE_STRAY or state.attempt_number >= attempts
            if state.attempt_number > 1:  # one failure is chance
                self.limits.lower(time.monotonic())
            return state.attempt_number >= (_FIRST_CONTACT_ATTEMPTS if is_new else _LOST_CONTACT_ATTEMPTS)

        retrying = Retrying(
            retry=retry_if_exception_type((Unreachable, _Refused)),
            stop=is_hopeless,
            wait=_BACKOFF,
            reraise=True,
        )
        try:
            answers = retrying(self._request, method, waiting, kind)
        except _Refused as refusal:
            raise self._error(refusal.cause, refusal.words, method) from None
        except Unreachable as error:
            if is_new:
                raise self._error(Cause.NO_NODE, str(error), method) from None
            raise Unreachable(f"{self.host} stopped answering ({error}).") from None
        self._refuses_at_random |= was_refused
        return answers

    def _request(self, method: str, waiting: dict[int, object], kind: type[Any]) -> _Answers:
        """Send one batch of the waiting calls, and learn from the reply how much to send next."""
        ids = list(islice(waiting, self.throttle.wait(min(len(waiting), self.limits.batch_size(method)))))
        calls = [{"jsonrpc": "2.0", "id": index, "method": method, "params": waiting[index]} for index in ids]
        sent_at, timeout = time.monotonic(), _REPLY_SECONDS if self.answered_at else _FIRST_CONTACT_SECONDS
        response = self._transport.post(msgspec.json.encode(calls if calls[1:] else calls[0]), timeout)
        self.throttle.pause(response.retry_after)
        if response.retry_after >= _SLOW_REPLY_SECONDS:
            log.info(f"Waiting {response.retry_after:.0f} s, as {self.host} asks.")
        got = self._sort(parse(response, kind), response.status, ids)
        if got.by_id:
            self.answered_at = time.monotonic()
            self.throttle.accepted(sent_at)
        if Cause.RATE in got.cause:
            self.throttle.refused(sent_at)
        if Cause.BATCH_TOO_LONG in got.cause:
            self.limits.batch_refused(len(calls))
        elif got.cause or time.monotonic() - sent_at > _SLOW_REPLY_SECONDS:
            self.limits.lower(sent_at)
        else:
            self.limits.answered(method, len(calls), len(response.body), sent_at)
        return got._replace(retry_after=response.retry_after)

    def _sort(self, replies: list[Reply[Any]], status: int, ids: list[int]) -> _Answers:
        """Tell answers from refusals. Raise if there are no answers, and asking for less would not help."""
        answers: dict[int, Any] = {}
        avoidable, other, words = Cause.OTHER, Cause.OTHER, "a reply to some other call"
        is_batch = len(ids) > 1
        for reply in replies:
            answer = NULL if reply.result is None else reply.result
            if reply.error is not None:
                fault = Fault(message=reply.error) if isinstance(reply.error, str) else reply.error
                cause, words = cause_of(fault, status), self._transport.redact(fault.message)
                if Cause.RATE in cause or (is_batch and cause & _TOO_LARGE):
                    avoidable |= cause
                    continue
                if cause in REMEDIES:
                    other = cause
                    continue
                if (is_batch and len(replies) == 1) or (status != 200 and reply.id is None and not cause):
                    raise Unreachable(words)  # the request failed, not the call
                answer = Unanswered(words)
            if reply.id in ids:
                answers[int(reply.id)] = answer
            elif reply.error and not is_batch:
                answers[ids[0]] = answer
        if answers or avoidable:
            return _Answers(answers, avoidable, words)
        was_a_node = other is Cause.NO_NODE and self.answered_at
        raise _Refused(other, words) if other and not was_a_node else Unreachable(words)

    def _error(self, cause: Cause, words: str, method: str) -> SourceError:
        kind = HistoryUnavailable if cause & (Cause.PRUNED | Cause.PAID_HISTORY) else SourceError
        if self.answered_at is None:
            cause = Cause.NO_NODE if cause is Cause.NO_METHOD else cause
        elif cause in (Cause.NO_METHOD, Cause.DENIED):  # a key can be good for some methods only
            self.lacks.add(method)
            kind = MissingMethod
        return kind(REMEDIES[cause].format(host=self.host, words=words, method=method))
