"""Choose which of very many accounts to learn from, and which to validate on."""

from typing import NamedTuple

import numpy as np

from ..accounts import Accounts
from ..stage1.scaling import fit_scaling
from ..stage1.svm_fitting import fit_svm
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


def draw_plain_sample(accounts: Accounts, seed: int) -> np.ndarray:
    """Random rows, few enough for an SVM's grid search. The rarer class is kept whole if it fits."""
    shuffled = np.random.default_rng(seed).permutation(len(accounts))
    shuffled = shuffled[np.argsort(_turns(accounts.bots[shuffled]), kind="stable")]
    rarer, commoner = sorted((shuffled[accounts.labels[shuffled] == label] for label in (0, 1)), key=len)
    rarer = rarer[: MOST_NODES // 2]
    return np.sort(np.concatenate([rarer, commoner[: MOST_NODES - len(rarer)]]))


def _limit_senders_per_bot(attackers: np.ndarray, bots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    turns = _turns(bots)
    taken = np.argsort(turns, kind="stable")[: min((turns < _MOST_SENDERS_PER_BOT).sum(), MOST_NODES // 2)]
    return attackers[taken], np.delete(attackers, taken)


def _turns(bots: np.ndarray) -> np.ndarray:
    """Number each bot's senders from 0. Taking them in that order keeps one bot from drowning the rest."""
    by_bot = np.argsort(bots, kind="stable")
    turns = np.empty(len(bots), int)
    turns[by_bot] = np.arange(len(bots)) - bots[by_bot].searchsorted(bots[by_bot])
    return turns


def _pilot_margins(
    accounts: Accounts, attackers: np.ndarray, normal: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    pilot = accounts[np.concatenate([attackers, normal])]
    scaling = fit_scaling(pilot.features, pilot.labels)
    svm = fit_svm(scaling.transform(pilot.features), pilot.labels)

    def margins(batch: slice) -> np.ndarray:
        return svm.margins(svm.place(scaling.transform(accounts.features[rows[batch]])))

    return in_batches(margins, len(rows))
