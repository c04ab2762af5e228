"""Space the calls to one service evenly, across threads, and keep just under the rate that it allows."""

import math
import threading
import time
from collections import deque
from collections.abc import Mapping

from ..errors import InputError

# Calls arrive less evenly than they leave, and a service counts arrivals.
_MARGIN = 1.03
_BURST_SECONDS = 0.25  # a batch holds no more calls than the rate allows in this time
_SLOWEST_RATE, _UNLIMITED_RATE = 0.5, 20_000
_LONGEST_RETRY_AFTER_SECONDS = 600


def retry_after_seconds(headers: Mapping[str, str]) -> float:
    """How long a reply asks its client to wait, in seconds or until a date. 0 where it does not."""
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader

    try:
        return min(Retry().parse_retry_after(headers.get("Retry-After", "0")), _LONGEST_RETRY_AFTER_SECONDS)
    except InvalidHeader, ValueError, OverflowError:
        return 0


class Throttle:
    """Rates are in calls a second. `cap` is the most that the user or the service permits."""

    def __init__(self, cap: float | None) -> None:
        if cap is not None and not cap > 0:
            raise InputError(f"--rate must be above 0 requests a second, not {cap:g}.")
        self.rate = self.cap = cap or math.inf
        self._turn = threading.Lock()
        self._sent: deque[float] = deque(maxlen=200)  # when the latest calls went
        self._resume_at = self._slowed_at = -math.inf
        self._accepted_in_a_row, self._safe_rate = 0, 0.0

    @property
    def burst(self) -> float:
        """The most calls to send together."""
        return max(1, self.rate * _BURST_SECONDS)

    def wait(self, most_calls: int = 1) -> int:
        """Wait until the next request may go, and return how many calls it may hold."""
        with self._turn:
            calls = int(min(most_calls, self.burst))
            due = self._sent[-1] + calls * _MARGIN / self.rate if self._sent else 0
            while (pause := max(due, self._resume_at) - time.monotonic()) > 0:
                time.sleep(pause)
            self._sent.extend([time.monotonic()] * calls)
            return calls

    def accepted(self, sent_at: float) -> None:
        """Speed up: quickly to just under the rate that was last refused, then slowly, then ever faster."""
        self._accepted_in_a_row += 1
        if sent_at > self._slowed_at:
            growth = 1 + min(0.5, self._accepted_in_a_row / 100)
            self.rate = min(self.cap, max(self.rate * growth, min(self.rate * 1.5, self._safe_rate)))

    def pause(self, seconds: float) -> None:
        """Hold back every thread's next request."""
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def refused(self, sent_at: float) -> None:
        """Slow down, unless the request left before the last slowing and so says nothing new."""
        now = time.monotonic()
        if sent_at > self._slowed_at:
            rate = self.rate if self.rate < _UNLIMITED_RATE else self._recent_rate(now)
            if self._accepted_in_a_row:
                self._safe_rate = rate / 1.25
            slower = self._safe_rate if self._accepted_in_a_row else rate / 2
            self.rate = min(self.cap, max(_SLOWEST_RATE, slower))
            self._slowed_at, self._accepted_in_a_row = now, 0

    def _recent_rate(self, now: float) -> float:
        return len(self._sent) / max(now - self._sent[0], 0.01)
