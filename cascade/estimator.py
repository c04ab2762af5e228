"""The cascade as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gtx.etl.wording import count

from .accounts import Accounts
from .calibration import check_precision
from .training.fitting import fit_cascade


class Cascade(ClassifierMixin, BaseEstimator):
    """An SVM and trees, then a graph attention network. Of the two classes, the greater is the attacker.

    It takes raw features, and scales and calibrates itself by cross-validation within `fit`.

    Parameters
    ----------
    precision : the precision that `predict` is to assure. By default the threshold serves macro F1.
    random_state : the same seed and data give the same model.
    """

    def __init__(
        self, precision: float | None = None, random_state: int | np.random.RandomState | None = 0
    ) -> None:
        self.precision = precision
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows that share a value of `groups`, such as the senders of one bot, never straddle a fold."""
        check_precision(self.precision)
        features, y = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(y)
        check_consistent_length(y, groups)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            classes = count(len(self.classes_), "class", "classes")
            raise ValueError(f"Only binary classification is supported. y has {classes}.")
        bots = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        accounts = Accounts(features, labels == 1, bots)
        if groups is None:  # scikit-learn expects an estimator to fit even a tiny table
            accounts.require_trainable(fewest_bots=3, fewest_normal=3)
        else:
            accounts.require_trainable()
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**30)
        classifier = fit_cascade(accounts, int(seed)).classifier
        classifier.calibration.require(self.precision)
        self.classifier_ = classifier.aiming_at(self.precision)
        self.threshold_ = self.classifier_.threshold
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "classifier_")
        probabilities = self.classifier_.probabilities(validate_data(self, X, dtype=np.float32, reset=False))
        return np.column_stack([1 - probabilities, probabilities])

    def predict(self, X: Any) -> np.ndarray:
        flagged = self.predict_proba(X)[:, 1] >= self.threshold_
        return np.asarray(self.classes_[flagged.astype(int)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
