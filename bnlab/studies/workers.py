"""Run tasks in local processes or on a Dask cluster.

A task carries its own data and returns its results, so workers need no disk.
"""

import operator
import pickle
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from joblib import Parallel, delayed

from bnlab.core.errors import BnlabError, warn
from bnlab.evaluation.running import failure_text
from bnlab.studies.cells import Record, Task

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 10
POLL_SECONDS = 1
# How many parts of each version must agree. The scheduler needs only the first three.
AGREEING = {
    "python": 2,
    "dask": 3,
    "distributed": 3,
    "bnlab": 3,
    "pgmpy": 3,
    "numpy": 2,
    "pandas": 2,
}
Records = dict[str, Record]


def _failed(task: Task, error: BaseException) -> Records:
    return {task.key(cell): Record(failure=failure_text(error)) for cell in task.cells}


def run_locally(tasks: list[Task], jobs: int) -> Iterator[Records]:
    pool = Parallel(jobs, return_as="generator_unordered", batch_size=1, pre_dispatch="8*n_jobs")
    done: set[str] = set()
    try:
        for records in pool(delayed(task.run)() for task in tasks):
            done.update(records)
            yield records
    except Exception as error:  # a worker was killed
        for task in tasks:
            yield {key: record for key, record in _failed(task, error).items() if key not in done}


def _check_versions(client: "Client") -> None:
    """With other versions, tasks can't be unpacked, or give other results."""
    found = client.get_versions(packages=["bnlab", "pgmpy"])
    own = found["client"]["packages"]
    peers = {f"The worker {address}": each for address, each in found["workers"].items()}
    for who, facts in {"The scheduler": found["scheduler"], **peers}.items():
        for name in AGREEING if who in peers else list(AGREEING)[:3]:
            theirs = facts["packages"].get(name)
            parts = AGREEING[name]
            if str(theirs).split(".")[:parts] != str(own[name]).split(".")[:parts]:
                has = f"{name} version {theirs}" if theirs else f"no {name}"
                raise BnlabError(
                    f"{who} has {has}, and this process has version {own[name]}. "
                    "Install the same versions everywhere."
                )


def _await_workers(client: "Client", known: set[str]) -> None:
    """Workers may come and go at any time. Each new one is checked."""
    if not client.nthreads():
        warn([f"Waiting for a worker to join the scheduler at {client.scheduler.address}."])
    while not (present := set(client.nthreads())):
        time.sleep(POLL_SECONDS)
    if not present <= known:
        _check_versions(client)
        known |= present


def run_on_cluster(tasks: list[Task], scheduler: str) -> Iterator[Records]:
    try:
        from distributed import Client, wait
    except ImportError:
        raise BnlabError(
            "A scheduler needs the 'dask' extra: in bnlab's folder, run pip install \".[dask]\"."
        ) from None
    waiting = tasks[::-1]
    known: set[str] = set()
    running = {}
    try:
        with Client(scheduler, timeout=CONNECT_SECONDS) as client:
            while waiting or running:
                _await_workers(client, known)
                room = 4 * sum(client.nthreads().values()) - len(running)
                for task in [waiting.pop() for _ in range(min(room, len(waiting)))]:
                    # As bytes, which the scheduler passes on without importing bnlab.
                    packed = client.submit(pickle.loads, pickle.dumps(task.run), pure=False)
                    running[client.submit(operator.call, packed, pure=False)] = task
                try:
                    wait(list(running), POLL_SECONDS, "FIRST_COMPLETED")
                except TimeoutError:
                    continue
                for future in [each for each in running if each.done()]:
                    task = running.pop(future)
                    try:
                        records = future.result()
                    except Exception as error:  # it killed every worker that tried it
                        records = _failed(task, error)
                    yield records
    except BnlabError:
        raise
    except (OSError, ValueError) as error:
        raise BnlabError(f"Can't reach a Dask scheduler at {scheduler}: {error}") from None
