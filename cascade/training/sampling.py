"""Choose which of very many accounts to learn from, and which to validate on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..accounts import Accounts
from ..stage1.scaling import fit_scaling
from ..stage1.svm import place
from ..stage1.svm_search import GRID, fit_svms
from ..threads import in_batches

MOST_NODES = 3000
_MOST_SENDERS_PER_BOT = 50
_FEWEST_NORMAL_NODES = 1200
_NORMAL_NODES_PER_ATTACKER = 4
_PILOT_NORMAL_ACCOUNTS = 600
_CHECKS_PER_STRATUM = 5000


class Sample(NamedTuple):
    rows: np.ndarray  # the nodes, then further accounts that only validate
    weights: np.ndarray  # how many accounts each row stands for
    nodes: int

    def only_validating(self, nodes: np.ndarray) -> Sample:
        """The sample with some of its nodes, given as a mask over the rows, no longer learned from."""
        order = np.argsort(nodes, kind="stable")
        return Sample(self.rows[order], self.weights[order], self.nodes - int(nodes[: self.nodes].sum()))


def draw_sample(accounts: Accounts, seed: int) -> Sample:
    """Keep the attackers, the normal accounts most like them, and a random draw of the others."""
    shuffled = np.random.default_rng(seed).permutation(len(accounts))
    attackers, normal = shuffled[accounts.labels[shuffled]], shuffled[~accounts.labels[shuffled]]
    attackers, spare_attackers = _limit_senders_per_bot(attackers, accounts.bots[attackers])
    room = max(_NORMAL_NODES_PER_ATTACKER * len(attackers), _FEWEST_NORMAL_NODES)
    room = min(room, MOST_NODES - len(attackers))
    if len(normal) > room:
        drawn, others = np.split(normal, [room // 2])
        margins = _pilot_margins(accounts, attackers, drawn[:_PILOT_NORMAL_ACCOUNTS], others)
        by_difficulty = np.argsort(-margins, kind="stable")
        hardest, hard, easy = np.split(by_difficulty, [room // 2, room // 2 + _CHECKS_PER_STRATUM])
        normal = np.concatenate([drawn, others[hardest]])
        strata = [spare_attackers, others[hard], others[np.sort(easy)]]
    else:
        strata = [spare_attackers]
    nodes = np.sort(np.concatenate([attackers, normal]))
    checks = [stratum[:_CHECKS_PER_STRATUM] for stratum in strata]
    weights = [np.full(len(c), len(s) / max(len(c), 1)) for c, s in zip(checks, strata, strict=True)]
    return Sample(
        np.concatenate([nodes, *checks]), np.concatenate([np.ones(len(nodes)), *weights]), len(nodes)
    )


def _limit_senders_per_bot(attackers: np.ndarray, bots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Let the bots take turns to give a sender, so that the largest does not drown the rest."""
    by_bot = np.argsort(bots, kind="stable")
    turns = np.empty(len(bots), int)
    turns[by_bot] = np.arange(len(bots)) - bots[by_bot].searchsorted(bots[by_bot])
    taken = np.argsort(turns, kind="stable")[: min((turns < _MOST_SENDERS_PER_BOT).sum(), MOST_NODES // 2)]
    return attackers[taken], np.delete(attackers, taken)


def _pilot_margins(
    accounts: Accounts, attackers: np.ndarray, normal: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    pilot = accounts[np.concatenate([attackers, normal])]
    scaling = fit_scaling(pilot.features, pilot.labels)
    (svm,) = fit_svms(scaling.rank(pilot.features), pilot.labels, GRID[:1])

    def margins(batch: slice) -> np.ndarray:
        return svm.margins(place(scaling.rank(accounts.features[rows[batch]]), svm.projection))

    return in_batches(margins, len(rows))
