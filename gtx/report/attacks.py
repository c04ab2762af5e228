"""The sandwiches on record: totals, their course over time, and who made them."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import duckdb
import polars as pl

from gtx.etl.blockset import BlockSet
from gtx.etl.store import StoreReader
from gtx.etl.wording import count
from gtx.featurestore.labels.views import labellable
from gtx.featurestore.views import connect
from gtx.report.charts import Axis, Chart, Tick, round_axis

LEADING_BOTS = 5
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

_ATTACKERS = """
SELECT address, bot_id, count(DISTINCT attack_id) AS attacks
FROM (SELECT attack_id, unnest([attacker, back_sender]) AS address FROM sandwiches)
ANTI JOIN (SELECT address FROM stored_user_labels WHERE label = 0) USING (address)
LEFT JOIN bots USING (address)
GROUP BY ALL
"""
_BY_BLOCK = """
SELECT
    block_number,
    epoch(stored_blocks.block_time)::BIGINT AS seconds,
    count(DISTINCT attack_id) AS attacks,
    count(DISTINCT attack_id) FILTER (bot_id = $leader) AS by_leader
FROM stored_blocks
LEFT JOIN sandwiches USING (block_number)
LEFT JOIN bots ON bots.address = sandwiches.attacker
WHERE block_number > 0  -- the genesis block is dated 1970
GROUP BY ALL
"""


@dataclass(frozen=True)
class Attacks:
    total: int
    victims: int
    bots: int
    blocks: BlockSet
    leading_bots: list[dict[str, Any]]  # rows of the view of that name
    attackers: pl.DataFrame  # address, bot_id, attacks
    period: str
    chart: Chart
    has_empty_periods: bool


def describe_attacks(reader: StoreReader) -> Attacks | None:
    if not (blocks := labellable(reader.manifest)):
        return None
    views = ["leading_bots", "label_totals", "stored_blocks"]
    with connect(reader, views, blocks=blocks) as connection:
        _compute_once(connection, "all_verdicts")
        _compute_once(connection, "bots")
        if not (bots := connection.sql("FROM leading_bots").pl()).height:
            return None
        [(victims,)] = connection.execute("SELECT victims FROM label_totals").fetchall()
        attackers = connection.sql(_ATTACKERS).pl()
        by_block = connection.sql(_BY_BLOCK, params={"leader": bots["bot_id"][0]}).pl()
    period, chart, has_empty_periods = _over_time(by_block)
    leading = bots.head(LEADING_BOTS).to_dicts()
    total = int(bots["attacks"].sum())
    return Attacks(total, victims, bots.height, blocks, leading, attackers, period, chart, has_empty_periods)


def _compute_once(connection: duckdb.DuckDBPyConnection, view: str) -> None:
    connection.execute(f"CREATE TABLE kept_{view} AS FROM {view}")
    connection.execute(f"CREATE OR REPLACE VIEW {view} AS FROM kept_{view}")


def _over_time(by_block: pl.DataFrame) -> tuple[str, Chart, bool]:
    start, end = by_block.select(start=pl.min("seconds"), end=pl.max("seconds")).row(0)
    period = min(_PERIODS, key=lambda name: max((end - start) / _PERIODS[name], MOST_BARS - 1))
    size = _PERIODS[period]
    bars = by_block.group_by(bar=pl.col("seconds") // size).agg(pl.len(), pl.sum("attacks", "by_leader"))
    counts = {bar: rest for bar, *rest in bars.rows()}
    # Only where block numbers skip. Between consecutive blocks, a period without one is a missed slot.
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
    return period, chart, bool(uncovered)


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
