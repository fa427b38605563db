"""Decomposable scores, in R bnlearn's convention: natural logarithms, and higher is better.

For a variable with r states and a prior count a per cell, each of them is

    term(variable and parents, a) - term(parents, r a) - penalty,

where `term` sums over a table's cells: n log n for the likelihood scores, and
log Γ(n + a) - log Γ(a) for the Dirichlet scores. Empty cells add nothing to either.

`mixture` averages each family's Dirichlet score over several priors, so that nearly deterministic
tables and nearly flat ones both get a prior that suits them, and charges a fixed cost per edge.
"""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from scipy.special import gammaln, xlogy

from bnlab.core.structure import Family, Parents
from bnlab.data.counting import Counter
from bnlab.learners.information import TIE_STEP, n_log_n, on_grid, pairwise

Likelihood = Literal["loglik", "bic", "aic"]
Score = Literal[Likelihood, "bdeu", "k2", "mixture"]
LIKELIHOODS = get_args(Likelihood)
SCORES = get_args(Score)
PRIORS = {"k2": np.array(1.0), "mixture": np.array([0.05, 0.25, 1, 4])}
EDGE_COST = 4.0  # of the mixture score
SEARCH_CELLS = 100_000  # searches try no family with a larger table

Cells = int | np.ndarray  # of a table, or of the table that each state belongs to


def sort(variables: Iterable[int]) -> Family:
    return tuple(sorted(variables))


def penalty(score: str, rows: int) -> float:
    """The cost of one free parameter."""
    return {"aic": 1.0, "bic": math.log(max(rows, 1)) / 2}.get(score, 0.0)


class Scorer:
    """Family scores on complete rows. Everything is cached for the life of the object."""

    def __init__(self, counter: Counter, score: Score = "bic", ess: float = 1.0) -> None:
        self.counter = counter
        self.cards = counter.cards
        self.name = score
        self.ess = ess
        self._parameter_cost = penalty(score, counter.rows)
        self._edge_cost = EDGE_COST if score == "mixture" else 0.0
        self._most_states = max(self.cards)
        self._look_ups: dict[int, np.ndarray] = {}
        self._locals: dict[tuple[int, Family], float] = {}
        self.extensions: dict[tuple[int, Family], np.ndarray] = {}

    @cached_property
    def _n_log_n(self) -> np.ndarray:
        return n_log_n(self.counter.rows)

    def _terms(self, counts: np.ndarray, cells: Cells, merged: int) -> np.ndarray:
        """Each count's term, where it merges so many of the family's `cells` cells."""
        expected = counts.dtype.kind == "f"  # as EM gives them; whole counts are looked up
        if self.name in LIKELIHOODS:
            return xlogy(counts, counts) if expected else self._n_log_n.take(counts)
        if self.name == "bdeu":
            prior = self.ess * merged / cells
            return gammaln(counts + prior) - gammaln(prior)
        if expected:
            return self._dirichlet_terms(counts, merged)
        if merged not in self._look_ups:
            self._look_ups[merged] = self._dirichlet_terms(np.arange(self.counter.rows + 1), merged)
        return self._look_ups[merged].take(counts, axis=0)

    def _dirichlet_terms(self, counts: np.ndarray, merged: int) -> np.ndarray:
        priors = PRIORS[self.name] * merged
        return gammaln(np.add.outer(counts, priors)) - gammaln(priors)

    def _fits(self, counts: np.ndarray, cells: Cells, starts: np.ndarray | list[int]) -> np.ndarray:
        """The unpenalised scores of tables that stand side by side on the last axis."""
        joint = self._terms(counts.reshape(-1, counts.shape[2]), cells, 1)
        given = self._terms(np.add.reduce(counts), cells, len(counts))
        fits = np.add.reduceat(np.add.reduce(joint) - np.add.reduce(given), starts)
        if fits.ndim > 1:
            return np.logaddexp.reduce(fits, axis=1) - math.log(fits.shape[1])
        return fits

    def of_table(self, counts: np.ndarray) -> float:
        """The score of a table with the variable on its first axis."""
        card = len(counts)
        cases = counts.size // card
        cost = self._parameter_cost * (card - 1) * cases + self._edge_cost * (counts.ndim - 1)
        return self._fits(counts.reshape(card, cases, 1), counts.size, [0]).item() - cost

    def local(self, child: int, parents: Family) -> float:
        """The score of one family. Parents are sorted."""
        if (value := self._locals.get((child, parents))) is None:
            value = self._locals[child, parents] = self._local(child, parents)
        return value

    def _local(self, child: int, parents: Family) -> float:
        for i, parent in enumerate(parents):
            known = self.extensions.get((child, parents[:i] + parents[i + 1 :]))
            if known is not None and known.item(parent) > -math.inf:
                return known.item(parent)
        return self.of_table(self.counter.table((child, *parents)))

    def total(self, parents: Parents) -> float:
        return math.fsum(self.local(i, sort(each)) for i, each in enumerate(parents))

    def _extend(self, child: int, parents: Family, counts: np.ndarray) -> None:
        """Store the score with each variable as one more parent."""
        card = self.cards[child]
        sizes = self.counter.sizes
        cells = card * math.prod([self.cards[parent] for parent in parents])
        each_state = cells * sizes[self.counter.owner] if self.name == "bdeu" else cells
        scores = self._fits(counts, each_state, self.counter.starts)
        if self._edge_cost:
            scores -= self._edge_cost * (len(parents) + 1)
        else:
            scores -= self._parameter_cost * (cells - cells // card) * sizes
        if cells * self._most_states > SEARCH_CELLS:
            scores[cells * sizes > SEARCH_CELLS] = -np.inf
        for member in (child, *parents):
            scores[member] = -np.inf
        self.extensions[child, parents] = scores

    def _first_parents(self) -> None:
        """All one-parent families at once: in likelihood, a parent gains its information."""
        gains = pairwise([self.counter], self._n_log_n)
        sizes = self.counter.sizes
        alone = -gains.diagonal() - self._parameter_cost * (sizes - 1)
        scores = gains + alone[:, None] - self._parameter_cost * np.outer(sizes - 1, sizes - 1)
        scores[np.outer(sizes, sizes) > SEARCH_CELLS] = -np.inf
        np.fill_diagonal(scores, -np.inf)
        for child, value in enumerate(alone.tolist()):
            self._locals[child, ()] = value
            self.extensions[child, ()] = scores[child]

    def gains(self, child: int, parents: Family) -> np.ndarray:
        """The change in score from adding each variable as a parent."""
        if not self.extensions and self.name in LIKELIHOODS:
            self._first_parents()
        if (child, parents) not in self.extensions:
            self._extend(child, parents, self.counter.extended((child, *parents)))
        return on_grid(self.extensions[child, parents] - self.local(child, parents))

    def loss(self, child: int, parents: Family, parent: int) -> float:
        """The change in score from removing a parent."""
        rest = tuple([p for p in parents if p != parent])
        return round((self.local(child, rest) - self.local(child, parents)) / TIE_STEP) * TIE_STEP
