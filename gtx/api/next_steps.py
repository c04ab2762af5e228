"""The commands that take a store further. None is suggested that is bound to fail."""

from pathlib import Path

from gtx.cascade.limits import FEWEST_BOTS, FEWEST_NORMAL_ACCOUNTS
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import GtxError
from gtx.etl.store import Store, StoreReader
from gtx.etl.wording import count
from gtx.featurestore.labels.views import labellable, stored_senders
from gtx.featurestore.snapshots.records import Snapshot

_BLOCKS_IN_A_DAY = 7200
_SAMPLED_BLOCKS = 200
_LABELLED = """
    SELECT
        count(DISTINCT coalesce(bot_id, address)) FILTER (label = 1),
        count(DISTINCT coalesce(bot_id, address)) FILTER (label = 0)
    FROM labels
    WHERE address IN (SELECT address FROM features WHERE tx_count > 0)
"""


def steps_to_a_model(reader: StoreReader, snapshot: Snapshot) -> list[str]:
    """Training, if the labels allow it. Otherwise what would bring enough of them."""
    from gtx.featurestore.views import connect

    # A few senders are enough to show normal accounts. Reading them all would take seconds.
    first = labellable(reader.manifest, snapshot.blocks).chunks(_SAMPLED_BLOCKS)
    senders = f"SELECT sender FROM strategies UNION {stored_senders(reader, next(first, BlockSet()))}"
    with connect(
        reader, ["labels", "features"], blocks=snapshot.blocks, replace={"stored_senders": senders}
    ) as database:
        [(bots, normal)] = database.sql(_LABELLED).fetchall()
    if bots >= FEWEST_BOTS and normal >= FEWEST_NORMAL_ACCOUNTS:
        return ["gtx cascade train"]
    why = f"training needs {FEWEST_BOTS} bots and {FEWEST_NORMAL_ACCOUNTS} normal accounts"
    if snapshot.population == "senders" and reader.manifest.parts_with("logs"):
        more = "gtx demo" if reader.manifest.simulated else f"gtx fetch --blocks {_more(snapshot.blocks)}"
        found = f"{why}; these blocks show {count(bots, 'bot')}"
        return [f"{more}   # {found}", "gtx report   # what is proven so far"]
    if snapshot.accounts - snapshot.idle_accounts < FEWEST_BOTS + FEWEST_NORMAL_ACCOUNTS:
        return [f"gtx fetch --addresses FILE   # more accounts: {why}"]
    return [f"gtx cascade train --labels FILE   # {why}"]


def _more(blocks: BlockSet) -> str:
    """A day, or twice the newest run, around that run. Never all that lies between scattered blocks."""
    first, last = blocks.ranges[-1]
    span = max(_BLOCKS_IN_A_DAY, 2 * (last - first + 1))
    return f"{max(0, last + 1 - span)}:+{span}"


def can_score(store: Store, model: Path, snapshot: Snapshot) -> bool:
    from gtx.api.cascade.provenance import describe_snapshot, read_provenance

    try:
        if provenance := read_provenance(model):
            provenance.require_fit(describe_snapshot(store, snapshot))
    except GtxError:
        return False
    return provenance is not None
