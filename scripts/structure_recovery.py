"""SHD and time of each structure learner, on samples with shuffled and renamed columns.

Usage: python scripts/structure_recovery.py [--rows 20000] [--samples 3] [--networks A,B]
"""

import argparse
from functools import partial

import pandas as pd
import peers

import bnlab

NETWORKS = "alarm,child,insurance,hepar2,hailfinder,win95pts,mildew,water,barley"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rows", type=int, default=20_000)
parser.add_argument("--samples", type=int, default=3)
parser.add_argument("--networks", default=NETWORKS, help="also try pathfinder,andes,munin1")
parser.add_argument("--no-peers", action="store_true")
arguments = parser.parse_args()


def ours(learner, data):
    return peers.best_time(lambda: bnlab.learn(data, learner))


learners = {"order": partial(ours, "order"), "hc": partial(ours, "hc")}
if peers.pyagrum and not arguments.no_peers:
    learners["pyAgrum MIIC"] = partial(peers.agrum_structure, "miic")
if peers.RSCRIPT and not arguments.no_peers:
    learners["R tabu"] = partial(peers.r_structure, "tabu(d)")

rows = []
for name in arguments.networks.split(","):
    for seed in range(100, 100 + arguments.samples):
        data, truth, _ = peers.disguised(name, arguments.rows, seed)
        for learner, run in learners.items():
            seconds, dag = run(data)
            rows.append((name, learner, bnlab.diff(dag, truth).shd, seconds))

results = pd.DataFrame(rows, columns=["network", "learner", "shd", "seconds"])
groups = results.groupby(["network", "learner"], sort=False)
table = groups.agg(
    shd=("shd", "mean"), low=("shd", "min"), high=("shd", "max"), seconds=("seconds", "mean")
)
print(f"| Mean SHD (range), seconds | {' | '.join(learners)} |\n|---|{'--:|' * len(learners)}")
for name, own in table.groupby("network", sort=False):
    cells = [f"{r.shd:.0f} ({r.low}–{r.high}), {r.seconds:.1f}" for r in own.itertuples()]
    print(f"| {name} | {' | '.join(cells)} |")
totals = table.groupby("learner", sort=False).sum()
print(f"| Total | {' | '.join(f'{r.shd:.0f}, {r.seconds:.1f}' for r in totals.itertuples())} |")
for peer in peers.ABSENT:
    print(f"{peer} is absent.")
