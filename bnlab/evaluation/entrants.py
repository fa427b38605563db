"""Which models a comparison has, and with which options."""

from collections.abc import Iterable, Mapping
from typing import Any

from bnlab.errors import BnlabError, check_choice
from bnlab.evaluation.problem import Problem
from bnlab.evaluation.trials import BASELINES, Entrant
from bnlab.learners.learning import Learner, check_options, parameters_of

# The most columns on which a learner is quick enough to run unasked.
QUICK_COLUMNS = {"tan": 3000, "hc": 500, "order": 30}


def _default_learners(problem: Problem, sampled: bool) -> list[str]:
    names = ["nb", "tan", "hc"] + ["order"] * (problem.truth is not None) + ["auto"] * (not sampled)
    width = problem.data.shape[1]
    return [name for name in names if width <= QUICK_COLUMNS.get(name, width)]


def _labelled(learners: Iterable[Learner] | Mapping[str, Learner]) -> dict[str, Learner]:
    if isinstance(learners, Mapping):
        return {str(label): learner for label, learner in learners.items()}
    labelled: dict[str, Learner] = {}
    for learner in [learners] if isinstance(learners, str) or callable(learners) else learners:
        label = learner if isinstance(learner, str) else getattr(learner, "__name__", "custom")
        if labelled.setdefault(label, learner) != learner:
            raise BnlabError(
                f"Two learners are called {label!r}. Pass a dict of names to learners."
            )
    return labelled


def choose_entrants(
    problem: Problem,
    sampled: bool,
    learners: Iterable[Learner] | Mapping[str, Learner] | None,
    options: Mapping[str, Mapping[str, Any]] | None,
    shared: dict[str, Any],
    baselines: bool,
) -> list[Entrant]:
    """`options` is by label. Each `shared` option goes to every search that takes it."""
    labelled = _labelled(_default_learners(problem, sampled) if learners is None else learners)
    entrants, taken = [], set()
    for label in options or {}:
        check_choice("learner in the options:", label, labelled)
    for label, learner in labelled.items():
        if label in BASELINES:
            raise BnlabError(f"{label!r} is a baseline, which is added by itself, not a learner.")
        # TAN's score turns its tree into a forest, which a score for the searches must not do.
        valid = [] if learner == "tan" else parameters_of(learner)
        own = {name: value for name, value in shared.items() if name in valid}
        taken |= set(own)
        own.update((options or {}).get(label, {}))
        check_options(learner, own)
        entrants.append(Entrant(label, learner, own))
    if strays := [name for name in shared if name not in taken]:
        raise BnlabError(f"Neither compare nor any of its searches takes the option {strays[0]!r}.")
    if baselines:
        known = [True, problem.truth is not None, problem.network is not None]
        majority, *true = (
            Entrant(label) for label, has in zip(BASELINES, known, strict=True) if has
        )
        return [majority, *entrants, *true]
    if not entrants:
        raise BnlabError("There is nothing to compare: name a learner.")
    return entrants
