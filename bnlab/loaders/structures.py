"""The forms that a structure may take, and R bnlearn's model strings: `[A][B|A][C|A:B]`."""

import os
import re
from collections.abc import Iterable
from typing import Any, TypeAlias

import networkx as nx
from pgmpy.base import DAG

from bnlab.errors import BnlabError, unknown
from bnlab.loaders.models import Name, check_acyclic, make_dag
from bnlab.loaders.networks import load_network

Structure: TypeAlias = nx.DiGraph | str | os.PathLike[str] | Iterable[tuple[Name, Name]]

FAMILY = re.compile(r"\[((?:[^\[\]\\]|\\.)++)\]", re.S)
NAME = re.compile(r"(?:[^|:\\]|\\.)+", re.S)


def _parse(text: str) -> DAG:
    families = [
        [re.sub(r"\\(.)", r"\1", name) for name in NAME.findall(family)]
        for family in FAMILY.findall(text)
    ]
    if FAMILY.sub("", text).strip() or not all(families):
        raise BnlabError(f"Can't read the model string {text[:80]!r}. Write '[A][B|A][C|A:B]'.")
    nodes = dict.fromkeys(family[0] for family in families)
    if len(nodes) < len(families):
        twice = next(name for name in nodes if sum(f[0] == name for f in families) > 1)
        raise BnlabError(f"The model string gives {twice!r} twice.")
    edges = [(parent, child) for child, *parents in families for parent in parents]
    for parent, _ in edges:
        if parent not in nodes:
            raise unknown("parent in the model string:", parent, nodes)
    return make_dag(nodes, edges)


def as_edges(edges: Any) -> list[tuple[Name, Name]]:
    try:
        pairs: list[Any] = [() if isinstance(edge, str) else edge for edge in edges]
        return [(parent, child) for parent, child in pairs]
    except (TypeError, ValueError):
        raise BnlabError(f"Expected (parent, child) pairs, not {edges!r:.80}.") from None


def is_edge_list(structure: Structure) -> bool:
    """Edge lists can't name isolated variables, so callers add those."""
    return not isinstance(structure, nx.Graph | str | os.PathLike)


def as_graph(structure: Structure) -> DAG:
    """An acyclic pgmpy graph, with its tables if it has any."""
    if isinstance(structure, str) and structure.lstrip().startswith("["):
        graph = _parse(structure)
    elif isinstance(structure, str | os.PathLike):
        return load_network(structure)
    elif isinstance(structure, DAG):
        graph = structure
    elif isinstance(structure, nx.Graph):
        graph = make_dag(structure, structure.to_directed(as_view=True).edges())
    else:
        graph = make_dag((), as_edges(structure))
    check_acyclic(graph)
    return graph


def model_string(structure: Structure) -> str:
    """The structure as a model string. A backslash escapes `[`, `]`, `|` and `:` in names."""
    graph = as_graph(structure)
    names = {name: re.sub(r"([\[\]|:\\])", r"\\\1", str(name)) for name in graph}
    families = []
    for name in nx.lexicographical_topological_sort(graph, key=str):
        parents = ":".join(sorted(names[parent] for parent in graph.predecessors(name)))
        families.append(f"[{names[name]}|{parents}]" if parents else f"[{names[name]}]")
    return "".join(families)
