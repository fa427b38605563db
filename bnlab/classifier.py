"""The scikit-learn estimator: `learn`, `fit` and `posterior` behind one object."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from bnlab.data.codes import Rules
from bnlab.errors import BnlabError
from bnlab.inference.posterior import most_probable, posterior
from bnlab.learners.learning import Learner, learn_network
from bnlab.loaders.tables import as_frame


class NetworkClassifier(ClassifierMixin, BaseEstimator):
    """A Bayesian-network classifier for frames or arrays with strings, numbers and gaps.

    The arguments are those of `bnlab.learn` and `bnlab.fit`. `k`, `restarts` and `max_parents`
    stand apart for grid searches; any other learner option goes in `options`.

    After `fit`, `network_` is the pgmpy model, and `target_` is the class variable's name in it.
    """

    def __init__(
        self,
        learner: Learner = "auto",
        *,
        smoothing: str | None = None,
        missing: str = "ignore",
        discretise: Rules | None = None,
        k: int | None = None,
        restarts: int | None = None,
        max_parents: int | None = None,
        options: dict[str, Any] | None = None,
        seed: int = 0,
    ) -> None:
        self.learner = learner
        self.smoothing = smoothing
        self.missing = missing
        self.discretise = discretise
        self.k = k
        self.restarts = restarts
        self.max_parents = max_parents
        self.options = options
        self.seed = seed

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            # NumPy would turn a list's numbers and gaps into text, if it also holds text.
            X = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
            X = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
            X = pd.DataFrame(X, columns=[f"x{i}" for i in range(X.shape[1])]).infer_objects()
        elif reset or X.columns.tolist() != self._columns:  # the check costs more than one row
            validate_data(self, as_frame(X), reset=reset, skip_check_array=True)
        if reset:
            self._columns: list[Any] = X.columns.tolist()
        return X if X.columns.tolist() == self._columns else X.set_axis(self._columns, axis=1)

    def fit(self, X: Any, y: Any) -> Self:
        if y is None:
            raise BnlabError("NetworkClassifier requires y to be passed, but the target y is None.")
        frame, name = self._frame(X, reset=True), getattr(y, "name", None)
        labels = _labels(y)
        if len(labels) != len(frame):
            raise BnlabError(f"X has {len(frame)} rows, but y has {len(labels)}.")
        codes, classes = pd.factorize(labels, sort=True)
        if not len(classes):
            raise BnlabError("Input y contains NaN in every row.")
        self.classes_ = classes if labels.dtype != object else _narrowed(classes)
        assert_all_finite(self.classes_, input_name="y")
        # Repeated, since scikit-learn takes all-distinct labels for a regression target.
        check_classification_targets(np.repeat(self.classes_, 3))
        self.target_ = name if isinstance(name, str) else "class"
        while self.target_ in frame:
            self.target_ += "_"
        column = pd.Series(pd.Categorical.from_codes(codes, self.classes_), name=self.target_)
        given = {"k": self.k, "restarts": self.restarts, "max_parents": self.max_parents}
        self.network_ = learn_network(
            pd.concat([frame.reset_index(drop=True), column], axis=1),
            self.learner,
            self.target_,
            smoothing=self.smoothing,
            seed=self.seed,
            missing=self.missing,
            discretise={**(self.discretise or {}), self.target_: "states"},
            **{key: value for key, value in given.items() if value is not None}
            | (self.options or {}),
        )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Shape (rows, classes), in the order of `classes_`."""
        check_is_fitted(self, "network_")
        frame = self._frame(X, reset=False)
        frame = frame if len(self.network_) > 1 else frame[[]]  # every column was left out
        return posterior(self.network_, self.target_, frame).to_numpy(copy=True)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        best = most_probable(self.predict_proba(X))
        if (best < 0).any():
            raise BnlabError(
                f"Row {best.argmin()} is impossible under the model, so it has no label. "
                "Use a smoothing other than 'none'."
            )
        return self.classes_[best]


def _labels(y: Any) -> np.ndarray:
    """As a vector, in which gaps have not turned integers into floats or NaN into text."""
    if isinstance(y, pd.Series) and y.hasnans:
        return y.to_numpy(dtype=object)
    return column_or_1d(
        np.array(y, dtype=object) if isinstance(y, list) else np.asarray(y), warn=True
    )


def _narrowed(classes: np.ndarray) -> np.ndarray:
    return pd.Series(classes, dtype=object).infer_objects().to_numpy()
