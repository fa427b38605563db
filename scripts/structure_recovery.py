"""SHD and BIC of each structure learner, on samples with shuffled and renamed columns.

Usage: python scripts/structure_recovery.py [--rows 20000] [--samples 3]
"""

import argparse

import pandas as pd
import peers

import bnlab

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rows", type=int, default=20_000)
parser.add_argument("--samples", type=int, default=3)
parser.add_argument("--networks", default="alarm,child,insurance,hepar2,hailfinder,win95pts")
arguments = parser.parse_args()


def ours(learner, **options):
    return lambda data: peers.best_time(lambda: bnlab.learn(data, learner, **options))


learners = {"order": ours("order"), "order, BIC": ours("order", score="bic"), "hc": ours("hc")}
if peers.pyagrum:
    learners["pyAgrum MIIC"] = lambda data: peers.agrum_structure("miic", data)
    learners["pyAgrum hc"] = lambda data: peers.agrum_structure("hc", data)
if peers.RSCRIPT:
    for method in ("hc", "tabu", "mmhc"):
        learners[f"R {method}"] = lambda data, m=method: peers.r_structure(f"{m}(d)", data)

rows = []
for name in arguments.networks.split(","):
    for seed in range(100, 100 + arguments.samples):
        data, truth, _ = peers.disguised(name, arguments.rows, seed)
        for learner, run in learners.items():
            seconds, dag = run(data)
            gain = bnlab.score(dag, data) - bnlab.score(truth, data)
            rows.append((learner, name, bnlab.diff(dag, truth).shd, gain, seconds))

results = pd.DataFrame(rows, columns=["learner", "network", "SHD", "BIC over true", "Seconds"])
for measure, digits in {"SHD": 1, "BIC over true": 0, "Seconds": 2}.items():
    table = results.pivot_table(measure, "learner", "network", sort=False)
    table["total"] = table.sum(axis=1)
    lines = [[measure, *table], ["---", *["--:"] * table.shape[1]]]
    lines += [[name, *(f"{value:.{digits}f}" for value in row)] for name, row in table.iterrows()]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n")
for peer in peers.ABSENT:
    print(f"{peer} is absent.")
