"""The `auto` learner: choose a classifier by cross-validation inside the training rows.

The candidates run from simple to complex: more parents per feature, tuned cells on top of weighted
tables (see `tuning`), and gaps taken as a state. The first whose held-out log-loss is within one
standard error of the best is picked.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pgmpy.base import DAG

from bnlab.data.codes import Codes
from bnlab.data.counting import Counter
from bnlab.learners.information import information, target_information
from bnlab.learners.scores import Family
from bnlab.learners.softmax import one_thread
from bnlab.learners.trees import spanning_tree
from bnlab.learners.tuning import Design, Picks, Tuning, sample_rows

PARENTS = (0, 1, 2, 3, 5)  # besides the target
RIDGES = (8.0, 1.0, 0.125)
FAMILY_CELLS = 100_000
NETWORK_CELLS = 1_000_000  # beyond those of naive Bayes
LINKED_FEATURES = 200  # only the most informative features get further parents
VALIDATION_ROWS = 1_500  # folds are added until so many rows have been held out
SELECTION_ROWS = 12_000
FOLDS = 5
PERFECT = 0.001  # a log-loss that is not worth improving

Splits = list[tuple[np.ndarray, np.ndarray]]


class Trial(NamedTuple):
    picks: Picks
    losses: np.ndarray  # of each held-out row


def _useful(codes: Codes, target: int) -> tuple[list[int], np.ndarray]:
    """The features worth having, best first, and the weights of edges among the first of them."""
    seen = [np.count_nonzero(codes.counter.table([v])) for v in range(len(codes.names))]
    free = np.array(seen) - 1
    # Half the degrees of freedom is what an edge gains by chance.
    relevance = target_information(codes.counter, target) - free * free[target] / 2
    ranked = [
        v for v in np.argsort(-relevance, kind="stable").tolist() if v != target and free[v] > 0
    ]
    linked = ranked[:LINKED_FEATURES]
    narrow = Counter(codes.matrix[[*linked, target]], [codes.cards[v] for v in (*linked, target)])
    weights = information(narrow, len(linked))[:-1, :-1]
    return ranked, weights - np.outer(free[linked], free[linked]) * (free[target] + 1) / 2


def _families(
    codes: Codes, target: int, ranked: list[int], weights: np.ndarray, k: int
) -> list[Family]:
    """In spanning-tree order, give each feature up to k parents from one earlier family."""
    cliques: list[list[int]] = []
    families, spare = [], NETWORK_CELLS
    nodes = list(range(len(weights)))
    for child in nodes[:1] + [child for child, _ in spanning_tree(weights, nodes)]:
        parents: list[int] = []
        cells, homes = codes.cards[target] * codes.cards[ranked[child]], cliques
        while len(parents) < k:
            room = min(FAMILY_CELLS, spare) // cells
            options = {v for home in homes for v in home if codes.cards[ranked[v]] <= room}
            best = max(sorted(options - {*parents}), key=weights[child].__getitem__, default=None)
            if best is None or weights[child, best] <= 0:
                break
            parents.append(best)
            cells, homes = cells * codes.cards[ranked[best]], [h for h in homes if best in h]
        spare -= cells if parents else 0
        cliques.append([child, *parents])
        families.append((ranked[child], target, *(ranked[v] for v in parents)))
    return families + [(v, target) for v in ranked[len(weights) :]]


def _losses(design: Design, fits: list[Tuning], splits: Splits) -> np.ndarray:
    pairs = zip(fits, splits, strict=True)
    return np.concatenate([design.losses(fit, test) for fit, (_, test) in pairs])


def _ridge_path(design: Design, splits: Splits, complete: bool) -> dict[float | None, np.ndarray]:
    """Held-out losses with weights alone, then with ever freer cells while that helps.

    Cells are tuned on complete data only: the corrections can't be summed over a gap.
    """
    fits = [design.tune_weights(train) for train, _ in splits]
    last = _losses(design, fits, splits)
    path: dict[float | None, np.ndarray] = {None: last}
    for ridge in RIDGES if complete and last.mean() > PERFECT else ():
        pairs = zip(fits, splits, strict=True)
        fits = [design.tune_cells(train, fit, ridge) for fit, (train, _) in pairs]
        path[ridge] = _losses(design, fits, splits)
        if path[ridge].mean() > last.mean():
            break
        last = path[ridge]
    return path


def _trials(codes: Codes, target: int, missing: str, seed: int) -> Iterator[Trial]:
    ranked, weights = _useful(codes, target)
    rows = sample_rows(codes, target, 3 * len(codes.names), seed)[:SELECTION_ROWS]
    fold = np.arange(len(rows)) % FOLDS
    folds = range(min(FOLDS, len(rows), math.ceil(VALIDATION_ROWS * FOLDS / len(rows))))
    splits = [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in folds]
    complete = not any(codes.counter.gaps[v] for v in ranked)
    best, last = math.inf, None
    for k in PARENTS:
        if (families := _families(codes, target, ranked, weights, k)) == last:
            return
        named = tuple(tuple(codes.names[v] for v in family) for family in families)
        path = _ridge_path(Design(codes, target, families, rows), splits, complete)
        for ridge, losses in path.items():
            yield Trial(Picks(codes.names[target], named, missing, ridge, seed), losses)
        loss = min(losses.mean() for losses in path.values())
        if loss < PERFECT or (k > 1 and loss > 0.99 * best):
            return
        best, last = min(best, loss), families


def auto(codes: Codes, target: int, seed: int) -> DAG:
    with one_thread():
        trials = list(_trials(codes, target, "ignore", seed))
        if any(gaps for v, gaps in enumerate(codes.counter.gaps) if v != target):
            trials += _trials(codes.with_missing_state(codes.names[target]), target, "state", seed)
    best = min((trial.losses for trial in trials), key=np.mean)
    picks = next(
        picks
        for picks, losses in trials
        if np.mean(losses - best) <= np.std(losses - best) / math.sqrt(len(best))
    )
    parents = {family[0]: family[1:] for family in picks.families}
    dag = codes.dag([[codes.number[p] for p in parents.get(name, ())] for name in codes.names])
    dag.graph["picks"] = picks
    return dag
