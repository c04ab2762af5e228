"""What the store covers."""

from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import and_
from typing import NamedTuple

from gtx.etl.blockset import BlockSet
from gtx.etl.store import StoreReader
from gtx.etl.store.coverage import address_coverage
from gtx.etl.wording import count
from gtx.featurestore.snapshots.records import Snapshot
from gtx.featurestore.views import connect
from gtx.report.charts import GRID, Axis, Chart


class Layer(NamedTuple):
    name: str
    summary: str
    strip: Chart


@dataclass(frozen=True)
class Coverage:
    transactions: int
    first_time: datetime | None
    last_time: datetime | None
    blocks: BlockSet
    histories: int
    cut_off: int
    axis: Axis
    layers: list[Layer]


def describe_coverage(reader: StoreReader, snapshot: Snapshot | None) -> Coverage | None:
    with connect(reader, ["stored_transactions"]) as connection:
        totals = "SELECT count(*), min(block_time), max(block_time) FROM stored_transactions"
        [(transactions, first_time, last_time)] = connection.execute(totals).fetchall()
    asked_for = address_coverage(reader).values()
    whole = [each.complete for each in asked_for if each.complete]
    histories, cut_off = len(whole), len(asked_for) - len(whole)
    blocks, logs = reader.manifest.covered(), reader.manifest.covered("logs")
    shared = reduce(and_, set(whole)) if whole else BlockSet()
    layers = [
        ("Whole blocks", blocks, f"{count(len(blocks), 'block')}, {count(len(blocks.gaps().ranges), 'gap')}"),
        ("With logs", logs, count(len(logs), "block")),
        ("Histories", shared, f"{count(histories, 'account')}, all over these blocks"),
    ]
    if snapshot:
        held = f"{count(snapshot.accounts, 'account')}, {count(len(snapshot.definition.names), 'feature')}"
        layers.append(("Snapshot", snapshot.blocks, held))
    everything = BlockSet(bounds for _, covered, _ in layers for bounds in covered.ranges)
    if not (everything or transactions):
        return None
    axis = Axis(everything.first, everything.last + 1) if everything else Axis(0, 1)
    drawn = [
        Layer(name, summary, _strip(name, covered, axis)) for name, covered, summary in layers if covered
    ]
    return Coverage(transactions, first_time, last_time, blocks, histories, cut_off, axis, drawn)


def _strip(name: str, blocks: BlockSet, axis: Axis) -> Chart:
    """At the grid's resolution, at which a lone block still shows."""
    cells = BlockSet((int(GRID * axis.share(a)), int(GRID * axis.share(b + 1))) for a, b in blocks.ranges)
    strip = Chart(f"{name}: blocks {blocks}", Axis(0, GRID + 1), Axis(0, 1))
    for first, last in cells.ranges:
        strip.box("covered", first, last + 1, 0, 1)
    return strip
