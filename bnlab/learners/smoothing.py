"""Counts to probabilities. Every table has the variable on its first axis.

Backoff builds a table one parent at a time. At each level it averages the posterior over Dirichlet
priors of several strengths, weighted by their marginal likelihood. Some are centred on the table
with one parent fewer, so that a parent that tells nothing is smoothed away. Others are uniform, so
that a deterministic table stays sharp. A case's own rows are left out of its centre, and a case
without rows mostly gets that centre.

All tables go through a level together, as one long array: table by table, NumPy's overhead would
take most of the time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, cast, get_args

import numpy as np
from scipy.special import gammaln, xlogy

from bnlab.core.errors import BnlabError, check_between, check_choice
from bnlab.core.structure import Family

Method = Literal["backoff", "laplace", "bdeu", "none"]

# The priors: rows that are spread as the lower level, and rows in each cell. Each has one of them.
CENTRED = np.array([0.5, 2, 8, 32, 200, 0, 0, 0, 0])[:, None]
UNIFORM = np.array([0, 0, 0, 0, 0, 0.02, 0.1, 0.4, 2])[:, None]
LOG_WEIGHTS = -(np.log(CENTRED / 8 + UNIFORM / 0.25) ** 2) / 8
UNSEEN_SHARE = 0.15  # of a case without rows, that is not its centre


@dataclass(frozen=True)
class Smoothing:
    method: Method | None = None  # None is backoff, or what a learner chose
    ess: float = 1.0

    def __post_init__(self) -> None:
        check_choice("smoothing", self.method or "backoff", get_args(Method))
        check_between("ess", self.ess, 1e-9, 1e9)
        if self.ess != 1 and self.method != "bdeu":
            raise BnlabError("ess has no effect without the 'bdeu' smoothing or score.")

    def tables(
        self, counts: list[np.ndarray], families: Sequence[Family], target: int | None
    ) -> list[np.ndarray]:
        if self.method == "bdeu":
            return [additive(table, self.ess / table.size) for table in counts]
        if self.method in ("laplace", "none"):
            return [additive(table, float(self.method == "laplace")) for table in counts]
        orders = [_useful_first(*each, target) for each in zip(counts, families, strict=True)]
        arranged = [table.transpose(*order, 0) for table, order in zip(counts, orders, strict=True)]
        smoothed = zip(backoff(arranged), orders, strict=True)
        return [table.transpose(_inverse([*order, 0])) for table, order in smoothed]


def with_smoothing(
    options: Mapping[str, object], smoothing: Smoothing
) -> tuple[Mapping[str, object], Smoothing]:
    """Among a learner's options, `ess` is also for BDeu tables, and may be for them alone."""
    if smoothing.method != "bdeu" or "ess" not in options:
        return options, smoothing
    kept = dict(options)
    ess = kept["ess"] if kept.get("score") == "bdeu" else kept.pop("ess")
    return kept, Smoothing("bdeu", cast(float, ess))


def _inverse(axes: list[int]) -> list[int]:
    return [axes.index(axis) for axis in range(len(axes))]


def additive(counts: np.ndarray, prior: float) -> np.ndarray:
    """With no prior, this is maximum likelihood, and a case that no row has is uniform."""
    counts = counts + prior if prior else np.where(counts.sum(axis=0) > 0, counts, 1)
    return counts / counts.sum(axis=0)


def log_likelihood(counts: np.ndarray) -> float:
    totals = counts.sum(axis=0)
    return xlogy(counts, counts).sum() - xlogy(totals, totals).sum()


def _useful_first(counts: np.ndarray, family: Family, target: int | None) -> list[int]:
    """The parents' axes: a classifier's target, then by how much AIC is lost without each."""

    def aic_without(axis: int) -> float:
        rest = counts.sum(axis=axis)
        return round(log_likelihood(rest) - rest.size * (1 - 1 / len(rest)), 6)

    first = [axis for axis in range(1, counts.ndim) if family[axis] == target]
    others = [axis for axis in range(1, counts.ndim) if family[axis] != target]
    return first + (sorted(others, key=aic_without) if len(others) > 1 else others)


class Level(NamedTuple):
    """Several tables end to end, case by case."""

    starts: np.ndarray  # of each case
    cases: np.ndarray  # how many each table has
    mass: np.ndarray  # each cell's rows, real and prior
    probabilities: np.ndarray


def _level(tables: list[np.ndarray], lower: Level | None) -> Level:
    counts = np.concatenate([table.ravel() for table in tables], dtype=float)
    cases = np.array([table.size // table.shape[-1] for table in tables])
    owner = np.arange(len(tables)).repeat(cases)
    cards = np.array([table.shape[-1] for table in tables])[owner]
    starts = cards.cumsum() - cards
    case = np.arange(len(cards)).repeat(cards)
    centre = np.ones(len(counts))
    if lower is not None:
        copies = np.array([table.shape[-2] for table in tables]).repeat(lower.cases[: len(tables)])
        shift = lower.starts[: len(copies)].repeat(copies) - starts
        centre = np.maximum(lower.mass[np.arange(len(counts)) + shift[case]] - counts, 1e-9)
    centre /= np.add.reduceat(centre, starts)[case]
    totals = np.add.reduceat(counts, starts)

    def evidence(counts: np.ndarray, priors: np.ndarray, owners: np.ndarray) -> np.ndarray:
        terms = gammaln(counts + priors) - gammaln(priors)
        return np.array([np.bincount(owners, each, len(tables)) for each in terms])

    cells = np.flatnonzero(counts)
    used = np.flatnonzero(totals)
    logs = evidence(counts[cells], CENTRED * centre[cells] + UNIFORM, owner[case[cells]])
    logs = logs - evidence(totals[used], CENTRED + UNIFORM * cards[used], owner[used]) + LOG_WEIGHTS
    weights = np.exp(logs - logs.max(axis=0))
    shares = (weights / weights.sum(axis=0))[:, owner] / (totals + CENTRED + UNIFORM * cards)
    per_row = shares.sum(axis=0)[case]
    prior = (CENTRED * shares).sum(axis=0)[case] * centre + (UNIFORM * shares).sum(axis=0)[case]
    prior = np.where(totals[case] > 0, prior, UNSEEN_SHARE * prior + (1 - UNSEEN_SHARE) * centre)
    return Level(starts, cases, counts + prior / per_row, counts * per_row + prior)


def backoff(counts: list[np.ndarray]) -> list[np.ndarray]:
    """Here the variable is on the last axis, and the parent before it is dropped first."""
    deepest_first = sorted(range(len(counts)), key=lambda number: -counts[number].ndim)
    ladders = []
    for number in deepest_first:
        ladder = [counts[number]]
        while ladder[0].ndim > 1:
            ladder.insert(0, np.add.reduce(ladder[0], axis=-2))
        ladders.append(ladder)
    result = list(counts)
    level = None
    for depth in range(len(ladders[0])):
        tables = [ladder[depth] for ladder in ladders if depth < len(ladder)]
        level = _level(tables, level)
        start = 0
        for number, table in zip(deepest_first, tables, strict=False):
            if table is counts[number]:
                own = level.probabilities[start : start + table.size]
                result[number] = own.reshape(table.shape)
            start += table.size
    return result
