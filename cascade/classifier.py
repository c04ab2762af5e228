"""The fitted cascade: from features to a probability, with numpy alone."""

from __future__ import annotations

import msgspec
import numpy as np

from .calibration import Calibration
from .stage1.scaling import Scaling
from .stage1.svm import Svm, place
from .stage2.graph import Graph
from .stage2.network import Neighbourhood, Network
from .threads import in_batches


class Classifier(msgspec.Struct, frozen=True):
    scaling: Scaling
    svm: Svm
    first_calibration: Calibration
    graph: Graph
    network: Network | None  # none where validation showed that it does not help
    calibration: Calibration  # weighs the stages in use against each other
    precision: float | None = None  # what the threshold is to assure; otherwise it serves F1

    @property
    def threshold(self) -> float:
        return self.calibration.threshold_for(self.precision)

    def first_stage(self) -> Classifier:
        return msgspec.structs.replace(self, network=None, calibration=self.first_calibration)

    def aiming_at(self, precision: float | None) -> Classifier:
        return msgspec.structs.replace(self, precision=precision)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """(accounts, features) -> (accounts,)"""
        scores = in_batches(lambda rows: self._scores(features[rows]), len(features))
        return self.calibration.probabilities(scores)

    def look(self, features: np.ndarray) -> tuple[np.ndarray, Neighbourhood]:
        """The SVM's margins for some accounts, and what the network then sees of them."""
        ranks = self.scaling.rank(features)
        points = place(ranks, self.svm.projection)
        margins = self.svm.margins(points)
        probabilities = self.first_calibration.probabilities(margins[:, None])
        edges = self.graph.link(points, probabilities)
        return margins, Neighbourhood(network_inputs(ranks, probabilities), edges)

    def _scores(self, features: np.ndarray) -> np.ndarray:
        if self.network is None:
            return self.svm.margins(place(self.scaling.rank(features), self.svm.projection))[:, None]
        margins, seen = self.look(features)
        return np.column_stack([margins, self.network.logits(seen).mean(axis=1)])


def network_inputs(ranks: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The first stage's probability joins the features, whose spread is brought to about 1."""
    return np.column_stack([3 * ranks, probabilities - 0.5])
