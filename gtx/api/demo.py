"""`gtx demo`: the real pipeline, on a simulated chain."""

import logging
from dataclasses import dataclass
from pathlib import Path

from gtx.api.querying import query
from gtx.api.running import Run, analyse
from gtx.etl.store import Store, StoreLike
from gtx.simulation import staged_attacks
from gtx.simulation.chain import DEMO_BLOCKS, simulate

log = logging.getLogger(__name__)

DEMO_STORE = Path("gtx-demo")


@dataclass(frozen=True)
class Demo(Run):
    """Every figure in it is simulated."""

    store: Path
    staged_attacks: int
    found_attacks: int  # those of the staged ones whose legs were found exactly
    simulated: bool = True


def demo(*, store: StoreLike = None) -> Demo:
    """Simulate a chain, and do on it all that `run` does after fetching.

    The store is `./gtx-demo` unless one is given, and the report is written beside it.
    """
    store = Store(store or DEMO_STORE)
    log.info("Simulating a chain, in place of a fetch.")
    simulate(store, max(0, DEMO_BLOCKS - len(store.manifest().covered())))
    done = analyse(store, store.root.with_name(f"{store.root.name}.html"))
    staged = staged_attacks(store).select("block_number", "leg_indexes")
    found = query("SELECT block_number, leg_indexes FROM attacks", store=store).cast(staged.schema)
    in_both = staged.join(found, on=staged.columns, how="semi")
    return Demo(**vars(done), store=store.root, staged_attacks=staged.height, found_attacks=in_both.height)
