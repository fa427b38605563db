"""Naive Bayes and the structures that are built from pairwise information."""

import numpy as np
from pgmpy.base import DAG
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from bnlab import limits
from bnlab.data.codes import Codes
from bnlab.data.counting import Counter
from bnlab.errors import check_choice, check_count
from bnlab.learners.scores import SEARCH_CELLS, n_log_n, on_grid, penalty


def check_width(codes: Codes) -> None:
    remedy = "Use naive Bayes, or fewer columns."
    limits.check("Too many columns to compare", len(codes.names), limits.SEARCH_COLUMNS, remedy)


def information(codes: Codes, given: int | None = None) -> np.ndarray:
    """Rows times the mutual information of each pair, given a variable, on the rows that show it.

    This is the log-likelihood that an edge gains, so an incomplete column has no advantage.
    """
    check_width(codes)
    counters = iter([codes.counter])
    if given is not None:
        groups = (np.flatnonzero(codes.matrix[given] == i) for i in range(codes.cards[given]))
        counters = (Counter(codes.matrix.take(g, axis=1), codes.cards) for g in groups if len(g))
    look_up, starts = n_log_n(codes.rows).take, codes.counter.starts
    half = np.zeros((len(codes.names), len(codes.names)))
    for counter in counters:
        for run, joint in counter.pairs():
            own = starts[run] - starts[run.start]
            margins = np.add.reduceat(joint, starts, axis=1)
            terms = np.add.reduceat(look_up(joint), starts, axis=1) - 2 * look_up(margins)
            half[run] += np.add.reduceat(terms, own) + look_up(np.add.reduceat(margins, own))
    # Each half has one of the two margins twice.
    return on_grid((half + half.T) / 2)


def target_information(codes: Codes, target: int) -> np.ndarray:
    """Rows times each variable's mutual information with the target."""
    look_up = n_log_n(codes.rows).take
    tables = (codes.counter.table((target, i)) for i in range(len(codes.names)))
    gains = [
        look_up(t).sum() - look_up(t.sum(0)).sum() - look_up(t.sum(1)).sum() + look_up(t.sum())
        for t in tables
    ]
    return on_grid(np.array(gains))


def _spanning_parents(weights: np.ndarray, nodes: list[int]) -> dict[int, int]:
    """Each node's parent in the maximum spanning tree that is rooted at the first node."""
    if len(nodes) < 2:
        return {}
    weights = weights[np.ix_(nodes, nodes)]
    # SciPy finds minimum trees, and takes a zero as no edge.
    tree = minimum_spanning_tree(np.triu(weights.max() + 1 - weights, 1))
    _, parents = breadth_first_order(tree, 0, directed=False)
    return {nodes[i]: nodes[parent] for i, parent in enumerate(parents.tolist()) if parent >= 0}


def _varying_first(codes: Codes, weights: np.ndarray, nodes: list[int]) -> list[int]:
    """Root the tree at the best-connected node, so that a constant column is a leaf."""
    strength = weights.sum(axis=1) - weights.diagonal()
    return sorted(nodes, key=lambda i: (codes.counter.gaps[i], -strength[i]))


def naive_bayes(codes: Codes, target: int) -> DAG:
    return codes.dag([() if i == target else (target,) for i in range(len(codes.names))])


def chow_liu(codes: Codes) -> DAG:
    weights, nodes = information(codes), list(range(len(codes.names)))
    tree = _spanning_parents(weights, _varying_first(codes, weights, nodes))
    return codes.dag([(tree[i],) if i in tree else () for i in nodes])


def tan(codes: Codes, target: int, *, score: str = "loglik") -> DAG:
    """Tree-augmented naive Bayes. With "aic" or "bic", only edges that pay stay: a forest."""
    check_choice("score for TAN", score, ("loglik", "aic", "bic"))
    weights, free = information(codes, target), np.array(codes.cards) - 1
    features = [i for i in range(len(codes.names)) if i != target]
    features = _varying_first(codes, weights, features)
    weights -= penalty(score, codes.rows) * codes.cards[target] * np.outer(free, free)
    tree = _spanning_parents(weights, features)
    parents: list[list[int]] = [[] if i == target else [target] for i in range(len(codes.names))]
    for child, parent in tree.items():
        if score == "loglik" or weights[child, parent] > 0:
            parents[child].append(parent)
    return codes.dag(parents)


def kdb(codes: Codes, target: int, *, k: int = 2) -> DAG:
    """Sahami's (1996) k-dependence classifier.

    Features enter by their information on the target. Each takes the k earlier ones that tell
    most about it given the target, as far as its table stays within `SEARCH_CELLS`.
    """
    check_count("k", k)
    order = np.argsort(-target_information(codes, target), kind="stable")
    features = [i for i in order.tolist() if i != target]
    chosen = earlier_parents(codes, target, features, information(codes, target), k, SEARCH_CELLS)
    return codes.dag([chosen.get(i, ()) for i in range(len(codes.names))])


def earlier_parents(
    codes: Codes, target: int, features: list[int], weights: np.ndarray, k: int, most_cells: int
) -> dict[int, list[int]]:
    """For each feature: the target, then up to k earlier features, the heaviest first."""
    chosen = {}
    for place, child in enumerate(features):
        parents, cells = [target], codes.cards[target] * codes.cards[child]
        for i in np.argsort(-weights[child, features[:place]], kind="stable")[:k].tolist():
            if cells * codes.cards[features[i]] <= most_cells:
                cells *= codes.cards[features[i]]
                parents.append(features[i])
        chosen[child] = parents
    return chosen
