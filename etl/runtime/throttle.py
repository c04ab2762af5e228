"""Space requests evenly, across threads."""

import math
import threading
import time

from ..errors import InputError

# Requests arrive less evenly than they leave, and a service counts arrivals.
_MARGIN = 1.03


class Pacer:
    """`rate` is in requests a second, and may be changed while threads wait."""

    def __init__(self, rate: float | None) -> None:
        if rate is not None and not rate > 0:
            raise InputError(f"--rate must be above 0 requests a second, not {rate:g}.")
        self.rate = rate or math.inf
        self._turn, self._last_sent = threading.Lock(), -math.inf

    def wait(self) -> None:
        with self._turn:
            time.sleep(max(0.0, self._last_sent + _MARGIN / self.rate - time.monotonic()))
            self._last_sent = time.monotonic()
