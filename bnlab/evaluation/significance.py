"""Intervals and tests for error rates.

Splits that share rows are not independent. Nadeau and Bengio (2003) put the variance of a mean
over J such splits at (1/J + test rows / training rows) times that of one split. Both the interval
and the t-test use that factor.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special

from bnlab.evaluation.splits import Split

LEVEL = 0.05
Mistakes = Sequence[np.ndarray]  # for each split, whether each test row was wrong


def overlap(splits: Sequence[Split]) -> float:
    return sum(len(split.test) for split in splits) / sum(len(split.train) for split in splits)


def effective_rows(splits: Sequence[Split]) -> float:
    """The number of independent test rows that would tell as much."""
    size = sum(len(split.test) for split in splits) / len(splits)
    return size / min(1, 1 / len(splits) + overlap(splits))


def wilson(error: float, rows: float) -> tuple[float, float]:
    """Wilson's 95% interval. SciPy's needs whole counts."""
    z = special.ndtri(1 - LEVEL / 2)
    centre = (error * rows + z**2 / 2) / (rows + z**2)
    half = z * math.sqrt(rows * error * (1 - error) + z**2 / 4) / (rows + z**2)
    return max(0.0, min(error, centre - half)), min(1.0, max(error, centre + half))


def p_value(first: Mistakes, second: Mistakes, overlap: float) -> float:
    """Two-sided: McNemar's exact test on one split, the corrected resampled t-test on several."""
    differences = np.array([a.mean() - b.mean() for a, b in zip(first, second, strict=True)])
    if np.ptp(differences) < 1e-12:  # one split, or no variance for a t-test
        only = int((first[0] & ~second[0]).sum()), int((second[0] & ~first[0]).sum())
        return min(1.0, 2 * float(special.bdtr(min(only), sum(only), 0.5)))
    variance = (1 / len(differences) + overlap) * differences.var(ddof=1)
    t = abs(differences.mean()) / math.sqrt(variance)
    return 2 * float(special.stdtr(len(differences) - 1, -t))


def against_best(mistakes: Mapping[str, Mistakes], overlap: float) -> dict[str, dict[str, Any]]:
    """Each model's p-value against the one with the fewest mistakes, and whether it is worse."""
    best = min(mistakes.values(), key=lambda each: sum(split.sum() for split in each))
    values = {model: p_value(each, best, overlap) for model, each in mistakes.items()}
    return {model: {"p_value": p, "worse": p < LEVEL} for model, p in values.items()}
