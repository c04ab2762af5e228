"""Simulated stores of about a million senders, which are made once and then copied."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import CACHE
from gtx.etl.store import Store
from gtx.simulation import Scenario, simulate

BLOCKS_OF_TEN_MILLION = 53_600  # transactions


@contextmanager
def simulated_copy(blocks: int) -> Iterator[Path]:
    """A store to work on, with nothing but its blocks. Their files are hard links, so it takes no space."""
    store = Store(CACHE / "simulated" / f"{blocks}-blocks")
    if missing := blocks - len(store.manifest().covered()):
        simulate(store, missing, Scenario(accounts=1_000_000))
    with TemporaryDirectory(dir=CACHE) as scratch:
        yield shutil.copytree(store.root, Path(scratch, "store"), copy_function=os.link)
