"""A weighted random choice that is set up once and drawn from many times."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


class Choice:
    def __init__(self, numbers: Array, weights: Array) -> None:
        self.numbers, self.bounds = numbers, np.cumsum(weights) / weights.sum()

    @classmethod
    def by_rank(cls, numbers: Array, skew: float = 1) -> Choice:
        """Zipf's law: with a skew of 1, the second number is half as likely as the first, and so on."""
        return cls(numbers, np.arange(1, len(numbers) + 1) ** -float(skew))

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        return self.numbers[np.searchsorted(self.bounds[:-1], rng.random(count))]
