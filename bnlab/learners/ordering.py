"""Search over variable orders, after BOSS (Andrews et al. 2023).

Given an order, each variable picks its parents among the earlier ones by grow-shrink. One variable
at a time moves to its best place in the order. When none gains, the order around a random variable
is shuffled and the search goes on from there, keeping the result unless it is worse.

Sets of variables are the bits of an integer.
"""

import copy
import math
import random
from typing import NamedTuple

import networkx as nx
import numpy as np

from bnlab.core.structure import Family, Parents
from bnlab.learners.climbing import LEAST_GAIN, climb
from bnlab.learners.constraints import Constraints
from bnlab.learners.scores import Scorer, sort

MAX_SCORE_DROP = 200  # a variable is moved no further once that has lost this much
FAMILIES = 60  # counting passes allowed per variable and round, which bounds the time


class Choice(NamedTuple):
    score: float
    parents: Family
    weighed: int  # the choice is the same whatever happens to variables outside this set


class GrowShrink:
    """The parents that a variable takes from a set of allowed ones."""

    def __init__(self, scorer: Scorer, constraints: Constraints) -> None:
        self.scorer, self.constraints = scorer, constraints
        self.needed = [sum(1 << p for p in each) for each in constraints.required]
        self._steps: dict[tuple[int, Family], list[int]] = {}
        self._shrunk: dict[tuple[int, Family], Family] = {}

    def _candidates(self, child: int, parents: Family) -> list[int]:
        """The further parents that would gain, best first."""
        if (found := self._steps.get((child, parents))) is None:
            found = []
            if len(parents) < self.constraints.max_parents:
                gains = self.scorer.gains(child, parents)
                if self.constraints.forbidden is not None:
                    gains[self.constraints.forbidden[child]] = 0
                good = np.flatnonzero(gains > LEAST_GAIN)
                found = good[np.argsort(-gains[good], kind="stable")].tolist()
            self._steps[child, parents] = found
        return found

    def _shrink(self, child: int, parents: Family) -> Family:
        if (found := self._shrunk.get((child, parents))) is None:
            free = (p for p in parents if p not in self.constraints.required[child])
            gain, worst = max(
                ((self.scorer.loss(child, parents, p), p) for p in free), default=(0, 0)
            )
            found = parents
            if gain > 0:
                found = self._shrink(child, tuple(p for p in parents if p != worst))
            self._shrunk[child, parents] = found
        return found

    def choose(self, child: int, allowed: int, start: Family) -> Choice:
        """Grow and shrink from whichever of the `start` parents are still allowed."""
        weighed = sum([1 << p for p in start])
        if self.needed[child] & ~allowed:
            return Choice(-math.inf, start, weighed)
        parents = self._shrink(child, tuple([p for p in start if allowed >> p & 1]))
        while True:
            for candidate in self._candidates(child, parents):
                weighed |= 1 << candidate
                if allowed >> candidate & 1:
                    parents = self._shrink(child, sort((*parents, candidate)))
                    break
            else:
                return Choice(self.scorer.local(child, parents), parents, weighed)


class Ordering:
    """An order, with each variable's parents and the set of variables before it."""

    def __init__(self, chooser: GrowShrink, start: Parents, rng: random.Random) -> None:
        self.choose, self.rng = chooser.choose, rng
        self.choices = [Choice(0, parents, -1) for parents in start]
        self.allowed = [-1] * len(start)
        graph = nx.DiGraph(dict(enumerate(start))).reverse()
        self.set_order(list(nx.lexicographical_topological_sort(graph)))

    def set_order(self, order: list[int]) -> set[int]:
        """Returns the variables that gain or lose an edge. Copies keep their own lists."""
        self.order, self.choices, self.allowed = order, self.choices[:], self.allowed[:]
        before, touched = 0, set()
        for child in order:
            old = self.choices[child]
            if (self.allowed[child] ^ before) & old.weighed:
                new = self.choices[child] = self.choose(child, before, old.parents)
                if old.parents != new.parents:
                    touched |= {child, *new.parents, *old.parents}
            self.allowed[child] = before
            before |= 1 << child
        return touched

    def score(self) -> float:
        return math.fsum(choice.score for choice in self.choices)

    def relocate(self, variable: int) -> set[int]:
        """Move a variable to one of its best places. Returns those to revisit if that gained."""
        place, bit = self.order.index(variable), 1 << variable
        gains = {place: 0.0}
        for places in (range(place - 1, -1, -1), range(place + 1, len(self.order))):
            own, allowed, gain = self.choices[variable], self.allowed[variable], 0.0
            for i in places:
                other = self.order[i]
                allowed ^= 1 << other
                if own.weighed >> other & 1:
                    gain -= own.score
                    own = self.choose(variable, allowed, self.choices[variable].parents)
                    gain += own.score
                if (theirs := self.choices[other]).weighed & bit:
                    changed = self.choose(other, self.allowed[other] ^ bit, theirs.parents)
                    gain += changed.score - theirs.score
                if gain < -MAX_SCORE_DROP:
                    break
                gains[i] = gain
        best = max(gains.values())
        order = [v for v in self.order if v != variable]
        order.insert(self.rng.choice([i for i in gains if gains[i] > best - LEAST_GAIN]), variable)
        touched = self.set_order(order)
        return touched if best > 2 * LEAST_GAIN else set()

    def improve(self, todo: set[int]) -> None:
        while todo:
            variable = self.rng.choice(sorted(todo))
            todo |= self.relocate(variable)
            todo.remove(variable)

    def shuffled(self, centre: int) -> list[int]:
        """The order with a random connected group around `centre` reversed or shuffled."""
        group = {centre}
        for _ in range(self.rng.randint(1, 2)):
            families = ({child, *choice.parents} for child, choice in enumerate(self.choices))
            group = group.union(*(f for f in families if f & group and self.rng.random() < 0.8))
        members = [v for v in self.order if v in group]
        if self.rng.random() < 0.5:
            self.rng.shuffle(members)
        return [members.pop() if v in group else v for v in self.order]


def search_orders(scorer: Scorer, constraints: Constraints, rounds: int, seed: int) -> Parents:
    """`rounds` is how often the order is shuffled around each variable."""
    start = climb(scorer, constraints, 0, seed)
    rng, variables = random.Random(seed), list(range(len(start)))
    best = Ordering(GrowShrink(scorer, constraints), start, rng)
    best.improve(set(variables))
    budget = len(scorer.extensions) + FAMILIES * rounds * len(variables)
    for _ in range(rounds):
        for centre in rng.sample(variables, len(variables)):
            if len(scorer.extensions) > budget:
                break
            trial = copy.copy(best)
            touched = trial.set_order(trial.shuffled(centre))
            if trial.score() > -math.inf:  # otherwise a required edge points backwards
                trial.improve(touched)
            if trial.score() > best.score() - LEAST_GAIN:
                best = trial
    found = [choice.parents for choice in best.choices]
    return climb(scorer, constraints._replace(start=found), 0, seed)
