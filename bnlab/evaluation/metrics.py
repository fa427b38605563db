"""How good a model's answers on the test rows are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnlab.inference.posterior import most_probable

IMPOSSIBLE = "(impossible)"
CLIP = 1e-15
CALIBRATION_BINS = 10


@dataclass(frozen=True, eq=False)
class Answers:
    """One model's answers for one target, with the splits' test rows end to end."""

    classes: list[Any]
    actual: np.ndarray
    probabilities: np.ndarray  # (rows, classes); NaN where the row is impossible
    sizes: list[int]  # of the splits

    @cached_property
    def predicted(self) -> np.ndarray:
        return most_probable(self.probabilities)

    @property
    def mistakes(self) -> list[np.ndarray]:
        return np.split(self.predicted != self.actual, np.cumsum(self.sizes)[:-1])

    @cached_property
    def counts(self) -> np.ndarray:
        """Actual by predicted class. The last column counts the impossible rows."""
        size = len(self.classes)
        cells = self.actual.astype(np.intp) * (size + 1) + self.predicted % (size + 1)
        return np.bincount(cells, minlength=size * (size + 1)).reshape(size, -1)

    def confusion(self) -> pd.DataFrame:
        width = len(self.classes) + self.counts[:, -1].any()
        columns = pd.Index([*self.classes, IMPOSSIBLE][:width], name="predicted")
        return pd.DataFrame(self.counts[:, :width], pd.Index(self.classes, name="actual"), columns)

    def per_class(self) -> dict[str, Any]:
        right, rows = self.counts.diagonal(), self.counts.sum(axis=1)
        with np.errstate(invalid="ignore"):  # undefined for a class never predicted, or absent
            precision, recall = right / self.counts[:, :-1].sum(axis=0), right / rows
        return {"class": self.classes, "rows": rows, "precision": precision, "recall": recall}

    def summary(self) -> dict[str, float]:
        probabilities = np.nan_to_num(self.probabilities)
        own = probabilities[np.arange(len(self.actual)), self.actual]
        return {
            "error": float(np.mean(self.predicted != self.actual)),
            "log_loss": float(0 - np.log(own.clip(CLIP)).mean()),
            "balanced_accuracy": float(np.nanmean(self.per_class()["recall"])),
            "brier": float(np.mean((probabilities**2).sum(axis=1) - 2 * own + 1)),
            "impossible": int(self.counts[:, -1].sum()),
        }

    def calibration(self) -> pd.DataFrame:
        """Confidence in the predicted class against how often it is right, in equal bins."""
        answered = self.predicted >= 0
        confidence = self.probabilities[answered].max(axis=1)
        rows = {"confidence": confidence, "accuracy": (self.predicted == self.actual)[answered]}
        groups = pd.DataFrame(rows).groupby(
            (confidence * CALIBRATION_BINS).astype(int).clip(max=CALIBRATION_BINS - 1)
        )
        return groups.mean().assign(rows=groups.size()).reset_index(drop=True)
