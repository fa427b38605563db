"""The rows that `compare` works on, checked against the true network or structure."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG
from pgmpy.models import DiscreteBayesianNetwork

from bnlab.data.codes import Codes, Rules, decode, encode, seeded_order, select
from bnlab.data.matching import describe, match, match_column
from bnlab.data.sampling import sample
from bnlab.errors import BnlabError, listing, warn
from bnlab.evaluation.difference import Marks, cpdag_marks
from bnlab.evaluation.divergence import Divergence
from bnlab.loaders.models import Name, make_dag, unpack
from bnlab.loaders.networks import NetworkLike, as_network
from bnlab.loaders.spelling import positions, resolve
from bnlab.loaders.structures import Structure, as_graph, is_edge_list
from bnlab.loaders.tables import DataLike, as_frame


@dataclass(frozen=True, eq=False)
class Problem:
    data: pd.DataFrame
    test: pd.DataFrame | None
    truth: DAG | None
    network: DiscreteBayesianNetwork | None
    discretise: Rules
    seed: int
    _targets: dict[Name, Codes] = field(default_factory=dict, init=False)

    @cached_property
    def marks(self) -> Marks | None:
        return None if self.truth is None else cpdag_marks(self.truth)

    @cached_property
    def divergence(self) -> Divergence | None:
        return None if self.network is None else Divergence(self.network, self.seed)

    @cached_property
    def _network_codes(self) -> Codes:
        states = unpack(self.network)[0]
        names = seeded_order(states, self.seed)
        matrix, unseen = match(self.data, {name: states[name] for name in names})
        if unseen:
            raise BnlabError(f"The data has values that the network lacks: {describe(unseen)}.")
        return Codes(states, names, matrix)

    def labels(self, target: Name) -> tuple[np.ndarray, list[Any]]:
        """The target's code in each row of the data, and its classes."""
        if self.network is not None:
            codes = self._network_codes
        else:
            if target not in self._targets:  # every split asks
                rules = {name: rule for name, rule in self.discretise.items() if name == target}
                self._targets[target] = encode(self.data[[target]], target, discretise=rules)
            codes = self._targets[target]
        return codes.matrix[codes.number[target]], list(codes.states[target])

    def test_labels(self, target: Name, classes: list[Any]) -> tuple[np.ndarray, list[Any]]:
        """The same for the given test set, whose new classes are added."""
        column = select(self.test, [target])[target]
        codes, unseen = match_column(column, classes)
        if unseen and (codes >= 0).any():
            classes = [*classes, *unseen]
            codes = np.where(codes >= 0, codes, match_column(column, classes)[0])
        elif unseen:
            raise BnlabError(
                f"No {target!r} in the test rows matches: they have {listing(unseen, 5)}, "
                f"and the training rows have {listing(classes)}."
            )
        return codes, classes

    def training(self, rows: np.ndarray, target: Name) -> Codes:
        """States and cut points come from the network, or else from these rows alone."""
        if self.network is not None:
            return self._network_codes.take(rows)
        labels, classes = self.labels(target)
        frame = self.data.take(rows)
        frame[target] = decode({target: classes}, {target: labels[rows]})[target].array
        rules = {**self.discretise, target: "states"}
        required = self.truth or ()
        return encode(
            frame, target, discretise=rules, required=required, keep_declared=False, seed=self.seed
        )


def _true_columns(frame: pd.DataFrame, variables: Iterable[Name]) -> pd.DataFrame:
    columns = select(frame, variables)
    used = set(positions(variables, frame.columns.tolist()))
    if others := [name for i, name in enumerate(frame.columns) if i not in used]:
        warn(f"Left out {listing(others)}: not in the true network.")
    return columns


def make_problem(
    data: DataLike | None,
    test: DataLike | None,
    network: NetworkLike | None,
    structure: Structure | None,
    rows: int,
    discretise: Rules | None,
    seed: int,
) -> Problem:
    if network is not None and structure is not None:
        raise BnlabError("Give a true network or a true structure, not both.")
    if network is None and data is None:
        raise BnlabError("Give data, or a network to sample.")
    if network is not None and discretise:
        raise BnlabError("The true network fixes every column's states: leave out discretise.")
    truth = network = None if network is None else as_network(network)
    frame = sample(network, rows, seed) if data is None else as_frame(data, network)
    if structure is not None:
        truth = as_graph(structure)
        if is_edge_list(structure):
            names = {name: resolve("column", name, frame.columns.tolist()) for name in truth}
            truth = make_dag(frame.columns, [(names[a], names[b]) for a, b in truth.edges()])
    if truth is not None:
        frame = _true_columns(frame, truth)
    rules = {resolve("column", name, frame): rule for name, rule in (discretise or {}).items()}
    return Problem(
        frame, None if test is None else as_frame(test, network), truth, network, rules, seed
    )
