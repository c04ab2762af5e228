"""Each feature's spread among attackers and among the others."""

from typing import NamedTuple

import numpy as np

from gtx.cascade.model import QUANTILES, Model
from gtx.report.charts import Axis, Chart, bare_axis


class Spread(NamedTuple):
    name: str
    unit: str
    description: str
    attacker_median: float
    normal_median: float
    separation: float
    chart: Chart


def describe_classes(model: Model) -> list[Spread]:
    """Those features first that tell the classes apart best."""
    columns = model.provenance.definition.columns if model.provenance else ()
    meanings = {column.name: (column.unit, column.description) for column in columns}
    spreads = []
    for (name,), rows in model.typical.sort("label").partition_by("feature", as_dict=True).items():
        normal, attacker = rows.select(*QUANTILES).to_numpy()
        unit, description = meanings.get(name, ("", ""))
        chart = _boxes(name, normal, attacker)
        spreads.append(Spread(name, unit, description, attacker[2], normal[2], _gap(normal, attacker), chart))
    return sorted(spreads, key=lambda spread: (-spread.separation, spread.name))


def _gap(normal: np.ndarray, attacker: np.ndarray) -> float:
    """How far from even the odds are that an attacker's value is the larger one."""
    fine = np.linspace(0.05, 0.95, 19)
    low, high = (np.interp(fine, list(QUANTILES.values()), values) for values in (normal, attacker))
    return float(abs(np.sign(high[:, None] - low).mean()))


def _boxes(name: str, normal: np.ndarray, attacker: np.ndarray) -> Chart:
    values = np.stack([attacker, normal])
    # Linear near zero and logarithmic beyond, since most features are heavy-tailed.
    places = np.arcsinh(values / (np.abs(values[values != 0]).min() if values.any() else 1))
    chart = Chart(f"{name} by class", bare_axis(places.ravel(), 0.015), Axis(0, 2))
    for style, middle, (p05, p25, median, p75, p95), shown in zip(
        ("attacker", "normal"), (1.5, 0.5), places, values, strict=True
    ):
        hint = "5th, 25th, 50th, 75th and 95th percentile: " + ", ".join(f"{value:.3g}" for value in shown)
        chart.lines(f"{style} whisker", [[(p05, middle), (p95, middle)]], hint)
        chart.box(f"{style} quartiles", p25, p75, middle - 0.32, middle + 0.32, hint)
        chart.dots(f"{style} large", [(median, middle)], hint)
    return chart
