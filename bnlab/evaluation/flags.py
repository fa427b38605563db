"""Results that look plausible but usually mean a bug, said in plain words."""

import math
from collections.abc import Mapping

from scipy import special

from bnlab.core.errors import listing
from bnlab.core.names import Name
from bnlab.evaluation.estimate import Estimate
from bnlab.evaluation.metrics import Predictions
from bnlab.evaluation.protocol import MAJORITY, TRUE
from bnlab.evaluation.significance import LEVEL, Design

SURPRISE = 0.001  # a sound run is flagged as below the floor about this rarely


def _models(models: list[str], one: str, several: str) -> str:
    return f"{', '.join(models)} {one if len(models) == 1 else several}"


def _never_predicted(answers: Mapping[str, Predictions]) -> list[str]:
    first = next(iter(answers.values()))
    groups: dict[tuple[str, ...], list[Name]] = {}
    for i, label in enumerate(first.classes):
        models = tuple(m for m in answers if m != MAJORITY and not answers[m].counts[:, i].any())
        if first.counts[i].any() and set(models) - {TRUE}:
            groups.setdefault(models, []).append(label)
    flags = []
    for models, labels in groups.items():
        who = _models([m for m in models if m != TRUE], "never predicts", "never predict")
        flags.append(f"{who} {listing(labels, 6)}, which the test rows have.")
        if TRUE in models:
            flags[-1] += " The true network never predicts it either."
    return flags


def _no_better(answers: Mapping[str, Predictions], design: Design) -> list[str]:
    if MAJORITY not in answers:
        return []
    majority = answers[MAJORITY].mistakes
    models = [
        model
        for model, each in answers.items()
        if each.mistakes.sum() >= majority.sum() or design.p_value(each.mistakes, majority) >= LEVEL
    ]
    learned = [model for model in models if model not in (MAJORITY, TRUE)]
    if not learned:
        return []
    who = _models(learned, "is", "are")
    flag = f"{who} no better than always predicting the majority class, beyond chance."
    return [flag + " Nor is the true network." if TRUE in models else flag]


def below_floor(
    errors: Mapping[str, float], rows: float, floor: Estimate, tables: int = 1
) -> list[str]:
    """`tables` is how many are checked together, among which the false alarms are shared."""
    least = max(0.0, floor.value - 3 * floor.standard_error)
    models = [
        model
        for model, error in errors.items()
        if error < least
        and special.bdtr(round(error * rows), math.ceil(rows), least) < SURPRISE / tables
    ]
    if not models:
        return []
    return [
        f"{_models(models, 'errs', 'err')} significantly below the Bayes floor, which no "
        "classifier can do. Either the answers have leaked, or the rows don't follow the network."
    ]


def result_flags(
    answers: Mapping[str, Predictions], floor: Estimate | None, design: Design
) -> list[str]:
    flags = _never_predicted(answers) + _no_better(answers, design)
    if floor is not None:
        errors = {model: each.mistakes.mean() for model, each in answers.items()}
        flags += below_floor(errors, len(design.units) * design.share, floor)
    for model, each in answers.items():
        if impossible := int(each.counts[:, -1].sum()):
            flags.append(f"{model} finds {impossible} test row(s) impossible; they count as wrong.")
    return flags
