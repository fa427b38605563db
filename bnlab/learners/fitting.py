"""Probability tables for a given structure."""

import numpy as np
from pgmpy.base import DAG
from pgmpy.models import DiscreteBayesianNetwork

from bnlab.data.codes import Codes
from bnlab.errors import check_between, check_choice
from bnlab.learners.constraints import check_table_sizes
from bnlab.learners.scores import Family, Scorer
from bnlab.learners.smoothing import additive, backoff_levels
from bnlab.learners.tuning import tuned_tables
from bnlab.loaders.models import Name, Table, make_network

SMOOTHINGS = ("backoff", "laplace", "bdeu", "none")


def check_smoothing(smoothing: str | None) -> None:
    check_choice("smoothing", smoothing or "backoff", SMOOTHINGS)


def _strongest_first(scorer: Scorer, child: int, parents: Family, target: int | None) -> Family:
    """The order in which backoff keeps parents: the target longest, then by what they add."""
    others = [parent for parent in parents if parent != target]
    if len(others) > 1:
        gains = dict(zip(parents, scorer.parent_gains(child, parents)[0], strict=True))
        others.sort(key=lambda parent: -round(gains[parent], 6))
    return (*(parent for parent in parents if parent == target), *others)


def fit_codes(
    dag: DAG, codes: Codes, target: Name | None, smoothing: str | None, ess: float = 1.0
) -> DiscreteBayesianNetwork:
    """With no `smoothing`, use what the `auto` learner picked for this graph, or else backoff."""
    check_smoothing(smoothing)
    check_between("ess", ess, 1e-9, 1e9)
    picks, tuned = dag.graph.get("picks"), {}
    if picks and picks.missing == "state":
        codes = codes.with_missing_state(picks.target)
    parents = codes.parents(dag)
    check_table_sizes(codes, parents)
    if picks and smoothing is None and picks.describes(dag):
        tuned = tuned_tables(codes, picks)
    scorer, tables = Scorer(codes.counter, "aic"), []
    for name in codes.states:
        child = codes.number[name]
        family = (child, *parents[child])
        values: np.ndarray
        if child in tuned:
            family, values = tuned[child]
        elif smoothing in (None, "backoff"):
            family = (child, *_strongest_first(scorer, child, family[1:], codes.number.get(target)))
            *_, (_, _, values, _) = backoff_levels(codes.counter, family)
        else:
            counts = codes.counter.table(family)
            priors = {"none": 0.0, "laplace": 1.0, "bdeu": ess / counts.size}
            values = additive(counts, priors[smoothing])
        tables.append(Table(tuple(codes.names[v] for v in family), values))
    network = make_network(codes.states, tables)
    if picks:
        network.graph["picked"] = str(picks)
    return network
