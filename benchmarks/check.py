"""`gtx check` for subjects that are already stored, in a simulated store of 10 million transactions."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import gtx
from benchmarks.harness import CACHE, GTX, Row, in_turn, timed
from gtx.simulation import Scenario, simulate

BLOCKS = 53_000
_SUBJECTS = {
    "an attacker's contract": "SELECT mode(contract) FROM attacks",
    "a victim's address": "SELECT max(address) FROM victims",
    "a victim's hash": "SELECT max(transaction_hash) FROM victims",
    "another hash": f"SELECT max(transaction_hash) FROM transactions WHERE block_number = {BLOCKS // 2}",
}


def run(large: bool) -> Iterator[Row]:
    store = labelled_store()
    subjects = {name: gtx.query(query, store=store).item() for name, query in _SUBJECTS.items()}
    gtx.check(list(subjects.values()), store=store)  # builds the index
    checks = {name: partial(timed, GTX, "--store", store, "check", each) for name, each in subjects.items()}
    for name, timing in in_turn(checks).items():
        yield Row(f"check {name}", f"{timing.seconds:.2f} s", "under 1 s", timing.seconds < 1)


def labelled_store() -> Path:
    if not (store := CACHE / f"labelled-{BLOCKS}").exists():
        simulate(unfinished := store.with_suffix(".unfinished"), BLOCKS, Scenario(accounts=1_000_000))
        unfinished.rename(store)
    gtx.label(store=store)
    return store
