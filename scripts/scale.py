"""Time and peak memory on large inputs, each in its own process. Needs a Unix.

Usage: python scripts/scale.py
"""

import subprocess
import sys

PROGRAM = """
import resource, time
from importlib.resources import files
import numpy as np, pandas as pd, bnlab
bnlab.compare, bnlab.NetworkClassifier  # load them before the clock starts
random = lambda *shape: pd.DataFrame(np.random.default_rng(0).integers(0, 3, shape))
{setup}
start = time.perf_counter()
{work}
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(f"{{time.perf_counter() - start:.2f}} s | {{peak:.0f}} MB |")
"""
COMPARE = (
    'bnlab.compare(network="alarm", target="HYPOVOLEMIA", learners=["nb", "tan", "hc"], rows={})'
)
PIGS = 'data = bnlab.sample(files("pgmpy") / "utils/example_models/pigs.bif.gz", 5000)'
CLASSIFY = 'bnlab.NetworkClassifier("{}").fit(data, data.pop(0)).predict(data)'
CASES = {
    "`compare` of nb, tan and hc, 100,000 Alarm rows": ("", COMPARE.format(100_000)),
    "The same, 1,000,000 rows": ("", COMPARE.format(1_000_000)),
    "One climb on Pigs, 441 variables, 5,000 rows": (PIGS, "bnlab.learn(data, restarts=0)"),
    "The same with the default restarts": (PIGS, "bnlab.learn(data)"),
    "TAN, 1,000 columns, 5,000 rows": ("data = random(5000, 1001)", CLASSIFY.format("tan")),
    "Naive Bayes, 10,000 columns, 2,000 rows": (
        "data = random(2000, 10_001)",
        CLASSIFY.format("nb"),
    ),
}

print("| Work | Time | Peak memory |\n|---|--:|--:|")
for name, (setup, work) in CASES.items():
    print(f"| {name} | ", end="", flush=True)
    subprocess.run([sys.executable, "-c", PROGRAM.format(setup=setup, work=work)], check=True)
