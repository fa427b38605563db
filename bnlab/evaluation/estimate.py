"""A number that is either exact or a mean over sampled rows."""

import math
from typing import NamedTuple

import numpy as np

SAMPLED_ROWS = 20_000


class Estimate(NamedTuple):
    """A number, and how well it is known.

    Attributes:
        value: The number.
        standard_error: 0 if it is exact.
        exact: False if it is a mean over sampled rows.

    Example:
        >>> print(bnlab.bayes_error("asia", "smoke"))
        0.3335 (exact)
    """

    value: float
    standard_error: float = 0.0
    exact: bool = True

    @classmethod
    def mean_of(cls, values: np.ndarray) -> "Estimate":
        with np.errstate(invalid="ignore"):  # an infinite mean has no standard error
            return cls(float(values.mean()), float(values.std() / math.sqrt(len(values))), False)

    def __str__(self) -> str:
        how = "exact" if self.exact else f"estimated, standard error {self.standard_error:.4f}"
        return f"{self.value:.4f} ({how})"
