"""The learners that search over all DAGs, with their options."""

import warnings
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG, PDAG

from bnlab.data.codes import Codes
from bnlab.errors import check_between, check_count
from bnlab.learners.climbing import climb
from bnlab.learners.constraints import Edges, make_constraints, with_edges
from bnlab.learners.gaps import search_with_gaps
from bnlab.learners.information import check_width
from bnlab.learners.ordering import search_orders
from bnlab.learners.scores import Family, Scorer, sort
from bnlab.loaders.spelling import resolve
from bnlab.loaders.structures import Structure, as_graph


def _scored_search(
    codes: Codes,
    seed: int,
    restarts: int,
    rounds: int | None,
    score: str,
    ess: float,
    start: Structure | None,
    **limits: Any,
) -> DAG:
    constraints = make_constraints(codes, **limits)
    first = constraints.required
    if start is not None:
        graph = as_graph(start)
        for name in graph:
            resolve("column", name, codes.states)
        first = with_edges(codes, constraints, graph.edges(), "start")

    def search(complete: Codes) -> list[Family]:
        scorer = Scorer(complete.counter, score, ess)
        found = climb(scorer, constraints, first, restarts, seed)
        if rounds is not None:
            found = search_orders(scorer, constraints, found, rounds, seed)
            found = climb(scorer, constraints, found, 0, seed)
        return found

    return codes.dag(search_with_gaps(search, codes, seed, constraints.required, score, ess))


def hill_climb(
    codes: Codes,
    seed: int,
    *,
    restarts: int = 100,
    score: str = "bic",
    ess: float = 1.0,
    start: Structure | None = None,
    max_parents: int | None = None,
    required: Edges = (),
    forbidden: Edges = (),
) -> DAG:
    check_count("restarts", restarts)
    limits = {"max_parents": max_parents, "required": required, "forbidden": forbidden}
    return _scored_search(codes, seed, restarts, None, score, ess, start, **limits)


def order_search(
    codes: Codes,
    seed: int,
    *,
    rounds: int = 2,
    score: str = "mixture",
    ess: float = 1.0,
    start: Structure | None = None,
    max_parents: int | None = None,
    required: Edges = (),
    forbidden: Edges = (),
) -> DAG:
    check_count("rounds", rounds)
    limits = {"max_parents": max_parents, "required": required, "forbidden": forbidden}
    return _scored_search(codes, seed, 0, rounds, score, ess, start, **limits)


def _extension(pdag: PDAG) -> nx.DiGraph:
    """A DAG on the PDAG's skeleton. PC's orientations may conflict; such edges are turned round."""
    dag = nx.DiGraph()
    dag.add_nodes_from(pdag)
    for a, b in [*sorted(pdag.directed_edges), *sorted(pdag.to_dag().edges())]:
        dag.add_edge(*((b, a) if nx.has_path(dag, b, a) else (a, b)))
    return dag


def _with_pgmpy(codes: Codes, seed: int, make: Any) -> DAG:
    """pgmpy sees numbers for names, so its ties fall by the seed, and no constant column."""
    check_width(len(codes.names))

    def search(complete: Codes) -> list[Family]:
        frame = pd.DataFrame(complete.matrix.T)
        frame, dag = frame.loc[:, frame.nunique() > 1].astype("category"), nx.DiGraph()
        if frame.shape[1] > 1:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.filterwarnings("ignore", "`pgmpy.estimators", FutureWarning)
                dag = _extension(make(complete, frame).fit(frame).causal_graph_)
        return [sort(map(int, dag.pred[v])) if v in dag else () for v in range(len(codes.names))]

    return codes.dag(search_with_gaps(search, codes, seed))


def ges(codes: Codes, seed: int, *, score: str = "bic", ess: float = 1.0) -> DAG:
    """pgmpy's greedy equivalence search, on bnlab's scores."""

    def make(complete: Codes, frame: pd.DataFrame) -> Any:
        from pgmpy.causal_discovery import GES
        from pgmpy.structure_score import BaseStructureScore

        scorer = Scorer(complete.counter, score, ess)

        class Score(BaseStructureScore):
            def _local_score(self, variable: int, parents: Family) -> float:
                return round(scorer.local(variable, sort(parents)), 7)

        return GES(Score(frame))

    return _with_pgmpy(codes, seed, make)


def pc(codes: Codes, seed: int, *, alpha: float = 0.01) -> DAG:
    """pgmpy's order-independent PC algorithm, with a chi-square test at level `alpha`."""
    check_between("alpha", alpha, 0, 1)

    def make(complete: Codes, frame: pd.DataFrame) -> Any:
        from pgmpy.causal_discovery import PC

        return PC("stable", "chi_square", significance_level=alpha, show_progress=False)

    return _with_pgmpy(codes, seed, make)
