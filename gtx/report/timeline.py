"""The chart of attacks over time."""

import math
from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl

from gtx.etl.wording import count
from gtx.report.charts import Axis, Chart, Tick, round_axis

MOST_BARS = 80

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_PERIODS = {
    "12 seconds": 12,
    "minute": _MINUTE,
    "2 minutes": 2 * _MINUTE,
    "5 minutes": 5 * _MINUTE,
    "20 minutes": 20 * _MINUTE,
    "hour": _HOUR,
    "3 hours": 3 * _HOUR,
    "12 hours": 12 * _HOUR,
    "day": _DAY,
    "week": 7 * _DAY,
    "30 days": 30 * _DAY,
    "90 days": 90 * _DAY,
    "365 days": 365 * _DAY,
}
_TICK_STEPS = [
    12,
    *(n * _MINUTE for n in (1, 2, 5, 10, 30, 60, 120, 240, 360, 720)),
    _DAY,
    2 * _DAY,
    7 * _DAY,
]


class Timeline(NamedTuple):
    blocks: int
    period: str  # of one bar
    chart: Chart
    has_gaps: bool


def describe_timeline(by_block: pl.DataFrame) -> Timeline:
    """`by_block` has `block_number, seconds, attacks, by_leader` for each block that can show an attack."""
    start, end = by_block.select(start=pl.min("seconds"), end=pl.max("seconds")).row(0)
    period = min(_PERIODS, key=lambda name: max((end - start) / _PERIODS[name], MOST_BARS - 1))
    size = _PERIODS[period]
    bars = by_block.group_by(bar=pl.col("seconds") // size).agg(pl.len(), pl.sum("attacks", "by_leader"))
    counts = {bar: rest for bar, *rest in bars.rows()}
    # A period is a gap only if block numbers skip across it. Otherwise the chain made no block in it.
    steps = by_block.sort("block_number").select(
        skips=pl.col("block_number").diff() > 1,
        before=pl.col("seconds").shift() // size,
        after=pl.col("seconds") // size,
    )
    uncovered = [bar for _, before, after in steps.filter("skips").rows() for bar in range(before + 1, after)]
    first, last = start // size, end // size

    tallest = max(attacks for _, attacks, _ in counts.values())
    y = round_axis(0, tallest, spell="{:,.0f}".format, least_step=1)
    chart = Chart(f"Attacks per {period}", _time_axis(first, last + 1, size), y)
    for bar in uncovered:
        chart.box("uncovered", bar, bar + 1, 0, y.high)
    for bar, (blocks, attacks, by_leader) in sorted(counts.items()):
        when = f"{_time(bar * size):%Y-%m-%d %H:%M}"
        hint = f"From {when}: {count(attacks, 'attack')} in {count(blocks, 'block')}"
        chart.box("others", bar + 0.12, bar + 0.88, by_leader, attacks, hint)
        chart.box("attacker", bar + 0.12, bar + 0.88, 0, by_leader, hint)
    return Timeline(by_block.height, period, chart, bool(uncovered))


def _time_axis(first: int, end: int, size: int) -> Axis:
    fitting = (step for step in _TICK_STEPS if step % size == 0 and step * 6 >= (end - first) * size)
    step = next(fitting, size * math.ceil((end - first) / 5))
    every = step // size
    pattern = "%b %Y" if step > 60 * _DAY else "%d %b" if step >= _DAY else "%d %b %H:%M"
    if (end - first) * size <= _DAY + size:
        pattern = "%H:%M" if step % _MINUTE == 0 else "%H:%M:%S"
    bars = range(math.ceil(first / every) * every, end, every)
    return Axis(first, end, [Tick(bar, _time(bar * size).strftime(pattern)) for bar in bars], "UTC")


def _time(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
