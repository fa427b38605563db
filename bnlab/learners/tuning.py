"""Tune a classifier's tables by conditional likelihood.

Each feature has the target and some other features as parents, and backoff gives it one table per
level: given the target, given the target and one more parent, and so on. The log-odds of a class
are a weighted sum of those tables' logarithms, plus, if asked for, a ridge-penalised correction for
each cell. Weights are fitted on leave-one-out probabilities, so they don't reward memorising. The
problem is convex.

The result is a product of one table per family. Each feature's parents lie within an earlier
family, so passing the normalising sums up the graph turns it, exactly, into an ordinary network.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pgmpy.base import DAG
from scipy.sparse import csr_array
from scipy.special import logsumexp

from bnlab.data.codes import Codes
from bnlab.data.counting import cell_index
from bnlab.learners.scores import Family
from bnlab.learners.smoothing import backoff_levels, shrink
from bnlab.learners.softmax import log_losses, minimise, one_thread, variances
from bnlab.loaders.models import Name

TUNING_CELLS = 2**24  # rows times classes times levels; past this, tuning uses a sample of rows
CORRECTIONS = 100_000  # the most cell corrections; the cells with the most rows get them
WEIGHT_RIDGE = 14.0  # pulls each weight towards an even share
BIAS_RIDGE = 1.0
SCALES = (0.2, 0.35, 0.5, 0.65, 0.8, 1.0, 1.25)  # a feature's total share is the best of these


@dataclass(frozen=True)
class Picks:
    """What `auto` chose. `families` has each feature with its parents, parents first."""

    target: Name
    families: tuple[tuple[Name, ...], ...]
    missing: str
    ridge: float | None
    seed: int

    def describes(self, dag: DAG) -> bool:
        return set(dag.edges()) == {(p, family[0]) for family in self.families for p in family[1:]}

    def __str__(self) -> str:
        most = max((len(family) - 2 for family in self.families), default=0)
        parts = [f"{len(self.families)} features"]
        parts.append(f"up to {most} more parent(s) each" if most else "naive Bayes structure")
        parts.append("backoff tables weighted by conditional likelihood")
        if self.ridge is not None:
            parts.append(f"tuned cells (ridge {self.ridge:g})")
        return ", ".join(parts + ["gaps as a state"] * (self.missing == "state"))


class Tuning(NamedTuple):
    weights: np.ndarray  # one per level of each feature
    bias: np.ndarray | float = 0.0  # one per class
    cells: np.ndarray | None = None  # corrections, of shape (cells, classes)


class Slot(NamedTuple):
    """One level of one feature. Its table has the classes on the last axis."""

    family: int
    log_table: np.ndarray
    log_without_class: np.ndarray
    corrected: np.ndarray  # the cells that may get a correction


def sample_rows(codes: Codes, target: int, levels: int, seed: int) -> np.ndarray:
    """Rows that show the target, in random order: as many as fit with so many levels."""
    most = max(200, TUNING_CELLS // (max(levels, 1) * codes.cards[target]))
    return np.random.default_rng(seed).permutation(np.flatnonzero(codes.matrix[target] >= 0))[:most]


class Design:
    """The regression problem for some families, on some rows."""

    def __init__(self, codes: Codes, target: int, families: list[Family], rows: np.ndarray) -> None:
        self.labels = codes.matrix[target, rows].astype(np.intp)
        self.prior = np.log(next(backoff_levels(codes.counter, [target])).table)
        shown, classes = codes.matrix.take(rows, axis=1), len(self.prior)
        size = sum(len(family) - 1 for family in families)
        self.logs = np.zeros((size, len(rows), classes), np.float32)
        self.even = np.zeros(size)
        slots: list[tuple[int, np.ndarray, np.ndarray]] = []
        cells = []
        for number, family in enumerate(families):
            marginal, *levels = backoff_levels(codes.counter, family)
            other_class = marginal.left_out
            for depth, (counts, strength, table, left_out) in enumerate(levels):
                at, features = len(slots), [family[0], *family[2 : depth + 2]]
                other_class = shrink(counts, counts.sum(axis=0), other_class[..., None], strength)
                seen = shown[features].min(axis=0) >= 0
                index = np.where(seen, cell_index(shown, features, codes.cards), 0)
                logs = np.log(_by_cell(other_class), dtype=np.float32).take(index, axis=0)
                own = np.log(_by_cell(left_out)[index, self.labels])
                logs[np.arange(len(rows)), self.labels] = own
                logs -= logs.mean(axis=1, keepdims=True)
                # A row that lacks a parent stays at the level before: close to summing it out.
                self.logs[at] = np.where(seen[:, None], logs, self.logs[at - 1] if depth else 0)
                self.even[at] = 1 / len(levels)
                share = counts.sum(axis=0) + np.exp(self.prior).reshape(-1, *[1] * depth)
                without = (table * share).sum(axis=1) / share.sum(axis=0)
                slots.append(
                    (number, np.log(np.moveaxis(table, 1, -1)), np.log(without)[..., None])
                )
                cells.append(index)
        self._index_cells(slots, cells, classes)

    def _index_cells(self, slots: list[Any], cells: list[np.ndarray], classes: int) -> None:
        sizes = [np.bincount(index) for index in cells]
        ranked = np.sort(np.concatenate([[1], *sizes]))[::-1]
        least = max(1, ranked[min(CORRECTIONS // classes, len(ranked) - 1)])
        self.slots = [
            Slot._make((*s, np.flatnonzero(n > least))) for s, n in zip(slots, sizes, strict=True)
        ]
        starts = np.cumsum([0, *map(len, sizes)])
        columns = (np.array(cells).reshape(-1, len(self.labels)).T + starts[:-1]).ravel()
        parts = (
            np.ones(len(columns), np.float32),
            columns,
            np.arange(len(self.labels) + 1) * len(cells),
        )
        matrix = csr_array(parts, shape=(len(self.labels), starts[-1]))
        self.cells = matrix[:, np.flatnonzero(np.concatenate([[], *sizes]) > least)]

    def odds(self, tuning: Tuning) -> np.ndarray:
        """Log-odds of shape (rows, classes)."""
        odds = np.tensordot(tuning.weights.astype(np.float32), self.logs, 1)
        odds += self.prior + tuning.bias
        return odds if tuning.cells is None else odds + self.cells @ tuning.cells

    def losses(self, tuning: Tuning, rows: np.ndarray) -> np.ndarray:
        return log_losses(self.odds(tuning)[rows], self.labels[rows])[0]

    def tune_weights(self, rows: np.ndarray) -> Tuning:
        logs, labels, size = self.logs.take(rows, axis=1), self.labels[rows], len(self.logs)
        flat, classes = logs.reshape(size, len(rows) * len(self.prior)), len(self.prior)

        def loss(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            odds = (values[:size] @ flat).reshape(-1, classes) + values[size:]
            losses, slope = log_losses(odds, labels)
            return losses, np.concatenate([flat @ slope.ravel(), slope.sum(axis=0)])

        even = (self.even.astype(np.float32) @ flat).reshape(-1, classes)
        scale = min(SCALES, key=lambda each: log_losses(each * even + self.prior, labels)[0].sum())
        centre = np.concatenate([scale * self.even, self.prior])
        ridge = np.repeat([WEIGHT_RIDGE, BIAS_RIDGE], [size, classes])
        spread = variances(scale * even + self.prior)
        curvature = np.concatenate([(flat * flat) @ spread.ravel(), spread.sum(axis=0)])
        # A negative weight could read the label off the leave-one-out counts.
        bounds = [(0, None)] * size + [(None, None)] * classes
        found = minimise(loss, centre, centre, ridge, curvature, bounds)
        return Tuning(found[:size], found[size:] - self.prior)

    def tune_cells(self, rows: np.ndarray, start: Tuning, ridge: float) -> Tuning:
        cells, labels, classes = self.cells[rows], self.labels[rows], len(self.prior)
        offset, backwards = self.odds(start._replace(cells=None))[rows], cells.T

        def loss(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            losses, slope = log_losses(offset + cells @ values.reshape(-1, classes), labels)
            return losses, (backwards @ slope).ravel()

        centre = np.zeros(cells.shape[1] * classes)
        first = centre if start.cells is None else start.cells.ravel()
        curvature = (backwards @ variances(self.odds(start)[rows])).ravel()
        found = minimise(loss, first, centre, ridge, curvature) if len(centre) else centre
        return start._replace(cells=found.reshape(-1, classes))


def _by_cell(table: np.ndarray) -> np.ndarray:
    return np.moveaxis(table, 1, -1).reshape(-1, table.shape[1])


def tuned_tables(codes: Codes, picks: Picks) -> dict[int, tuple[Family, np.ndarray]]:
    """Each tuned variable's family and table."""
    target = codes.number[picks.target]
    families = [tuple(codes.number[name] for name in family) for family in picks.families]
    rows = sample_rows(codes, target, sum(len(family) - 1 for family in families), picks.seed)
    design, everything = Design(codes, target, families, rows), np.arange(len(rows))
    with one_thread():
        tuning = design.tune_weights(everything)
        if picks.ridge is not None:
            tuning = design.tune_cells(everything, tuning, picks.ridge)
    weights, bias, corrections = tuning
    logs = [np.zeros([codes.cards[v] for v in family]) for family in families]
    for weight, slot in zip(weights, design.slots, strict=True):
        # Only the class's share is weighted, so the features keep their own distribution.
        table, total = weight * (slot.log_table - slot.log_without_class), logs[slot.family]
        if corrections is not None:
            own, corrections = np.split(corrections, [len(slot.corrected)])
            table[np.unravel_index(slot.corrected, table.shape[:-1])] += own
        if table.ndim == total.ndim:
            table += slot.log_without_class
        table = np.moveaxis(table, -1, 1)
        total += table.reshape(table.shape + (1,) * (total.ndim - table.ndim))
    return _normalised([(target,), *families], [design.prior + bias, *logs])


def _normalised(
    families: list[Family], logs: list[np.ndarray]
) -> dict[int, tuple[Family, np.ndarray]]:
    """Conditional tables with the same normalised product as these log-tables."""
    tables, place = {}, {family[0]: i for i, family in enumerate(families)}
    for family, log_table in zip(reversed(families), reversed(logs), strict=True):
        log_sum = logsumexp(log_table, axis=0)
        tables[family[0]] = family, np.exp(np.maximum(log_table - log_sum, -700))
        if parents := family[1:]:
            home = max(place[parent] for parent in parents)
            axes = [families[home].index(parent) for parent in parents]
            spare = [axis for axis in range(len(families[home])) if axis not in axes]
            logs[home] += np.expand_dims(log_sum.transpose(np.argsort(axes)), spare)
    return tables
