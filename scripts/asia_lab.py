"""Lab 1 of Linköping University's 732A96, beside the figures of a 2020 write-up.

Usage: python scripts/asia_lab.py [FOLDER]
"""

import sys
from pathlib import Path

import pandas as pd

import bnlab

HERE = Path(__file__).parent
OUT = Path(sys.argv[1] if len(sys.argv) > 1 else "results/asia_lab")
TRUE = "[A][S][T|A][L|S][B|S][D|B:E][E|T:L][X|E]"
ENGINE = "elimination"

data = bnlab.read_data(HERE / "data" / "asia.csv")
train, test = (data[data["split"] == part].drop(columns="split") for part in ("train", "test"))

print("1. Hill-climbing ends in structures that are not equivalent")
best = bnlab.learn(train, "hc")
runs = {
    "default restarts": {},
    **{f"one climb, seed {seed}": {"restarts": 0, "seed": seed} for seed in range(3)},
    "one climb from D->S": {"restarts": 0, "start": [("D", "S"), ("X", "E")]},
    "one climb on AIC": {"restarts": 0, "score": "aic"},
}
for name, options in runs.items():
    dag = bnlab.learn(train, "hc", **options)
    same = "yes" if bnlab.diff(dag, best).equivalent else "no"
    print(f"   {name:<21}BIC {bnlab.score(dag, train):.2f}  equivalent to the first: {same}")

lab = {"test": test, "structure": TRUE, "smoothing": "none", "engine": ENGINE}
result = bnlab.compare(train, "S", learners=["hc", "nb"], **lab)
blanket = bnlab.compare(train, "S", learners=["hc"], observe="blanket", **lab)
tasks = [
    ("2. The learned network", result, "hc", "0.284"),
    ("2. The true structure", result, "true-refit", "0.284"),
    ("3. The learned network's Markov blanket alone", blanket, "hc", "0.284"),
    ("4. Naive Bayes", result, "nb", "0.466, from a bug; R bnlearn gives 0.322"),
]
for title, source, model, published in tasks:
    row = source.table.set_index("model").loc[model]
    print(f"\n{title}\n   error {row['error']:.3f} (published: {published}), BIC {row['bic']:.2f}")
    print(source.confusion["S", model])
print(
    f"\n   The bug gave every row one answer: always 'yes' errs {(test['S'] != 'yes').mean():.3f}"
)

difference = bnlab.diff(best, TRUE, target="S")
print(f"\n5. Why they agree or differ\n{difference}")
print("Given its blanket, S is independent of the rest, so equal blankets give equal answers.")
print("Naive Bayes counts the blanket's effects again, as if they were separate evidence:")
print(f"   learned      {bnlab.model_string(best)}")
print(f"   naive Bayes  {bnlab.model_string(result.models['S', 'nb'])}")

print("\nA blanket that is only partly observed")
example = bnlab.load_network(HERE / "data" / "blanket.bif")
rows = pd.DataFrame({"L": [0, 0, None], "B": [1, 1, 1], "D": [1, None, 1]})
answers = bnlab.posterior(example, "S", rows, engine=ENGINE)["1"]
questions = [("L=0, B=1, D=1", 0.645), ("L=0, B=1", 0.645), ("B=1, D=1", 0.702)]
for answer, (given, published) in zip(answers, questions, strict=True):
    print(f"   P(S=1 | {given}) = {answer:.3f} (published: {published})")

bnlab.plot_errors(result, OUT / "errors.png")
bnlab.plot_diff(difference, OUT / "diff.png")
print(f"\nThe figures are in {OUT}")
