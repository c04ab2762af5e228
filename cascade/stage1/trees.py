"""Forests and boosted trees as fitted: plain arrays, so that scoring needs no pickle and no scikit-learn."""

import msgspec
import numpy as np

LEAF = -1
_LEAST_VOTE = 0.02  # a forest's share of votes is kept this far from 0 and 1, so that its logit is finite


class Trees(msgspec.Struct, frozen=True):
    """The nodes of many trees, in one list. An account's result is the sum of the leaves that it reaches."""

    roots: np.ndarray  # (trees,)
    columns: np.ndarray  # (nodes,) the column that a node tests, or LEAF
    thresholds: np.ndarray  # (nodes,)
    children: np.ndarray  # (nodes, 2) where to go at or below the threshold, and above it
    values: np.ndarray  # (nodes,)
    is_forest: bool  # then the sum is a share of votes; otherwise it is a logit

    def logits(self, ranks: np.ndarray) -> np.ndarray:
        """(accounts, columns) -> (accounts,)"""
        return vote_logits(self.sums(ranks)) if self.is_forest else self.sums(ranks)

    def sums(self, ranks: np.ndarray) -> np.ndarray:
        """Every account walks down every tree at once, one level at a time."""
        nodes = self.roots.repeat(len(ranks))
        accounts = np.tile(np.arange(len(ranks)), len(self.roots))
        walking = np.arange(len(nodes))
        while len(walking := walking[self.columns[nodes[walking]] != LEAF]):
            at = nodes[walking]
            is_above = ranks[accounts[walking], self.columns[at]] > self.thresholds[at]
            nodes[walking] = self.children[at, is_above.view(np.int8)]
        return np.asarray(self.values[nodes].reshape(len(self.roots), -1).sum(axis=0, dtype=float))


class Ensembles(msgspec.Struct, frozen=True):
    """The tree learners. Nearly all of a chain's accounts are plainly normal, so a few trees screen them."""

    members: list[Trees]
    screen: Trees
    cleared_logits: np.ndarray  # (members,) what stands in for each member where the screen clears

    def logits(self, ranks: np.ndarray) -> np.ndarray:
        """(accounts, columns) -> (accounts, members)"""
        logits = np.tile(self.cleared_logits, (len(ranks), 1))
        doubtful = ~is_cleared(self.screen, ranks)
        logits[doubtful] = np.column_stack([member.logits(ranks[doubtful]) for member in self.members])
        return logits


def is_cleared(screen: Trees, ranks: np.ndarray) -> np.ndarray:
    return np.asarray(screen.sums(ranks) == 0)


def vote_logits(shares: np.ndarray) -> np.ndarray:
    return np.asarray(np.log((shares + _LEAST_VOTE) / (1 - shares + _LEAST_VOTE)))
