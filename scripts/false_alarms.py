"""How often pure noise passes as signal in `compare`.

Usage: python scripts/false_alarms.py [RUNS]
"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import bnlab

RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 400
LEARNERS = ["nb", "tan", "kdb"]
# Rows, columns and how they are split. Only with even classes is no model truly better.
CASES = [
    (60, 3, {}),
    (300, 2, {}),
    (300, 10, {}),
    (1000, 10, {}),
    (200, 5, {"folds": 2}),
    (200, 5, {"folds": 10}),
    (200, 5, {"folds": 5, "repeats": 5}),
    (200, 5, {"repeats": 10}),
    (300, 5, {"test_size": 0.3}),
]


def run(rows, columns, options, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.integers(0, 3, (rows, columns))).assign(y=rng.random(rows) < 0.5)
    result = bnlab.compare(data, "y", learners=LEARNERS, seed=seed, **options)
    flagged = " ".join(flag for flag in result.flags if "no better" in flag)
    passed = [learner not in flagged for learner in LEARNERS]
    return np.mean(passed), any(passed), result.table["worse"].any()


print("| Rows, columns, split | A given learner passes | Any of three does | Any star |")
print("|---|--:|--:|--:|")
for rows, columns, options in CASES:
    runs = Parallel(-1)(delayed(run)(rows, columns, options, seed) for seed in range(RUNS))
    split = ", ".join(f"{name}={value}" for name, value in options.items()) or "folds=5"
    rates = " | ".join(f"{rate:.1%}" for rate in np.mean(runs, axis=0))
    print(f"| {rows}, {columns}, {split} | {rates} |", flush=True)
