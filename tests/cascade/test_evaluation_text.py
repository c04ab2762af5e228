"""What an evaluation says of the edges."""

import msgspec
import numpy as np
import polars as pl
import pytest

from gtx.cascade.evaluation.results import CASCADE, WITHOUT_EDGES, Evaluation, measure
from gtx.cli.commands.cascade_text import describe_evaluation


@pytest.mark.parametrize(
    ("attackers", "gains", "ending"),
    [
        (3, [1], "one repeat with 3 attackers is too few to tell that from chance. Raise --repeats."),
        (3, [1, 1], "too few answers to tell that from chance."),
        (3, [1, 0], "nothing beyond chance."),
        (30, [10, 10], "± 0.000."),
    ],
)
def test_a_gain_within_chance_is_called_so(attackers, gains, ending):
    places = np.arange(100)

    def row(repeat, model, found):
        metrics = measure(places < attackers, -places, places < found, places < 0)
        return {"repeat": repeat, "model": model, **msgspec.structs.asdict(metrics), "seconds": 0.0}

    rows = [row(repeat, CASCADE, attackers) for repeat in range(len(gains))]
    rows += [row(repeat, WITHOUT_EDGES, attackers - gain) for repeat, gain in enumerate(gains)]
    assert describe_evaluation(Evaluation("grouped", False, False, [], pl.DataFrame(rows))).endswith(ending)
