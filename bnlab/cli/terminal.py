"""Results go to standard output; progress and warnings go to standard error."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bnlab.errors import BnlabError


def say(message: object) -> None:
    print(message, file=sys.stderr)


def check_not_input(out: str | None, *inputs: str) -> None:
    for path in inputs:
        if out and os.path.exists(out) and os.path.exists(path) and os.path.samefile(out, path):
            raise BnlabError(f"{out} is also an input, which would be lost. Choose another name.")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """A bar with the time left, on a terminal only."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = label, progress.BarColumn(), progress.TaskProgressColumn()
    with progress.Progress(
        *columns,
        progress.TimeElapsedColumn(),
        "left:",
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        speed_estimate_period=3600,
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
