"""Mutual information between columns, times the number of rows that show them.

That is the log-likelihood that an edge gains, so an incomplete column has no advantage.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bnlab import limits
from bnlab.data.counting import Counter


def on_grid(gains: Any) -> Any:
    """Round to a multiple of 2**-19, so that equivalent moves tie exactly and the seed decides."""
    return gains + 3.0 * 2**32 - 3.0 * 2**32


def n_log_n(most: int) -> np.ndarray:
    counts = np.arange(most + 1.0)
    return counts * np.log(np.maximum(counts, 1))


def check_width(columns: int) -> None:
    remedy = "Use naive Bayes, or fewer columns."
    limits.check("Too many columns to compare", columns, limits.SEARCH_COLUMNS, remedy)


def pairwise(counters: Iterable[Counter], terms: np.ndarray) -> np.ndarray:
    """Of each pair, summed over groups of rows. `terms` is `n_log_n` for all the rows."""
    half: Any = 0
    for counter in counters:
        starts, blocks = counter.starts, []
        for run, joint in counter.pairs():
            own, margins = starts[run] - starts[run.start], np.add.reduceat(joint, starts, axis=1)
            sums = np.add.reduceat(terms.take(joint), starts, axis=1) - 2 * terms.take(margins)
            blocks.append(np.add.reduceat(sums, own) + terms.take(np.add.reduceat(margins, own)))
        half = half + np.concatenate(blocks)
    return (half + half.T) / 2  # each half has one of the two margins twice


def information(counter: Counter, given: int | None = None) -> np.ndarray:
    """Of each pair, perhaps given a third variable."""
    check_width(len(counter.cards))
    counters: Iterable[Counter] = [counter]
    if given is not None:
        groups = (np.flatnonzero(counter.matrix[given] == i) for i in range(counter.cards[given]))
        counters = (
            Counter(counter.matrix.take(g, axis=1), counter.cards) for g in groups if len(g)
        )
    return on_grid(pairwise(counters, n_log_n(counter.rows)))


def target_information(counter: Counter, target: int) -> np.ndarray:
    """Of each variable with the target."""
    term = n_log_n(counter.rows).take
    tables = (counter.table((target, i)) for i in range(len(counter.cards)))
    gains = [
        term(t).sum() - term(t.sum(0)).sum() - term(t.sum(1)).sum() + term(t.sum()) for t in tables
    ]
    return on_grid(np.array(gains))
