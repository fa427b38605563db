"""Which rows train and which test."""

from typing import NamedTuple

import numpy as np

from bnlab.errors import BnlabError, check_between, check_count


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def make_splits(
    labels: np.ndarray, folds: int | None, test_size: float, repeats: int, seed: int
) -> list[Split]:
    """Stratified folds, or random splits. A row without a label (-1) always trains."""
    rng, labelled = np.random.default_rng([seed, 1]), np.flatnonzero(labels >= 0)
    if folds is None:
        check_between("test_size", test_size, 0, 1)
        size = round(test_size * len(labelled))
        if not 0 < size < len(labelled):
            raise BnlabError(
                f"test_size={test_size} of {len(labelled)} rows leaves none to train or to test on."
            )
    else:
        check_count("folds", folds, 2)
        if folds > len(labelled):
            raise BnlabError(f"{folds} folds need as many rows with a target, not {len(labelled)}.")
    tests = []
    for _ in range(repeats):
        rows = rng.permutation(labelled)
        if folds is None:
            tests.append(rows[:size])
        else:
            # Dealt out class by class. scikit-learn objects to classes smaller than `folds`.
            rows = rows[np.argsort(labels[rows], kind="stable")]
            tests += [rows[fold::folds] for fold in range(folds)]
    return [Split(np.delete(np.arange(len(labels)), test), np.sort(test)) for test in tests]
