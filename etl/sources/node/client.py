"""JSON-RPC calls to one node, batched, paced and retried."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import msgspec
from tenacity import RetryCallState, Retrying, retry_if_exception_type, retry_if_result, stop_after_attempt
from tenacity.wait import wait_exponential

from ...errors import SourceError
from .flow import MOST_IN_FLIGHT, Flow
from .parsing import parse
from .refusals import REMEDIES, Cause, cause_of
from .replies import Fault, Reply
from .transport import Transport, Unreachable

Result = TypeVar("Result")

_SIZE_CAUSES = (Cause.BATCH_TOO_LONG, Cause.REPLY_TOO_LARGE)
_BACKOFF = wait_exponential(multiplier=0.1, max=8)
_WRONG_ANSWER_ATTEMPTS = 6  # 3 s
_FIRST_CONTACT_ATTEMPTS, _LOST_CONTACT_ATTEMPTS = 3, 10  # 0.3 s and 29 s
_FIRST_CONTACT_SECONDS, _REPLY_SECONDS = 5.0, 60.0
_LONGEST_THROTTLE_SECONDS = 120


class Unanswered(NamedTuple):
    """A null or an error in place of one call's result."""

    reason: str


NULL = Unanswered("it answers null")


class MissingMethod(SourceError):
    """The node does not offer a method."""


class _Throttled(SourceError):
    """The node asks for fewer calls."""


class Node:
    """Safe to share among threads. `rate` caps calls a second."""

    def __init__(self, url: str, rate: float | None = None, most_in_flight: int = MOST_IN_FLIGHT) -> None:
        self._transport = Transport(url)
        self._is_closed = False
        self.url, self.rate, self.host = url, rate, self._transport.host
        self.flow = Flow(rate, most_in_flight)
        self.lacks: set[str] = set()  # the methods that it has refused
        self.failures_in_a_row = 0  # of blocks

    def __enter__(self) -> Node:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._is_closed = True
        self._transport.close()

    def call(self, method: str, *params: object, kind: type[Result]) -> Result:
        """One result, which must not be null."""
        again = asking_again(retry_if_result(lambda answer: isinstance(answer, Unanswered)))
        answer = again(lambda: self.ask(method, [params], kind)[0])
        if isinstance(answer, Unanswered):
            raise Unreachable(f"{self.host} keeps failing {method}: {answer.reason}.")
        return answer

    def ask(self, method: str, params: Sequence[object], kind: type[Result]) -> list[Result | Unanswered]:
        """Call a method once for each of `params`. Raises only where no call could succeed."""
        answers = dict(self.as_answered(method, params, kind))
        return [answers[index] for index in range(len(params))]

    def as_answered(
        self, method: str, params: Sequence[object], kind: type[Result]
    ) -> Iterator[tuple[int, Result | Unanswered]]:
        """As `ask`, but yield each answer as it comes, with its position."""
        waiting = dict(enumerate(params))
        while waiting:
            for index, answer in self._persist(method, waiting, kind).items():
                del waiting[index]
                yield index, answer

    def _persist(self, method: str, waiting: dict[int, object], kind: type[Any]) -> dict[int, Any]:
        is_new, started = self.flow.answered_at is None, time.monotonic()
        attempts = _FIRST_CONTACT_ATTEMPTS if is_new else _LOST_CONTACT_ATTEMPTS

        def throttled_too_long(_: RetryCallState) -> bool:
            return time.monotonic() - max(started, self.flow.answered_at or 0) > _LONGEST_THROTTLE_SECONDS

        def ease_off(state: RetryCallState) -> None:
            if state.attempt_number > 1:  # one failure is chance
                self.flow.strained(time.monotonic())

        through_failures = Retrying(
            before_sleep=ease_off,
            retry=retry_if_exception_type(Unreachable),
            stop=stop_after_attempt(attempts),
            wait=_BACKOFF,
            reraise=True,
        )
        # No wait is needed here: the flow paces each attempt.
        through_limits = Retrying(
            retry=retry_if_exception_type(_Throttled), stop=throttled_too_long, reraise=True
        )
        try:
            return through_limits(through_failures, self._exchange, method, waiting, kind)
        except Unreachable as error:
            if is_new:
                raise SourceError(REMEDIES[Cause.NO_NODE].format(host=self.host, words=error)) from None
            raise Unreachable(f"{self.host} stopped answering ({error}).") from None
        except _Throttled as error:
            raise Unreachable(
                f"{self.host} has refused every call for {_LONGEST_THROTTLE_SECONDS} s ({error}). "
                "Rerun later, or give another --rpc."
            ) from None

    def _exchange(self, method: str, waiting: dict[int, object], kind: type[Any]) -> dict[int, Any]:
        """Send one request for the first of the waiting calls, and return the answers that it brings."""
        ids = list(islice(waiting, self.flow.take_turn(method, len(waiting))))
        calls = [{"jsonrpc": "2.0", "id": index, "method": method, "params": waiting[index]} for index in ids]
        sent_at = time.monotonic()
        if self._is_closed:
            raise SourceError(f"The connection to {self.host} is closed.")
        timeout = _FIRST_CONTACT_SECONDS if self.flow.answered_at is None else _REPLY_SECONDS
        response = self._transport.post(msgspec.json.encode(calls if calls[1:] else calls[0]), timeout)
        answers, refusals = self._sort(parse(response, kind), response.status, method, ids)
        if Cause.RATE in refusals:
            self.flow.throttled(sent_at, len(answers))
            time.sleep(response.retry_after)
            if not answers:
                raise _Throttled(refusals[Cause.RATE])
        elif Cause.BATCH_TOO_LONG in refusals:
            self.flow.batch_refused(len(calls))
        elif refusals:
            self.flow.strained(sent_at)
        else:
            self.flow.answered(method, len(calls), len(response.body), sent_at)
        return answers

    def _sort(
        self, replies: list[Reply[Any]], status: int, method: str, ids: list[int]
    ) -> tuple[dict[int, Any], dict[Cause, str]]:
        """Tell answers from refusals that a gentler request can avoid. Raise for any other refusal."""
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
        return answers, refusals

    def _raise_if_final(self, cause: Cause, words: str, method: str) -> None:
        if self.flow.answered_at is None:
            cause = Cause.NO_NODE if cause is Cause.NO_METHOD else cause
        elif cause in (Cause.NO_METHOD, Cause.DENIED):  # a key can be good for some methods only
            self.lacks.add(method)
            raise MissingMethod(REMEDIES[cause].format(host=self.host, words=words, method=method))
        elif cause is Cause.NO_NODE:  # it was one a moment ago
            raise Unreachable(words)
        if cause in REMEDIES:
            raise SourceError(REMEDIES[cause].format(host=self.host, words=words))


def asking_again(retry: Any) -> Retrying:
    """Repeats a function for a few seconds while it gets wrong answers, then returns its last result."""
    return Retrying(
        retry=retry,
        stop=stop_after_attempt(_WRONG_ANSWER_ATTEMPTS),
        wait=_BACKOFF,
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
