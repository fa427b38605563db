"""The engines that answer one row at a time: pgmpy's two, and enumeration of the joint table.

Each takes the CPDs, the target and the distinct rows, refuses what is too large for it, and
returns the function that answers one row's evidence.
"""

import itertools
import math
import warnings
from collections.abc import Callable, Sequence

import networkx as nx
import numpy as np
from pgmpy.factors import factor_product
from pgmpy.factors.discrete import DiscreteFactor
from pgmpy.models import JunctionTree

from bnlab.inference.planning import Factor, ancestors, check_size, connected, plan
from bnlab.loaders.models import Table, make_network

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "`pgmpy.estimators", FutureWarning)  # pgmpy's own import
    from pgmpy.inference import BeliefPropagation, VariableElimination

Query = Callable[[dict[int, int]], np.ndarray]
REMEDY = "Use the batch engine."
ENUMERATED_CELLS = 2**24
CLIQUE_CELLS = 2**22  # pgmpy copies each clique's table many times in a query


def _relevant(cpds: Sequence[Factor], target: int, seen: list[int]) -> list[Factor]:
    """The CPDs that are connected to the target, without the barren ones."""
    needed = ancestors(cpds, [target, *seen])
    return connected([cpds[v] for v in needed], set(needed), {needed.index(target)})


def elimination(cpds: Sequence[Factor], target: int, codes: np.ndarray) -> Query:
    cards = [len(cpd.values) for cpd in cpds]
    for pattern in np.unique(codes >= 0, axis=1).T:
        factors = _relevant(cpds, target, np.flatnonzero(pattern).tolist())
        scopes = ([v for v in factor.variables if not pattern[v]] for factor in factors)
        largest = max((bucket.cells for bucket in plan(scopes, cards, [target])), default=0)
        check_size("elimination", largest, "Observe more variables.")
    # Numbers as names keep pgmpy's sets in one order, and its states unambiguous.
    states = {v: list(range(card)) for v, card in enumerate(cards)}
    engine = VariableElimination(make_network(states, [Table(*cpd) for cpd in cpds]))
    return lambda evidence: engine.query([target], evidence, show_progress=False).values


def junction_tree(cpds: Sequence[Factor], target: int, codes: np.ndarray) -> Query:
    """pgmpy's own triangulation fails on disconnected graphs and can't be sized beforehand."""
    cards = [len(cpd.values) for cpd in cpds]
    factors = _relevant(cpds, target, np.flatnonzero(codes.max(axis=1) >= 0).tolist())
    buckets = plan((factor.variables for factor in factors), cards, [])
    check_size("junction-tree", max(bucket.cells for bucket in buckets), REMEDY, CLIQUE_CELLS)
    sets = [{bucket.variable, *bucket.neighbours} for bucket in buckets]
    cliques = [tuple(sorted(each)) for each in sets if not any(each < other for other in sets)]
    overlaps = nx.Graph()
    for a, b in itertools.combinations(cliques, 2):
        overlaps.add_edge(a, b, weight=len({*a} & {*b}))
    tree = JunctionTree()
    tree.add_nodes_from(cliques)
    tree.add_edges_from(nx.maximum_spanning_tree(overlaps).edges())
    parts = {clique: [_factor(clique, np.ones([cards[v] for v in clique]))] for clique in cliques}
    for factor in factors:
        home = next(clique for clique in cliques if {*factor.variables} <= {*clique})
        parts[home].append(_factor(*factor))
    tree.add_factors(*(factor_product(*each) for each in parts.values()))
    engine, inside = BeliefPropagation(tree), set().union(*sets)

    def query(evidence: dict[int, int]) -> np.ndarray:
        evidence = {v: state for v, state in evidence.items() if v in inside}
        with np.errstate(invalid="ignore"):  # pgmpy divides 0 by 0, then sets the result to 0
            return engine.query([target], evidence, show_progress=False).values

    return query


def _factor(variables: tuple[int, ...], values: np.ndarray) -> DiscreteFactor:
    return DiscreteFactor(variables, values.shape, values)


def enumeration(cpds: Sequence[Factor], target: int, codes: np.ndarray) -> Query:
    check_size("enumeration", math.prod(len(cpd.values) for cpd in cpds), REMEDY, ENUMERATED_CELLS)
    check_size("enumeration", 2 ** (len(cpds) // 2), REMEDY, ENUMERATED_CELLS)  # NumPy's axes
    joint = factor_product(*(_factor(*cpd) for cpd in cpds))
    others = [v for v in joint.variables if v != target]
    table = np.moveaxis(joint.values, joint.variables.index(target), 0)

    def query(evidence: dict[int, int]) -> np.ndarray:
        fitting = table[:, *(evidence.get(v, slice(None)) for v in others)]
        return fitting.reshape(len(table), -1).sum(axis=1)

    return query


ENGINES = {"elimination": elimination, "junction-tree": junction_tree, "enumeration": enumeration}
