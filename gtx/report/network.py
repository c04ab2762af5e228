"""The paper's Figure 1: the training accounts, and the edges along which the second stage listens."""

from dataclasses import dataclass

import polars as pl

from gtx.cascade.model import Model
from gtx.report.charts import Chart, bare_axis

MOST_DRAWN = 3000  # of nodes, and of edges


@dataclass(frozen=True)
class Network:
    nodes: int
    linked: int
    edges: int
    is_thinned: bool
    chart: Chart


def describe_network(model: Model) -> Network:
    ends = pl.concat(model.edges.get_columns())
    nodes = model.nodes.with_columns(is_linked=pl.int_range(pl.len()).is_in(ends.implode()))
    pairs = model.edges.select(low=pl.min_horizontal(pl.all()), high=pl.max_horizontal(pl.all()))
    pairs = pairs.unique().sort("low", "high")
    points = nodes.select("x", "y").rows()

    chart = Chart("The node network", bare_axis(nodes["x"]), bare_axis(nodes["y"]))
    drawn = _thinned(nodes)
    for label, style in enumerate(("normal", "attacker")):
        chart.dots(f"{style} isolated", drawn.filter(label=label, is_linked=False).select("x", "y").rows())
    chart.lines("edge", [(points[low], points[high]) for low, high in _thinned(pairs).rows()])
    for label, style in reversed(list(enumerate(("normal", "attacker")))):
        chart.dots(f"{style} joined", drawn.filter(label=label, is_linked=True).select("x", "y").rows())
    is_thinned = max(nodes.height, pairs.height) > MOST_DRAWN
    return Network(nodes.height, ends.n_unique(), pairs.height, is_thinned, chart)


def _thinned(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.sample(MOST_DRAWN, seed=0) if rows.height > MOST_DRAWN else rows
