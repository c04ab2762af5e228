"""`gtx check` for subjects that are already stored, in a simulated store of 10 million transactions."""

from collections.abc import Iterator
from functools import partial

import gtx
from benchmarks.harness import GTX, Row, in_turn, timed
from benchmarks.stores import BLOCKS_OF_TEN_MILLION as BLOCKS
from benchmarks.stores import simulated_copy

_SUBJECTS = {
    "an attacker's contract": "SELECT mode(contract) FROM attacks",
    "a victim's address": "SELECT max(address) FROM victims",
    "a victim's hash": "SELECT max(transaction_hash) FROM victims",
    "another hash": f"SELECT max(transaction_hash) FROM transactions WHERE block_number = {BLOCKS // 2}",
}


def run(large: bool) -> Iterator[Row]:
    with simulated_copy(BLOCKS) as store:
        gtx.label(store=store)
        subjects = {name: gtx.query(query, store=store).item() for name, query in _SUBJECTS.items()}
        gtx.check(list(subjects.values()), store=store)  # builds the index
        check = partial(timed, GTX, "--store", store, "check")
        for name, timing in in_turn({name: partial(check, each) for name, each in subjects.items()}).items():
            yield Row(f"check {name}", f"{timing.seconds:.2f} s", "under 1 s", timing.seconds < 1)
