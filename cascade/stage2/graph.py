"""The node network: suspects are linked to suspected training accounts that resemble them."""

from typing import NamedTuple

import msgspec
import numpy as np

from ..stage1.svm import squared_distances

MOST_EDGES = 8
WIDEST_PROBABILITY_GAP = 0.5
_RADIUS_QUANTILE = 0.9


class Edges(NamedTuple):
    """Directed from a training account to a scored one, and ordered by target."""

    sources: np.ndarray  # (edges,) rows of the graph's nodes
    targets: np.ndarray  # (edges,) rows of the scored accounts
    gaps: np.ndarray  # (edges, 2) the distance and the difference in probability, as shares of their limits

    def into_first(self, accounts: int) -> Edges:
        return Edges(*(column[self.targets < accounts] for column in self))


NO_EDGES = Edges(np.empty(0, int), np.empty(0, int), np.empty((0, 2)))


class Graph(msgspec.Struct, frozen=True):
    points: np.ndarray  # (nodes, dimensions)
    probabilities: np.ndarray  # (nodes,) the first stage's, cross-validated
    suspicion: float  # accounts below this probability stay isolated
    radius: float

    def link(
        self, points: np.ndarray, probabilities: np.ndarray, bots: tuple[np.ndarray, np.ndarray] | None = None
    ) -> Edges:
        """The edges into some accounts.

        Training passes the `bots` of the accounts and of the nodes, so that no bot vouches for itself.
        """
        sources = np.flatnonzero(self.probabilities >= self.suspicion)
        targets = np.flatnonzero(probabilities >= self.suspicion)
        if not len(sources) or not len(targets):
            return NO_EDGES
        squared = squared_distances(points[targets], self.points[sources])
        if bots is not None:
            squared[bots[0][targets, None] == bots[1][sources]] = np.inf
        most = min(MOST_EDGES, len(sources))
        nearest = squared.argpartition(most - 1)[:, :most]
        distances = np.sqrt(np.take_along_axis(squared, nearest, axis=1).ravel())
        sources, targets = sources[nearest.ravel()], targets.repeat(most)
        differences = self.probabilities[sources] - probabilities[targets]
        gaps = np.column_stack([distances / self.radius, differences / WIDEST_PROBABILITY_GAP])
        close = (abs(gaps) <= 1).all(axis=1)
        return Edges(sources[close], targets[close], gaps[close])


def fit_graph(points: np.ndarray, probabilities: np.ndarray, bots: np.ndarray, suspicion: float) -> Graph:
    """Choose the radius that leaves out the longest tenth of the edges between training accounts."""
    diameter = float(np.linalg.norm(np.ptp(points, axis=0))) + 1
    unbounded = Graph(points, probabilities, suspicion, diameter)
    lengths = unbounded.link(points, probabilities, (bots, bots)).gaps[:, 0] * diameter
    radius = float(np.quantile(lengths, _RADIUS_QUANTILE)) if lengths.any() else 0.0
    return msgspec.structs.replace(unbounded, radius=radius or diameter)
