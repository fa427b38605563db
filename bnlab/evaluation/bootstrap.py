"""Confidence in edges, by the nonparametric bootstrap (Friedman, Goldszmidt and Wyner 1999)."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from bnlab.data.codes import Codes, Rules, seeded_order
from bnlab.errors import check_count
from bnlab.learners.learning import Learner, check_options, encode_training, learn_codes
from bnlab.loaders.models import Name
from bnlab.loaders.tables import DataLike

Progress = Callable[[int, int], None]  # steps done, steps in all


def check_jobs(jobs: int) -> None:
    if jobs != -1:
        check_count("jobs (or -1 for every core)", jobs, 1)


def _edges(
    codes: Codes, learner: Learner, target: Name | None, seeds: list[int], options: dict[str, Any]
) -> list[tuple[Name, Name]]:
    rng = np.random.default_rng(seeds)
    rows, seed = rng.integers(codes.rows, size=codes.rows), int(rng.integers(2**31))
    # New tie-breaks each time, so that a direction the data leave open does not look certain.
    names = seeded_order(codes.names, seed)
    matrix = codes.matrix[[codes.number[name] for name in names]].take(rows, axis=1)
    return list(
        learn_codes(Codes(codes.states, names, matrix), learner, target, seed, options).edges()
    )


def bootstrap(
    data: DataLike,
    learner: Learner = "hc",
    resamples: int = 100,
    *,
    target: Name | None = None,
    seed: int = 0,
    jobs: int = 1,
    missing: str = "ignore",
    discretise: Rules | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> pd.DataFrame:
    """One row per pair of variables that was ever joined, the most confident first.

    `confidence` is the share of resamples that join them; `forward` and `backward` split it into
    `from` -> `to` and the opposite.
    """
    check_count("The number of resamples", resamples, 1)
    check_jobs(jobs)
    check_options(learner, options)
    codes, target = encode_training(data, target, missing, discretise, seed)
    tasks = (delayed(_edges)(codes, learner, target, [seed, i], options) for i in range(resamples))
    seen: Counter[tuple[Name, Name]] = Counter()
    for done, edges in enumerate(Parallel(jobs, return_as="generator")(tasks), 1):
        seen.update(edges)
        if progress:
            progress(done, resamples)
    rows = [
        (a, b, (count + seen[b, a]) / resamples, count / resamples, seen[b, a] / resamples)
        for (a, b), count in seen.items()
        if (count, str(b)) > (seen[b, a], str(a))
    ]
    rows.sort(key=lambda row: (-row[2], str(row[:2])))
    return pd.DataFrame(rows, columns=["from", "to", "confidence", "forward", "backward"])
