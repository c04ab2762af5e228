"""Charts as plain data. Marks lie on a grid that the page stretches, so that text keeps its size."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

GRID = 1000

Point = tuple[float, float]
Shape = Literal["line", "area", "dots"]


class Tick(NamedTuple):
    at: float
    label: str


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[Tick] = field(default_factory=list)
    title: str = ""

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5


class Mark(NamedTuple):
    shape: Shape
    style: str  # CSS classes
    path: str
    hint: str


@dataclass
class Chart:
    name: str  # also what a screen reader says
    x: Axis
    y: Axis
    marks: list[Mark] = field(default_factory=list)

    def lines(self, style: str, lines: Iterable[Iterable[Point]], hint: str = "") -> None:
        self._add("line", style, ("M" + "L".join(map(self._place, line)) for line in lines), hint)

    def area(self, style: str, outline: Iterable[Point], hint: str = "") -> None:
        self._add("area", style, ["M" + "L".join(map(self._place, outline)) + "Z"], hint)

    def box(self, style: str, left: float, right: float, bottom: float, top: float, hint: str = "") -> None:
        self.area(style, [(left, bottom), (left, top), (right, top), (right, bottom)], hint)

    def dots(self, style: str, points: Iterable[Point], hint: str = "") -> None:
        # A stroke of no length stays round however the grid is stretched.
        self._add("dots", style, (f"M{self._place(point)}h.01" for point in points), hint)

    def _add(self, shape: Shape, style: str, pieces: Iterable[str], hint: str) -> None:
        if path := "".join(dict.fromkeys(pieces)):
            self.marks.append(Mark(shape, style, path, hint))

    def _place(self, point: Point) -> str:
        return f"{round(GRID * self.x.share(point[0]))} {round(GRID * (1 - self.y.share(point[1])))}"


def round_axis(
    low: float,
    high: float,
    title: str = "",
    spell: Callable[[float], str] = "{:g}".format,
    least_step: float = 0,
) -> Axis:
    """An axis that reaches just past the values, with up to six round ticks."""
    rough = max((high - low) / 5, least_step) or 1
    power = 10 ** math.floor(math.log10(rough))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough * 0.999)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    ticks = [Tick(n * step, spell(n * step)) for n in range(min(first, last - 1), last + 1)]
    return Axis(ticks[0].at, ticks[-1].at, ticks, title)


def share_axis(title: str = "") -> Axis:
    return round_axis(0, 1, title, "{:.0%}".format)


def bare_axis(values: Iterable[float], margin: float = 0.03) -> Axis:
    low, *_, high = sorted([*values] * 2)
    return Axis(low - margin * (high - low), high + margin * (high - low))
