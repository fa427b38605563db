"""Counts to probabilities. Every table has the variable on its first axis.

Backoff shrinks a table towards the same table with one parent fewer, and so on down to the uniform
distribution: P = (n + m P') / (N + m). Each level's strength m is the one under which its counts,
each left out in turn, are most likely. So a parent that tells nothing is smoothed away, and a
deterministic table stays sharp.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from bnlab.data.counting import Counter

STRENGTHS = 0.5 * 2.0 ** np.arange(11)[:, None]
# A weak prior on the strength, for when a few rows can't decide it.
DOUBT = 0.3 * np.log(STRENGTHS[:, 0] / 5) ** 2
BASE_STRENGTH = 30.0  # of the uniform distribution, under a table that has parents


class Level(NamedTuple):
    counts: np.ndarray
    strength: float
    table: np.ndarray
    left_out: np.ndarray  # a cell's probability with one of its own rows removed


def additive(counts: np.ndarray, prior: float) -> np.ndarray:
    """With no prior, this is maximum likelihood, and a case that no row has is uniform."""
    counts = counts + (prior or (counts.sum(axis=0) == 0))
    return counts / counts.sum(axis=0)


def shrink(counts: np.ndarray, totals: np.ndarray, lower: np.ndarray, strength: Any) -> np.ndarray:
    return (counts + strength * lower) / (totals + strength)


def backoff_levels(counter: Counter, family: Sequence[int]) -> Iterator[Level]:
    """The variable's table given no parent, the first, the first two, and so on."""
    tables = [counter.table(family).astype(float)]
    for size in range(len(family) - 1, 0, -1):
        if counter.gaps[family[size]]:  # without an incomplete parent, more rows count
            tables.append(counter.table(family[:size]).astype(float))
        else:
            tables.append(np.add.reduce(tables[-1], axis=-1))
    table = left_out = np.array(1 / len(tables[0]))
    strength = BASE_STRENGTH if family[1:] else 1.0
    for counts in reversed(tables):
        totals = np.add.reduce(counts)
        others, rest = np.maximum(counts - 1, 0), np.maximum(totals - 1, 0)
        if counts.ndim > 1:
            cells = counts.nonzero()
            grid = shrink(others[cells], rest[cells[1:]], left_out[cells[:-1]], STRENGTHS)
            strength = STRENGTHS.item((np.log(grid) @ counts[cells] - DOUBT).argmax())
        table = shrink(counts, totals, table[..., None], strength)
        left_out = shrink(others, rest, left_out[..., None], strength)
        yield Level(counts, strength, table, left_out)
