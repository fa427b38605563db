"""Results that look plausible but usually mean a bug, said in plain words."""

import math
from collections.abc import Mapping

from scipy import special

from bnlab.errors import listing
from bnlab.evaluation.floor import Estimate
from bnlab.evaluation.metrics import Answers
from bnlab.evaluation.significance import LEVEL, p_value

SURPRISE = 0.001  # a sound run is flagged as below the floor about this rarely


def _models(models: list[str], one: str, several: str) -> str:
    return f"{', '.join(models)} {one if len(models) == 1 else several}"


def _never_predicted(answers: Mapping[str, Answers]) -> list[str]:
    first = next(iter(answers.values()))
    groups: dict[tuple[str, ...], list[object]] = {}
    for i, label in enumerate(first.classes):
        models = tuple(m for m in answers if m != "majority" and not answers[m].counts[:, i].any())
        if first.counts[i].any() and set(models) - {"true"}:
            groups.setdefault(models, []).append(label)
    flags = []
    for models, labels in groups.items():
        who = _models([m for m in models if m != "true"], "never predicts", "never predict")
        also = " The true network never predicts it either." * ("true" in models)
        flags.append(f"{who} {listing(labels, 6)}, which the test rows have.{also}")
    return flags


def _no_better(answers: Mapping[str, Answers], overlap: float) -> list[str]:
    if (majority := answers.get("majority")) is None:
        return []
    models = [
        model
        for model, each in answers.items()
        if each.counts.trace() <= majority.counts.trace()
        or p_value(each.mistakes, majority.mistakes, overlap) >= LEVEL
    ]
    if not (learned := [model for model in models if model not in ("majority", "true")]):
        return []
    also = " Nor is the true network." * ("true" in models)
    who = _models(learned, "is", "are")
    return [f"{who} no better than always predicting the majority class, beyond chance.{also}"]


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


def check(
    answers: Mapping[str, Answers], floor: Estimate | None, rows: float, overlap: float
) -> list[str]:
    """The flags for one target. `rows` is the effective number of test rows."""
    flags = _never_predicted(answers) + _no_better(answers, overlap)
    if floor is not None:
        errors = {m: 1 - each.counts.trace() / each.counts.sum() for m, each in answers.items()}
        flags += below_floor(errors, rows, floor)
    for model, each in answers.items():
        if impossible := int(each.counts[:, -1].sum()):
            flags.append(f"{model} finds {impossible} test row(s) impossible; they count as wrong.")
    return flags
