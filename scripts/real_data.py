"""Error and log-loss on fixed folds of real tables, beside the peers' figures.

Usage: python scripts/real_data.py DIR

DIR holds NAME.csv with the target `class`, folds/NAME.txt with each row's fold, and optionally
peers.csv with the columns dataset, peer, error and log_loss.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bnlab

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--learners", default="nb,tan,kdb,auto")
arguments = parser.parse_args()
warnings.simplefilter("ignore", bnlab.BnlabWarning)  # rare values that a training fold lacks

rows, seconds = [], dict.fromkeys(arguments.learners.split(","), 0.0)
for path in sorted(arguments.folder.glob("folds/*.txt")):
    data, folds = bnlab.read_data(arguments.folder / f"{path.stem}.csv"), np.loadtxt(path)
    X, y = data.drop(columns="class"), data["class"].to_numpy()
    for learner in seconds:
        wrong, own = np.zeros(len(y)), np.zeros(len(y))
        for test in (folds == fold for fold in np.unique(folds)):
            start = time.perf_counter()
            model = bnlab.NetworkClassifier(learner).fit(X[~test], y[~test])
            seconds[learner] += time.perf_counter() - start
            wrong[test] = model.predict(X[test]) != y[test]
            own[test] = (model.predict_proba(X[test]) * (model.classes_ == y[test, None])).sum(1)
        rows.append((path.stem, learner, wrong.mean(), -np.log(own.clip(1e-15)).mean()))
if not rows:
    parser.error(f"{arguments.folder} has no folds/NAME.txt")

results = pd.DataFrame(rows, columns=["dataset", "peer", "error", "log_loss"])
if (arguments.folder / "peers.csv").exists():
    results = pd.concat([results, pd.read_csv(arguments.folder / "peers.csv")])
table = 100 * results.pivot_table("error", "dataset", "peer", sort=False)
lines = [["Error, %", *table], ["---", *["--:"] * table.shape[1]]]
lines += [[name, *(f"{value:.1f}" for value in row)] for name, row in table.iterrows()]
lines.append(["Mean error", *(f"{value:.2f}" for value in table.mean())])
losses = results.groupby("peer")["log_loss"].mean()
lines.append(["Mean log-loss", *(f"{losses[name]:.3f}" for name in table)])
lines.append(
    ["All fits, s", *(f"{seconds[name]:.1f}" if name in seconds else "" for name in table)]
)
print("\n".join(f"| {' | '.join(line)} |" for line in lines))
