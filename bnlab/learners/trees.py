"""Naive Bayes and the structures that are built from pairwise information."""

from collections.abc import Iterator

import numpy as np
from pgmpy.base import DAG

from bnlab.data.codes import Codes
from bnlab.errors import check_choice, check_count
from bnlab.learners.information import information, target_information
from bnlab.learners.scores import LIKELIHOODS, SEARCH_CELLS, penalty


def spanning_tree(weights: np.ndarray, nodes: list[int]) -> Iterator[tuple[int, int]]:
    """Prim's maximum spanning tree from the first node: each other node, with its parent.

    Ties go to the earlier node. networkx takes longer to build the complete graph than all of TAN.
    """
    weights = weights[np.ix_(nodes, nodes)]
    pull, source, last = np.full(len(nodes), -np.inf), np.zeros(len(nodes), int), 0
    for _ in nodes[1:]:
        weights[:, last] = pull[last] = -np.inf
        source[weights[last] > pull] = last
        np.maximum(pull, weights[last], out=pull)
        last = pull.argmax().item()
        yield nodes[last], nodes[source[last]]


def _root_first(codes: Codes, weights: np.ndarray, nodes: list[int]) -> list[int]:
    """Root the tree at the best-connected complete column, so that a constant one is a leaf."""
    strength = weights.sum(axis=1) - weights.diagonal()
    return sorted(nodes, key=lambda i: (codes.counter.gaps[i], -strength[i]))


def naive_bayes(codes: Codes, target: int) -> DAG:
    return codes.dag([() if i == target else (target,) for i in range(len(codes.names))])


def chow_liu(codes: Codes) -> DAG:
    weights, nodes = information(codes.counter), list(range(len(codes.names)))
    tree = dict(spanning_tree(weights, _root_first(codes, weights, nodes)))
    return codes.dag([(tree[i],) if i in tree else () for i in nodes])


def tan(codes: Codes, target: int, *, score: str = "loglik") -> DAG:
    """Tree-augmented naive Bayes. With "aic" or "bic", only edges that pay stay: a forest."""
    check_choice("score for TAN", score, LIKELIHOODS)
    weights, free = information(codes.counter, target), np.array(codes.cards) - 1
    features = [i for i in range(len(codes.names)) if i != target]
    features = _root_first(codes, weights, features)
    weights -= penalty(score, codes.rows) * codes.cards[target] * np.outer(free, free)
    parents: list[list[int]] = [[] if i == target else [target] for i in range(len(codes.names))]
    for child, parent in spanning_tree(weights, features):
        if score == "loglik" or weights[child, parent] > 0:
            parents[child].append(parent)
    return codes.dag(parents)


def kdb(codes: Codes, target: int, *, k: int = 2) -> DAG:
    """Sahami's (1996) k-dependence classifier.

    Features enter by their information on the target. Each takes the k earlier ones that tell
    most about it given the target, as far as its table stays within `SEARCH_CELLS`.
    """
    check_count("k", k)
    order = np.argsort(-target_information(codes.counter, target), kind="stable")
    features = [i for i in order.tolist() if i != target]
    weights = information(codes.counter, target)
    parents: list[list[int]] = [[] for _ in codes.names]
    for place, child in enumerate(features):
        parents[child], cells = [target], codes.cards[target] * codes.cards[child]
        for i in np.argsort(-weights[child, features[:place]], kind="stable")[:k].tolist():
            if cells * codes.cards[features[i]] <= SEARCH_CELLS:
                cells *= codes.cards[features[i]]
                parents[child].append(features[i])
    return codes.dag(parents)
