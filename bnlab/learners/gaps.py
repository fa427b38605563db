"""Structure search on incomplete data, by stochastic structural EM (Friedman 1997).

Searches need complete rows. The gaps are filled by Gibbs sampling from a network that is learned
on the filled rows, in turns. Filled cells are not evidence, so in the end each edge must also pay
for itself on the rows that really show its family.
"""

from collections.abc import Callable

import numpy as np

from bnlab.data.codes import Codes
from bnlab.data.counting import Counter, cell_index
from bnlab.data.sampling import draw
from bnlab.learners.climbing import climb
from bnlab.learners.constraints import make_constraints
from bnlab.learners.scores import Family, Scorer
from bnlab.learners.smoothing import additive
from bnlab.learners.trees import chow_liu

ROUNDS = 5
SWEEPS = 3


def _resample(
    filled: np.ndarray,
    source: Counter,
    codes: Codes,
    parents: list[Family],
    rng: np.random.Generator,
) -> None:
    """Draw each gap anew, given its Markov blanket, under tables counted on `source`."""
    families = [(child, *each) for child, each in enumerate(parents)]
    logs = []
    touching: list[list[Family]] = [[] for _ in families]
    for family in families:
        logs.append(np.log(additive(source.table(family), 0.1)))
        for variable in family:
            touching[variable].append(family)
    for variable in np.flatnonzero(codes.counter.gaps).tolist() * SWEEPS:
        rows, card = np.flatnonzero(codes.matrix[variable] < 0), codes.cards[variable]
        weights = np.zeros((card, len(rows)))
        for family in touching[variable]:
            table = np.moveaxis(logs[family[0]], family.index(variable), 0).reshape(card, -1)
            if others := [v for v in family if v != variable]:
                cards = [codes.cards[v] for v in others]
                shown = np.array([filled[v].take(rows) for v in others])
                table = table.take(cell_index(shown, range(len(others)), cards), axis=1)
            weights += table
        weights = np.exp(weights - weights.max(axis=0))
        filled[variable, rows] = draw(weights, np.arange(len(rows)), rng)


def fill_gaps(codes: Codes, seed: int) -> Codes:
    rng, filled = np.random.default_rng(seed), codes.matrix.copy()
    free = make_constraints(codes)
    _resample(filled, codes.counter, codes, free.required, rng)
    parents = codes.parents(chow_liu(codes))
    _resample(filled, codes.counter, codes, parents, rng)
    for _ in range(ROUNDS):
        counter = Counter(filled, codes.cards)
        parents = climb(Scorer(counter), free, parents, 0, seed)
        _resample(filled, counter, codes, parents, rng)
    return Codes(codes.states, codes.names, filled)


def search_with_gaps(
    search: Callable[[Codes], list[Family]],
    codes: Codes,
    seed: int,
    required: list[Family] | None = None,
    score: str = "bic",
    ess: float = 1.0,
) -> list[Family]:
    """Run a search that needs complete data, on data that may have gaps."""
    if not any(codes.counter.gaps):
        return search(codes)
    scorer, found = Scorer(codes.counter, score, ess), search(fill_gaps(codes, seed))
    for child, parents in enumerate(found):
        fixed = required[child] if required else ()
        while any(codes.counter.gaps[v] for v in (child, *parents)):
            gains = zip(scorer.parent_gains(child, parents)[0], parents, strict=True)
            gain, weakest = min((each for each in gains if each[1] not in fixed), default=(1, -1))
            if gain > 0:
                break
            found[child] = parents = tuple(p for p in parents if p != weakest)
    return found
