"""How hard to press a node: calls in a request, requests in flight, and calls a second.

All three grow while the node answers, and fall when it refuses, fails or slows.
"""

import math
import threading
import time

from ...runtime.throttle import Pacer

MOST_IN_FLIGHT = 16
_LONGEST_BATCH = 100
_REPLY_BYTES = 4 << 20  # with MOST_IN_FLIGHT, this bounds memory
_SLOW_REPLY_SECONDS = 10.0
_BURST_SECONDS = 0.25  # a paced request holds the calls of at most this long
_SLOWEST_RATE, _FIRST_GUESS_RATE, _UNTHROTTLED_RATE = 0.5, 20.0, 20_000.0


class Flow:
    """Shared by the threads that talk to one node. `rate` is the user's cap on calls a second."""

    def __init__(self, rate: float | None, most_in_flight: int = MOST_IN_FLIGHT) -> None:
        self._pacer = Pacer(rate)
        self._rate_cap = self._pacer.rate
        self._batch, self._batch_cap, self._in_flight = 2, _LONGEST_BATCH, 2.0
        self._bytes_per_call: dict[str, float] = {}
        self._answers_in_a_row, self._unpaced_rate = 0, _FIRST_GUESS_RATE
        self._slowed_at, self._safe_rate = -math.inf, 0.0
        self._lock, self._turn = threading.Lock(), threading.Lock()
        self.most_in_flight, self.was_throttled = most_in_flight, False
        self.answered_at: float | None = None

    @property
    def in_flight(self) -> int:
        return int(self._in_flight)

    @property
    def rate(self) -> float:
        return self._pacer.rate

    def start_boldly(self) -> None:
        self._batch, self._in_flight = 4, float(self.most_in_flight)

    def batch_size(self, method: str) -> int:
        by_size = _REPLY_BYTES / self._bytes_per_call.get(method, 1)
        return max(1, int(min(self._batch, by_size, self._pacer.rate * _BURST_SECONDS)))

    def take_turn(self, method: str, waiting: int) -> int:
        """Wait until a request may go, and return how many of the waiting calls it may hold."""
        with self._turn:
            calls = min(waiting, self.batch_size(method))
            self.pace(calls)
            return calls

    def pace(self, calls: int) -> None:
        """Providers count each call of a batch."""
        if self.rate < math.inf:
            for _ in range(calls):
                self._pacer.wait()

    def answered(self, method: str, calls: int, size: int, sent_at: float) -> None:
        if time.monotonic() - sent_at > _SLOW_REPLY_SECONDS:
            self.strained(sent_at)
        with self._lock:
            self.answered_at = time.monotonic()
            self._answers_in_a_row += 1
            self._unpaced_rate = self._in_flight * calls / max(self.answered_at - sent_at, 1e-3)
            usual = self._bytes_per_call.get(method, size / calls)
            self._bytes_per_call[method] = 0.75 * usual + 0.25 * size / calls
            if sent_at > self._slowed_at:
                self._speed_up(calls)

    def throttled(self, sent_at: float, answers: int) -> None:
        with self._lock:
            self._answers_in_a_row += bool(answers)
            if self._is_news(sent_at):
                rate = self.rate if self.rate < math.inf else self._unpaced_rate
                slower = rate / (1.25 if self._answers_in_a_row else 2)
                if self._answers_in_a_row:
                    self._safe_rate = slower
                self._pacer.rate = min(self._rate_cap, max(_SLOWEST_RATE, slower))
                self._answers_in_a_row, self.was_throttled = 0, True

    def strained(self, sent_at: float) -> None:
        """A request failed, or its reply was slow or too large."""
        with self._lock:
            if self._is_news(sent_at):
                self._batch = max(1, self._batch // 2)

    def batch_refused(self, calls: int) -> None:
        with self._lock:
            self._batch_cap = max(1, min(self._batch_cap, calls - 1))
            self._batch = max(1, min(self._batch, calls // 2))

    def _is_news(self, sent_at: float) -> bool:
        """Slow down once for each setback: requests that were already under way say nothing new."""
        if sent_at <= self._slowed_at:
            return False
        self._slowed_at = time.monotonic()
        self._in_flight = max(1.0, self._in_flight / 2)
        return True

    def _speed_up(self, calls: int) -> None:
        is_wary = self._slowed_at > -math.inf
        self._in_flight = min(self.most_in_flight, self._in_flight + (1 / self._in_flight if is_wary else 1))
        if calls >= self._batch:
            self._batch = min(self._batch_cap, self._batch + (1 + calls // 8 if is_wary else calls))
        # Quickly back to just under the rate that was last refused, then slowly, then ever more boldly.
        boldness = 1 + min(0.5, self._answers_in_a_row / 100)
        faster = max(self.rate * boldness, min(self.rate * 1.5, self._safe_rate))
        self._pacer.rate = min(self._rate_cap, faster if faster < _UNTHROTTLED_RATE else math.inf)
