"""The loop over targets, splits and models, and the rows of the table that come out of it."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bnlab.data.matching import Unseen
from bnlab.errors import BnlabError
from bnlab.evaluation import checks, significance
from bnlab.evaluation.bootstrap import Progress
from bnlab.evaluation.floor import Estimate, bayes_error
from bnlab.evaluation.metrics import Answers
from bnlab.evaluation.problem import Problem
from bnlab.evaluation.result import Key
from bnlab.evaluation.splits import Split, make_splits
from bnlab.evaluation.trials import Entrant, Fitted, TestRows, fit_entrant
from bnlab.learners.scores import Scorer
from bnlab.loaders.models import Name


@dataclass
class Run:
    """The settings of one comparison, and its results as they come in."""

    problem: Problem
    entrants: list[Entrant]
    settings: dict[str, Any]
    fitted: dict[Any, Fitted]
    progress: Progress | None
    steps: int = 0
    rows: list[dict[str, Any]] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    floors: dict[Name, Estimate] = field(default_factory=dict)
    models: dict[Key, Any] = field(default_factory=dict)
    answers: dict[Key, Answers] = field(default_factory=dict)
    unseen: Unseen = field(default_factory=dict)

    def split(self, target: Name) -> tuple[list[Split], np.ndarray, list[Any]]:
        """The splits, the labels that their test rows index, and the classes."""
        problem, settings = self.problem, self.settings
        labels, classes = problem.labels(target)
        lacking = int((labels < 0).sum())
        if problem.test is None:
            splits = make_splits(
                labels, *(settings[k] for k in ("folds", "test_size", "repeats", "seed"))
            )
        else:
            train = np.arange(len(labels))
            labels, classes = problem.test_labels(target, classes)
            splits = [Split(train, np.flatnonzero(labels >= 0))]
            lacking = lacking + (labels < 0).sum()
            if not len(splits[0].test):
                raise BnlabError(f"No test row has a value for the target {target!r}.")
        if lacking:
            self.notes.append(f"{lacking} row(s) have no {target!r}, and are not tested on.")
        return splits, labels, classes

    def ask(
        self, target: Name, classes: list[Any], number: int, split: Split
    ) -> Iterable[tuple[str, Fitted, np.ndarray]]:
        """Each model, and its probabilities for the split's test rows."""
        problem, settings = self.problem, self.settings
        codes = problem.training(split.train, target)
        if settings["missing"] == "state":
            codes = codes.with_missing_state(target)
        scorer = Scorer(codes.counter)
        source = problem.data if problem.test is None else problem.test
        seeds, strict = [settings["seed"], 4, number], problem.test is not None
        test = TestRows(source.take(split.test), problem.data, settings["hide"], seeds, strict)
        for entrant in self.entrants:
            # Targets that train on the same codes share the models that need no target.
            key = entrant.label, codes.fingerprint, (target,) * entrant.needs_target
            if key not in self.fitted:
                self.fitted[key] = fit_entrant(
                    entrant, problem, codes, scorer, target, settings["smoothing"]
                )
            (network, measures), start = self.fitted[key], time.perf_counter()
            answer = test.ask(network, target, classes, settings["observe"], settings["engine"])
            seconds = measures["seconds"] + time.perf_counter() - start
            yield entrant.label, Fitted(network, {**measures, "seconds": seconds}), answer
        self.unseen.update({name: v for name, v in test.unseen.items() if name != target})

    def evaluate(self, target: Name) -> list[Split]:
        splits, labels, classes = self.split(target)
        fits, probabilities = defaultdict(list), defaultdict(list)
        for number, split in enumerate(splits):
            for label, fitted, answer in self.ask(target, classes, number, split):
                fits[label].append(fitted)
                probabilities[label].append(answer)
                self.steps += 1
                if self.progress:
                    total = len(splits) * len(self.entrants) * len(self.settings["target"])
                    self.progress(self.steps, total)
        actual = np.concatenate([labels[s.test] for s in splits])
        sizes = [len(s.test) for s in splits]
        answers = {
            m: Answers(classes, actual, np.concatenate(p), sizes) for m, p in probabilities.items()
        }
        self.summarise(target, splits, fits, answers)
        return splits

    def summarise(
        self,
        target: Name,
        splits: list[Split],
        fits: dict[str, list[Fitted]],
        answers: dict[str, Answers],
    ) -> None:
        settings, floor, shared = self.settings, None, {"target": target}
        if "true" in answers:
            seen = None if isinstance(settings["observe"], str) else settings["observe"]
            floor = bayes_error(
                self.problem.network, target, seen, settings["hide"], settings["seed"]
            )
            self.floors[target] = floor
            shared |= {"bayes_error": floor.value, "bayes_error_se": floor.standard_error}
        rows, overlap = significance.effective_rows(splits), significance.overlap(splits)
        tests = significance.against_best(
            {m: each.mistakes for m, each in answers.items()}, overlap
        )
        for model, each in answers.items():
            row = {**shared, "model": model, **each.summary(), **tests[model]}
            row["error_low"], row["error_high"] = significance.wilson(row["error"], rows)
            for name in fits[model][0].measures:
                row[name] = sum(fit.measures[name] for fit in fits[model]) / len(splits)
            self.rows.append(row)
            self.models[target, model], self.answers[target, model] = fits[model][0].network, each
            if picked := fits[model][0].network.graph.get("picked"):
                where = " on the first split" * (len(splits) > 1)
                self.notes.append(f"For {target}, {model} picked{where}: {picked}.")
        self.flags += [f"{target}: {flag}" for flag in checks.check(answers, floor, rows, overlap)]
