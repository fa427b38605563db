"""Naive Bayes and TAN against the true network, after Papageorgiou (2020).

Usage: python scripts/classifier_study.py [FOLDER]
"""

import itertools
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import bnlab

OUT = Path(sys.argv[1] if len(sys.argv) > 1 else "results/classifier_study")
PROTOCOL = {"learners": ["nb", "tan"], "rows": 10_000, "repeats": 5, "smoothing": "none"}
MODELS = ["majority", "true", "tan", "nb"]
RUNS = {
    "burglary": ["burglary", "earthquake", "alarm", "john_calls", "mary_calls"],
    "respiratory": ["lung_cancer", "bronchitis", "pneumonia"],
    "alarm": ["HYPOVOLEMIA", "LVFAILURE", "INTUBATION"],
}


def exact_errors(network, target):
    """Each model's error with unlimited data, from the full joint table."""
    rows = pd.DataFrame(itertools.product(*network.states.values()), columns=list(network.states))
    chance = np.exp(bnlab.log_probability(network, rows))
    # Rows in proportion to their probability stand in for unlimited data.
    population = rows.astype("category").loc[rows.index.repeat((chance * 2e6).round())]
    errors = {"majority": 1 - chance.groupby(rows[target]).sum().max()}
    errors["true"] = bnlab.bayes_error(network, target).value
    for learner in ("tan", "nb"):
        model = bnlab.fit(bnlab.learn(population, learner, target), population, "none")
        predicted = bnlab.posterior(model, target, rows).fillna(0).idxmax(axis=1)
        errors[learner] = chance[predicted != rows[target]].sum()
    return errors


for name, targets in RUNS.items():
    network, small = bnlab.load_network(name), name != "alarm"
    engine = "elimination" if small else "batch"
    result = bnlab.compare(network=network, target=targets, engine=engine, **PROTOCOL)
    measured = result.table.set_index(["target", "model"])["error"]
    print(f"\n{name}, by the {engine} engine: measured error (exact error)")
    print(" " * 12 + "".join(f"{model:>17}" for model in MODELS))
    for target in targets:
        exact = exact_errors(network, target) if small else {"true": result.floors[target].value}
        cells = [
            f"{measured[target, model]:.4f}" + (f" ({exact[model]:.4f})" if model in exact else "")
            for model in MODELS
        ]
        print(f"{target:<12}" + "".join(f"{cell:>17}" for cell in cells))
    for flag in result.flags:
        print("Check", flag)
    bnlab.plot_errors(result, OUT / f"{name}.png")
print(f"\nThe figures are in {OUT}")
