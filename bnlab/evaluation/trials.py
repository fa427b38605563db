"""One model on one split: learn it, measure it, and ask it about the test rows."""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from bnlab.data.codes import Codes, seeded_order
from bnlab.data.matching import Unseen, match
from bnlab.errors import BnlabError
from bnlab.evaluation.difference import cpdag_marks, shd
from bnlab.evaluation.problem import Problem
from bnlab.inference.planning import number_tables
from bnlab.inference.posterior import posterior_codes
from bnlab.learners.fitting import fit_codes
from bnlab.learners.learning import Learner, learn_codes, parameters_of
from bnlab.learners.scores import Scorer
from bnlab.loaders.models import Name, States, count_parameters, make_dag, unpack

BASELINES = ("majority", "true-refit", "true")


class Entrant(NamedTuple):
    """A row of the table: a learner with its options, or one of the baselines."""

    label: str
    learner: Learner | None = None
    options: dict[str, Any] = {}

    @property
    def needs_target(self) -> bool:
        return self.learner is not None and "target" in parameters_of(self.learner)


class Fitted(NamedTuple):
    network: DiscreteBayesianNetwork
    measures: dict[str, float]


def fit_entrant(
    entrant: Entrant,
    problem: Problem,
    codes: Codes,
    scorer: Scorer,
    target: Name,
    smoothing: str | None,
) -> Fitted:
    """`scorer` is shared, so that every BIC in a table is over the same cells."""
    start, own_target = time.perf_counter(), target if entrant.needs_target else None
    if entrant.learner is not None:
        dag = learn_codes(codes, entrant.learner, own_target, problem.seed, entrant.options)
    else:
        edges = () if entrant.label == "majority" or not problem.truth else problem.truth.edges()
        dag = make_dag(codes.states, edges)
    network = problem.network
    if entrant.label != "true":
        network = fit_codes(dag, codes, own_target, smoothing)
    measures = {"seconds": time.perf_counter() - start}
    measures["bic"] = scorer.total(codes.parents(dag))
    measures["parameters"] = count_parameters(dag, unpack(network)[0])
    if problem.marks is not None:
        measures["shd"] = shd(cpdag_marks(dag), problem.marks)
    if problem.divergence is not None:
        measures["kl"], measures["kl_se"], _ = problem.divergence.of(network)
    return Fitted(network, measures)


class TestRows:
    """One split's test rows. The same cells are hidden from every model."""

    def __init__(
        self,
        rows: pd.DataFrame,
        columns: Iterable[Name],
        hide: float,
        seeds: list[int],
        strict: bool,
    ) -> None:
        self.rows, self.strict = rows, strict
        self.unseen: Unseen = {}
        self._matched: list[tuple[States, np.ndarray]] = []
        rng = np.random.default_rng(seeds)
        names = seeded_order(columns, 0) if hide else []
        self._hidden = {name: rng.random(len(rows)) < hide for name in names}

    def _codes(self, states: States) -> np.ndarray:
        for known, matrix in self._matched:
            if list(known.items()) == list(states.items()):
                return matrix.copy()
        matrix, unseen = match(self.rows, states, strict=self.strict)
        if self.strict and (matrix >= 0).any(axis=1).sum() < min(2, len(states)):
            raise BnlabError("The test rows have none of the training rows' other columns.")
        self.unseen.update(unseen)
        for row, name in zip(matrix, states, strict=True):
            row[self._hidden.get(name, slice(0))] = -1
        self._matched.append((states, matrix))
        return matrix.copy()

    def ask(
        self,
        network: DiscreteBayesianNetwork,
        target: Name,
        classes: list[Any],
        observe: str | list[Name],
        engine: str,
    ) -> np.ndarray:
        """Probabilities of shape (rows, classes). A class that the model lacks gets zero."""
        states, tables = unpack(network)
        if isinstance(observe, str):
            observe = network.get_markov_blanket(target) if observe == "blanket" else list(states)
        seen, codes = set(observe) - {target}, self._codes(states)
        codes[[name not in seen for name in states]] = -1
        own = posterior_codes(
            number_tables(states, tables), list(states).index(target), codes, engine
        )
        # Exactly as spelled: a class `A` that the model lacks must not borrow from `a`.
        place = {state: i for i, state in enumerate(states[target])}
        places = np.array([place.get(label, -1) for label in classes])
        return own[:, places] * (places >= 0)
