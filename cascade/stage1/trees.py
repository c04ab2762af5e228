"""Forests and boosted trees as fitted: plain arrays, so that scoring needs no pickle and no scikit-learn."""

import msgspec
import numpy as np

LEAF = -1
_LEVELS_AT_A_TIME = 3  # setting aside the walks that have ended costs more than a level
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
        """Every account walks down every tree at once, and a leaf leads to itself."""
        is_leaf = self.columns == LEAF
        children = np.where(is_leaf[:, None], np.arange(len(is_leaf))[:, None], self.children).ravel()
        cells = ranks.T.astype(np.float32, order="C").ravel()
        starts = np.where(is_leaf, 0, self.columns).astype(np.intp) * len(ranks)  # of each node's column
        nodes = reached = self.roots.repeat(len(ranks))  # a node for each tree and account
        walking, accounts = np.arange(len(nodes)), np.tile(np.arange(len(ranks)), len(self.roots))
        while len(walking):
            for _ in range(_LEVELS_AT_A_TIME):
                is_above = cells.take(starts.take(nodes) + accounts) > self.thresholds.take(nodes)
                nodes = children.take(2 * nodes + is_above)
            reached[walking] = nodes
            going_on = np.flatnonzero(~is_leaf.take(nodes))
            walking, nodes, accounts = walking.take(going_on), nodes.take(going_on), accounts.take(going_on)
        return np.asarray(self.values.take(reached).reshape(len(self.roots), -1).sum(axis=0, dtype=float))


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
