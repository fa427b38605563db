"""Ridge-penalised softmax regression, on log-odds of shape (rows, classes)."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController

ITERATIONS = 30


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> Any:
    """Sums split over threads round differently, and these are too small to gain from threads."""
    return _thread_pools().limit(limits=1)


def _softmax(odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log-probabilities and probabilities, transposed: a short last axis is slow to reduce."""
    logs = np.ascontiguousarray(odds.T)
    logs = logs - logs.max(axis=0)
    weights = np.exp(np.maximum(logs, -30))  # subnormal numbers are slow too
    total = weights.sum(axis=0)
    return logs - np.log(total), weights / total


def log_losses(odds: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's log-loss, and its slope in the log-odds."""
    (logs, slope), truth = _softmax(odds), (labels, np.arange(len(labels)))
    slope[truth] -= 1
    return -logs[truth], np.ascontiguousarray(slope.T)


def variances(odds: np.ndarray) -> np.ndarray:
    chances = _softmax(odds)[1].T
    return chances * (1 - chances) + 0.01 / chances.shape[1]


def minimise(
    loss: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    first: np.ndarray,
    centre: np.ndarray,
    ridge: np.ndarray | float,
    curvature: np.ndarray,
    bounds: list[Any] | None = None,
) -> np.ndarray:
    """Minimise the loss plus a ridge. Scaling lets rare and common cells converge together."""
    scale = (curvature + ridge) ** -0.5

    def penalised(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        values = scaled * scale
        (losses, slope), pull = loss(values.astype(np.float32)), ridge * (values - centre)
        return losses.sum(dtype=float) + pull @ (values - centre) / 2, (slope + pull) * scale

    options = {"maxiter": ITERATIONS, "ftol": 5e-4, "maxcor": 5}
    found = minimize(
        penalised, first / scale, method="L-BFGS-B", jac=True, bounds=bounds, options=options
    )
    return (found.x * scale).astype(np.float32)
