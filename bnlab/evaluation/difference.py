"""How a learned structure differs from the true one.

Data can't tell Markov-equivalent graphs apart, so edges are compared between CPDAGs, in which an
edge has a direction only if every equivalent graph gives it that direction.
"""

import math
from dataclasses import dataclass
from typing import Any

import networkx as nx
import pandas as pd
from pgmpy.base import DAG

from bnlab.errors import BnlabError, listing, warn
from bnlab.evaluation.divergence import Divergence
from bnlab.evaluation.floor import Estimate
from bnlab.loaders.models import Name, make_dag
from bnlab.loaders.spelling import positions, resolve
from bnlab.loaders.structures import Structure, as_graph, is_edge_list

Edge = tuple[Name, Name]
Marks = dict[frozenset[Name], Edge | None]  # each adjacent pair's direction, if compelled


def cpdag_marks(dag: DAG) -> Marks:
    directed = dag.to_pdag().directed_edges
    return {frozenset(edge): edge if edge in directed else None for edge in dag.edges()}


def shd(first: Marks, second: Marks) -> int:
    return len({pair for pair, _ in first.items() ^ second.items()})


@dataclass(frozen=True, eq=False, repr=False)
class Difference:
    """Edges are (parent, child) as in the true graph; `extra` ones, as in the learned graph."""

    learned: DAG
    true: DAG
    learned_marks: Marks
    true_marks: Marks
    divergence: Estimate | None = None
    target: Name | None = None

    def _true_edges(self, shared: bool, agreeing: bool) -> list[Edge]:
        return [
            edge
            for edge in sorted(self.true.edges(), key=str)
            if ((pair := frozenset(edge)) in self.learned_marks) == shared
            and (self.learned_marks.get(pair, ()) == self.true_marks[pair]) == agreeing
        ]

    @property
    def correct(self) -> list[Edge]:
        return self._true_edges(shared=True, agreeing=True)

    @property
    def reversed(self) -> list[Edge]:
        """Wrongly oriented: turned round, or directed in only one of the two CPDAGs."""
        return self._true_edges(shared=True, agreeing=False)

    @property
    def missing(self) -> list[Edge]:
        return self._true_edges(shared=False, agreeing=False)

    @property
    def extra(self) -> list[Edge]:
        edges = sorted(self.learned.edges(), key=str)
        return [edge for edge in edges if frozenset(edge) not in self.true_marks]

    @property
    def shd(self) -> int:
        return shd(self.learned_marks, self.true_marks)

    @property
    def equivalent(self) -> bool:
        return self.shd == 0

    @property
    def precision(self) -> float:
        """Of the skeleton. A graph without edges has no wrong one."""
        return 1 - len(self.extra) / max(len(self.learned_marks), 1)

    @property
    def recall(self) -> float:
        return 1 - len(self.missing) / max(len(self.true_marks), 1)

    @property
    def kl(self) -> float | None:
        return None if self.divergence is None else self.divergence.value

    def blanket(self, target: Name) -> tuple[list[Name], list[Name]]:
        """The variables that the learned Markov blanket lacks, and those it has in excess."""
        target = resolve("target", target, self.true)
        learned, true = (set(dag.get_markov_blanket(target)) for dag in (self.learned, self.true))
        return sorted(true - learned, key=str), sorted(learned - true, key=str)

    def edges(self) -> pd.DataFrame:
        """Each edge that differs, as it stands in either CPDAG."""

        def written(marks: Marks, edge: Edge) -> str:
            if (pair := frozenset(edge)) not in marks:
                return ""
            return "{} -> {}".format(*mark) if (mark := marks[pair]) else "{} -- {}".format(*edge)

        rows = [
            (kind, *edge, written(self.true_marks, edge), written(self.learned_marks, edge))
            for kind in ("missing", "extra", "reversed")
            for edge in getattr(self, kind)
        ]
        return pd.DataFrame(rows, columns=["difference", "from", "to", "true", "learned"])

    def summary(self) -> dict[str, str]:
        counts = (
            f"{len(self.missing)} missing, {len(self.extra)} extra, {len(self.reversed)} reversed"
        )
        lines = {
            "Markov equivalent": "yes" if self.equivalent else "no",
            "SHD": f"{self.shd} ({counts})",
            "Skeleton": f"precision {self.precision:.3f}, recall {self.recall:.3f}",
        }
        if self.divergence is not None:
            lines["KL divergence"] = str(self.divergence)
        if self.target is not None:
            lacks, excess = (", ".join(map(str, names)) for names in self.blanket(self.target))
            described = f"missing: {lacks or 'none'}; extra: {excess or 'none'}"
            lines[f"Blanket of {self.target}"] = described if lacks or excess else "the same"
        return lines

    def to_dict(self) -> dict[str, Any]:
        """For JSON, which has no infinity: an infinite KL is the text "inf"."""
        names = ["equivalent", "shd", "missing", "extra", "reversed", "precision", "recall"]
        record = {name: getattr(self, name) for name in names}
        if self.divergence is not None:
            value, spread, exact = self.divergence
            finite = math.isfinite(value)
            record |= {
                "kl": value if finite else "inf",
                "kl_se": spread if finite else 0,
                "kl_exact": exact,
            }
        if self.target is not None:
            record["blanket_missing"], record["blanket_extra"] = self.blanket(self.target)
        return record

    def __repr__(self) -> str:
        lines = [f"{name}: {value}" for name, value in self.summary().items()]
        for kind, _, _, true, learned in self.edges().itertuples(index=False):
            both = f"{true}  (learned: {learned})" if true and learned else true or learned
            lines.append(f"  {kind:<9}{both}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        summary = pd.Series(self.summary()).to_frame().to_html(header=False)
        return summary + (self.edges().to_html(index=False) if self.shd else "")


def _check_variables(learned: nx.DiGraph, true: nx.DiGraph) -> None:
    only = {
        "first": [name for name in learned if name not in true],
        "second": [name for name in true if name not in learned],
    }
    if parts := [f"only the {side} has {listing(names)}" for side, names in only.items() if names]:
        raise BnlabError(f"The networks have different variables: {'; '.join(parts)}.")


def diff(
    learned: Structure, true: Structure, target: Name | None = None, seed: int = 0
) -> Difference:
    """Compare two networks or structures. With tables in both, KL divergence is included."""
    first, second = as_graph(learned), as_graph(true)
    nodes = [*second, *first]
    first = make_dag(nodes, first.edges()) if is_edge_list(learned) else first
    second = make_dag(nodes, second.edges()) if is_edge_list(true) else second
    _check_variables(first, second)
    target = None if target is None else resolve("target", target, second)
    divergence = None
    if getattr(first, "cpds", None) and getattr(second, "cpds", None):
        own, states = first.states, second.states
        if apart := [name for name in second if max(positions(states[name], own[name])) < 0]:
            warn(f"No KL divergence: the networks share no state of {listing(apart)}.")
        else:
            divergence = Divergence(second, seed).of(first)
    return Difference(first, second, cpdag_marks(first), cpdag_marks(second), divergence, target)
