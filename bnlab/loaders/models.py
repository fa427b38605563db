"""pgmpy objects to and from plain names and arrays.

pgmpy checks the whole graph at each added edge and scans every CPD at each look-up, which is
quadratic in the number of variables. These functions check once.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from pgmpy.base import DAG
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from bnlab.errors import BnlabError

Name = Any  # a column label: usually text, but pandas allows anything hashable
States = dict[Name, list[Any]]


class Table(NamedTuple):
    """P(variable | parents), with one axis per name in `family`: the variable comes first."""

    family: tuple[Name, ...]
    values: np.ndarray


def make_dag(nodes: Iterable[Name], edges: Iterable[tuple[Name, Name]], kind: type = DAG) -> Any:
    graph = kind()
    nx.DiGraph.add_nodes_from(graph, nodes)
    nx.DiGraph.add_edges_from(graph, edges)
    return graph


def check_acyclic(graph: nx.DiGraph) -> None:
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [str(edge[0]) for edge in nx.find_cycle(graph)]
        path = " -> ".join([*cycle, cycle[0]])
        raise BnlabError(f"The structure has a cycle: {path}. Remove one of these edges.")


def make_network(states: States, tables: Sequence[Table]) -> DiscreteBayesianNetwork:
    edges = [(parent, family[0]) for family, _ in tables for parent in family[1:]]
    network = make_dag(states, edges, DiscreteBayesianNetwork)
    network.cpds = [
        TabularCPD(
            family[0],
            len(values),
            values.reshape(len(values), -1),
            evidence=family[1:] or None,
            evidence_card=values.shape[1:] or None,
            state_names={name: list(states[name]) for name in family},
        )
        for family, values in tables
    ]
    return network


def unpack(network: DiscreteBayesianNetwork) -> tuple[States, dict[Name, Table]]:
    """Each variable's states and table, once they are seen to fit the graph and each other."""
    if not isinstance(network, DiscreteBayesianNetwork):
        raise BnlabError(
            f"Expected a network with tables, not a {type(network).__name__}. "
            "Get one from bnlab.load_network or bnlab.fit."
        )
    cpds: Mapping[Name, TabularCPD] = {cpd.variable: cpd for cpd in network.cpds}
    states = {}
    for name in network:
        if name not in cpds:
            raise BnlabError(f"Variable {name!r} has no table. Fit the network with bnlab.fit.")
        states[name] = list(cpds[name].state_names[name])
    for name in states:
        parents = cpds[name].variables[1:]
        if set(parents) != set(network.predecessors(name)):
            raise BnlabError(f"The table of {name!r} does not have the graph's parents.")
        for parent in parents:
            if list(cpds[name].state_names[parent]) != states[parent]:
                raise BnlabError(f"The tables of {name!r} and {parent!r} list different states.")
    return states, {name: Table(tuple(cpds[name].variables), cpds[name].values) for name in states}


def count_parameters(graph: nx.DiGraph, states: States) -> int:
    total = 0
    for name in graph:
        free = len(states[name]) - 1
        for parent in graph.predecessors(name):
            free *= len(states[parent])
        total += free
    return total
