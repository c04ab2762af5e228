"""The fitted cascade: from features to a probability, with numpy alone."""

import msgspec
import numpy as np

from .calibration import Calibration, sigmoid
from .stage1.scaling import RankScaling, StandardScaling
from .stage1.svm import Svm
from .stage1.trees import Ensembles
from .stage2.graph import Graph
from .stage2.network import Neighbourhood, Network
from .threads import in_batches


class Classifier(msgspec.Struct, frozen=True):
    """Each learner gives a score: the SVM, the trees, the network. A calibration weighs them."""

    scaling: RankScaling | StandardScaling
    svm: Svm
    first_calibration: Calibration
    graph: Graph
    network: Network | None  # none where validation did not show that it helps
    calibration: Calibration
    precision: float | None = None  # what the threshold is to assure; otherwise it serves F1
    trees: Ensembles | None = None  # none in the paper's method, and in models of format 1

    @property
    def threshold(self) -> float:
        return self.calibration.threshold_for(self.precision)

    def first_stage(self) -> Classifier:
        return msgspec.structs.replace(self, network=None, calibration=self.first_calibration)

    def aiming_at(self, precision: float | None) -> Classifier:
        return msgspec.structs.replace(self, precision=precision)

    def logits(self, features: np.ndarray) -> np.ndarray:
        """(accounts, features) -> (accounts,)"""
        return self.calibration.logits(in_batches(lambda rows: self._scores(features[rows]), len(features)))

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return sigmoid(self.logits(features))

    def neighbourhood(self, features: np.ndarray) -> Neighbourhood:
        """What the network sees of some accounts."""
        return self._neighbourhood(*self._run_first_stage(features))

    def _scores(self, features: np.ndarray) -> np.ndarray:
        scaled, points, scores = self._run_first_stage(features)
        if self.network is None:
            return scores
        logits = self.network.logits(self._neighbourhood(scaled, points, scores))
        return np.column_stack([scores, logits.mean(axis=1)])

    def _run_first_stage(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        scaled = self.scaling.transform(features)
        points = self.svm.place(scaled)
        of_trees = [self.trees.logits(scaled)] if self.trees else []
        return scaled, points, np.column_stack([self.svm.margins(points), *of_trees])

    def _neighbourhood(self, scaled: np.ndarray, points: np.ndarray, scores: np.ndarray) -> Neighbourhood:
        probabilities = self.first_calibration.probabilities(scores)
        return Neighbourhood(
            self.network_inputs(scaled, probabilities), self.graph.link(points, probabilities)
        )

    def network_inputs(self, scaled: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """The features, each with a standard deviation of about 1, and the first stage's probability."""
        return np.column_stack([scaled / self.scaling.deviation, probabilities - 0.5])
