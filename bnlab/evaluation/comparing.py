"""`compare`: every model on the same rows, with the results checked."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from bnlab.data.codes import Rules, check_missing
from bnlab.data.matching import warn_unseen
from bnlab.errors import (
    BnlabError,
    BnlabWarning,
    check_between,
    check_choice,
    check_count,
    listing,
)
from bnlab.evaluation.bootstrap import Progress
from bnlab.evaluation.entrants import choose_entrants
from bnlab.evaluation.problem import make_problem
from bnlab.evaluation.result import COLUMNS, Comparison
from bnlab.evaluation.running import Run
from bnlab.evaluation.splits import Split
from bnlab.evaluation.trials import Fitted
from bnlab.inference.posterior import ENGINES
from bnlab.learners.fitting import check_smoothing
from bnlab.learners.learning import Learner
from bnlab.loaders.models import Name
from bnlab.loaders.networks import NetworkLike, is_network
from bnlab.loaders.spelling import resolve
from bnlab.loaders.structures import Structure, model_string
from bnlab.loaders.tables import DataLike

MODEST_ROWS = 20_000  # up to here, a user's table is cross-validated by default
FOLDS = 5


def _protocol(settings: dict[str, Any], splits: list[Split]) -> str:
    times = f", repeated {settings['repeats']} times" * (settings["repeats"] > 1)
    text = f"{len(splits[0].train):,} training and {len(splits[0].test):,} test rows{times}"
    if settings["folds"]:
        rows = len(splits[0].train) + len(splits[0].test)
        text = f"{settings['folds']}-fold stratified cross-validation on {rows:,} rows{times}"
    if (observe := settings["observe"]) != "all":
        seen = "the Markov blanket" if observe == "blanket" else ", ".join(map(str, observe))
        text += f"; evidence: {seen}"
    hidden = f"; {settings['hide']:.0%} of test cells hidden" * bool(settings["hide"])
    return f"{text}{hidden}; seed {settings['seed']}"


def _source(given: Any) -> str | None:
    if given is None or isinstance(given, str | os.PathLike):
        return None if given is None else str(given)
    return f"a {type(given).__name__} given in Python"


def _names(kind: str, given: Any, columns: list[Name]) -> list[Name]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return list(
        dict.fromkeys(resolve(kind, name, columns) for name in (given if several else [given]))
    )


def compare(
    data: DataLike | None = None,
    target: Name | Iterable[Name] = None,
    *,
    network: NetworkLike | None = None,
    structure: Structure | None = None,
    learners: Iterable[Learner] | Mapping[str, Learner] | None = None,
    options: Mapping[str, Mapping[str, Any]] | None = None,
    rows: int = 10_000,
    test: DataLike | None = None,
    test_size: float | None = None,
    folds: int | None = None,
    repeats: int = 1,
    observe: str | Iterable[Name] = "all",
    hide: float = 0.0,
    smoothing: str | None = None,
    missing: str = "ignore",
    discretise: Rules | None = None,
    engine: str = "batch",
    baselines: bool = True,
    seed: int = 0,
    progress: Progress | None = None,
    fitted: dict[Any, Fitted] | None = None,
    **shared_options: Any,
) -> Comparison:
    """Learn, fit and test each model on the same rows. See docs/compare.md for the arguments.

    Without `data`, `rows` rows are sampled from `network`. Calls that differ only in `target`,
    `observe`, `hide` or `engine` may share one dict as `fitted`, so that models are learned once.
    """
    check_count("The seed", seed)
    check_count("repeats", repeats, 1)
    check_between("hide", hide, 0, 1)
    check_choice("engine", engine, ENGINES)
    check_smoothing(smoothing)
    check_missing(missing)
    if (test is not None) + (folds is not None) + (test_size is not None) > 1:
        raise BnlabError("Give only one of a test set, a test size and a number of folds.")
    if test is not None and repeats > 1:
        raise BnlabError("A given test set can't be repeated. Leave out repeats, or the test set.")
    if network is None and is_network(data):
        data, network = None, data
    problem = make_problem(data, test, network, structure, rows, discretise, seed)
    columns = problem.data.columns.tolist()
    if not (targets := [] if target is None else _names("target", target, columns)):
        raise BnlabError(f"Name a target: one of {listing(columns)}.")
    if not (isinstance(observe, str) and observe in ("all", "blanket")):
        observe = _names("column to observe", observe, columns)
    if test is None and folds is None and test_size is None:
        if data is not None and repeats == 1 and FOLDS <= len(problem.data) <= MODEST_ROWS:
            folds = FOLDS
        else:
            test_size = 0.2
    entrants = choose_entrants(problem, data is None, learners, options, shared_options, baselines)
    settings = {
        "data": _source(data),
        "network": _source(network),
        "structure": None if structure is None else model_string(problem.truth),
        "target": targets,
        "learners": {
            e.label: getattr(e.learner, "__name__", e.learner) for e in entrants if e.learner
        },
        "options": {entrant.label: entrant.options for entrant in entrants if entrant.options},
        "rows": len(problem.data),
        "test": _source(test),
        "test_size": test_size,
        "folds": folds,
        "repeats": repeats,
        "observe": observe,
        "hide": hide,
        "smoothing": smoothing,
        "missing": missing,
        "discretise": problem.discretise,
        "engine": engine,
        "seed": seed,
    }
    run = Run(problem, entrants, settings, {} if fitted is None else fitted, progress)
    with warnings.catch_warnings(record=True) as caught:  # each split would repeat them
        warnings.simplefilter("always", BnlabWarning)
        splits = [run.evaluate(each) for each in targets][0]
        warn_unseen(run.unseen)
    for message in {str(each.message): each.message for each in caught}.values():
        warnings.warn(message, stacklevel=2)
    table, protocol = pd.DataFrame(run.rows, columns=COLUMNS), _protocol(settings, splits)
    return Comparison(
        table,
        run.flags,
        run.notes,
        run.floors,
        run.models,
        run.answers,
        problem.truth,
        protocol,
        settings,
    )
