"""Run whatever a study still lacks, and gather its results in a fixed order."""

import html
import itertools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed, parallel_config

from bnlab import __version__
from bnlab.errors import BnlabError
from bnlab.evaluation import checks, significance
from bnlab.evaluation.bootstrap import Progress, check_jobs
from bnlab.evaluation.floor import Estimate
from bnlab.evaluation.result import COLUMNS
from bnlab.evaluation.study_cells import Cell, Record, Store, Task, failure, mistakes_of
from bnlab.evaluation.study_file import Plan

GRID = ["source", "rows", "seed", "hide"]
CONNECT_SECONDS = 10


@dataclass(frozen=True, eq=False)
class Study:
    table: pd.DataFrame
    failures: pd.DataFrame
    flags: list[str]
    notes: list[str]
    settings: dict[str, Any]
    computed: int
    reused: int

    def mean_errors(self) -> dict[str, pd.DataFrame]:
        """For each source, target and hidden share: training rows by model, over the seeds."""
        tables = {}
        for (source, target, hide), own in self.table.groupby(
            ["source", "target", "hide"], sort=False
        ):
            means = own.pivot_table("error", "rows", "model", sort=False).rename_axis(columns=None)
            heading = f"{source}: {target}" + f", {hide:.0%} hidden" * bool(hide)
            tables[heading] = means.reset_index(allow_duplicates=True)
        return tables

    def _repr_html_(self) -> str:
        tables = {**self.mean_errors(), **({"Failed": self.failures} if len(self.failures) else {})}
        return "".join(
            f"<p>{html.escape(h)}</p>{t.to_html(index=False)}" for h, t in tables.items()
        )


def _tasks(plan: Plan) -> Iterator[Task]:
    for source, rows, seed in itertools.product(plan.sources, plan.rows, plan.seeds):
        cells = list(itertools.starmap(Cell, itertools.product(source.targets, plan.hide)))
        for label, learner in [(None, None), *plan.learners.items()]:
            yield Task(source, rows, seed, label, learner, plan.shared, cells)


def _connect(stack: ExitStack, scheduler: str) -> None:
    try:
        from distributed import Client
    except ImportError:
        raise BnlabError(
            "A scheduler needs the 'dask' extra: in bnlab's folder, run pip install \".[dask]\"."
        ) from None
    try:
        stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS))
    except (OSError, ValueError) as error:
        raise BnlabError(f"Can't reach a Dask scheduler at {scheduler}: {error}") from None
    stack.enter_context(parallel_config("dask"))


def _execute(tasks: list[Task], jobs: int, scheduler: str | None) -> Iterator[dict[str, Record]]:
    """A task carries its own data and returns its results, so workers need no disk.

    It goes as a bound method: joblib would scatter an argument, which then dies with its worker.
    """
    with ExitStack() as stack:
        if scheduler:
            _connect(stack, scheduler)
        pool = Parallel(
            -1 if scheduler else jobs,
            return_as="generator_unordered",
            batch_size=1,
            pre_dispatch="8*n_jobs",
        )
        left = {task.key(cell) for task in tasks for cell in task.cells}
        try:
            for records in pool(delayed(task.run)() for task in tasks):
                left -= records.keys()
                yield records
        except Exception as error:  # a worker was killed for good, or the cluster went away
            yield dict.fromkeys(left, failure(error))


def run_study(
    plan: Plan, folder: Path, jobs: int, scheduler: str | None, progress: Progress | None
) -> Study:
    check_jobs(jobs)
    store, tasks = Store(folder), list(_tasks(plan))
    keys = [task.key(cell) for task in tasks for cell in task.cells]
    records = {key: record for key in keys if (record := store.finished(key))}
    reused, total = len(records), len(set(keys))
    todo = [replace(t, cells=[c for c in t.cells if t.key(c) not in records]) for t in tasks]
    # Seed by seed, cheap and costly tasks alternate, which keeps the time left honest.
    todo = sorted((task for task in todo if task.cells), key=lambda task: (task.seed, -task.rows))
    for finished in _execute(todo, jobs, scheduler) if todo else ():
        for key, record in finished.items():
            store.put(key, record)
        records |= finished
        if progress:
            progress(len(records) - reused, total - reused)
    computed = sum("rows" in record for record in records.values()) - reused
    return Study(*_gather(tasks, records), plan.settings, computed, reused)


def _gather(
    tasks: list[Task], records: dict[str, Record]
) -> tuple[pd.DataFrame, pd.DataFrame, list[str], list[str]]:
    tables: dict[tuple[Any, ...], list[Record]] = defaultdict(list)
    failures, flags, notes = [], [], []
    for task in tasks:
        for cell in task.cells:
            record = records[task.key(cell)]
            place = task.source.name, task.rows, task.seed, cell.hide, cell.target
            tables[place] += record.get("rows", [])
            notes += [f"{task.source.name}: {note}" for note in record.get("notes", [])]
            if "failure" in record:
                failures.append((*place, task.label or "baselines", record["failure"]))
            elif (made_by := record["versions"]["bnlab"]) != __version__:
                notes.append(f"Some cells come from bnlab {made_by}. A new folder redoes them.")
    rows = []
    for place, found in tables.items():
        if not found:
            continue
        # What `compare` does across models is done here, since each model has its own cell.
        found.sort(key=lambda row: row["model"] in ("true-refit", "true"))
        tests = significance.against_best({row["model"]: [mistakes_of(row)] for row in found}, 0)
        grid = dict(zip(GRID, place, strict=False))
        if (last := found[-1])["bayes_error"] is not None:
            grid |= {name: last[name] for name in ("bayes_error", "bayes_error_se")}
            floor = Estimate(last["bayes_error"], last["bayes_error_se"])
            errors = {row["model"]: row["error"] for row in found}
            for flag in checks.below_floor(errors, last["test_rows"], floor, len(tables)):
                flags.append("{}, {} rows, seed {}, hide {}, {}: ".format(*place) + flag)
        rows += [{**row, **grid, **tests[row["model"]]} for row in found]
    table = pd.DataFrame(rows, columns=[*GRID, *COLUMNS])
    table = table.astype(
        dict.fromkeys(["shd", "kl", "kl_se", "bayes_error", "bayes_error_se"], float)
    )
    failed = pd.DataFrame(failures, columns=[*GRID, "target", "model", "failure"])
    return table, failed, flags, list(dict.fromkeys(notes))
