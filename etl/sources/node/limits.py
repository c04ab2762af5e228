"""How many calls to put in a batch, and how many requests to have in flight.

Both double while the node answers. After its first setback they are halved, and then grow slowly.
"""

import math
import time

MOST_IN_FLIGHT = 16
_LONGEST_BATCH = 100
# Converting and checking a batch has a fixed cost, so batches are large. Fewer of them are then in flight.
_REPLY_BYTES, _BYTES_IN_FLIGHT = 16 << 20, 96 << 20


class Limits:
    """Shared by the threads that talk to one node. They are estimates, so a lost update does no harm."""

    def __init__(self, most_in_flight: int) -> None:
        self.most_in_flight, self.in_flight = most_in_flight, 2.0
        self._batch, self._batch_cap = 2, _LONGEST_BATCH
        self._bytes_per_call: dict[str, float] = {}
        self._lowered_at = -math.inf

    def batch_size(self, method: str) -> int:
        return max(1, int(min(self._batch, _REPLY_BYTES / self._bytes_per_call.get(method, 1))))

    def answered(self, method: str, calls: int, size: int, sent_at: float) -> None:
        usual = self._bytes_per_call.get(method, size / calls)
        self._bytes_per_call[method] = 0.75 * usual + 0.25 * size / calls
        if sent_at > self._lowered_at:
            slowly = self._lowered_at > -math.inf
            fitting = self.most_in_flight / MOST_IN_FLIGHT * _BYTES_IN_FLIGHT / max(size, 1)
            most = max(1.0, min(self.most_in_flight, fitting))
            self.in_flight = min(most, self.in_flight + (1 / self.in_flight if slowly else 1))
            if calls >= self._batch:
                self._batch = min(self._batch_cap, self._batch + (1 + calls // 8 if slowly else calls))

    def lower(self, sent_at: float) -> None:
        """Once for each setback: requests that were already under way say nothing new."""
        if sent_at > self._lowered_at:
            self._lowered_at = time.monotonic()
            self._batch, self.in_flight = max(1, self._batch // 2), max(1.0, self.in_flight / 2)

    def batch_refused(self, calls: int) -> None:
        self._batch_cap = max(1, min(self._batch_cap, calls - 1))
        self._batch = max(1, min(self._batch, calls // 2))
