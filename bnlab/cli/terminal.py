"""Results go to standard output; progress and notes go to standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from bnlab.core.errors import check_choice, printable

if TYPE_CHECKING:
    import pandas as pd

TABLE_EXTENSIONS = (".csv", ".tsv", ".txt")


def say(message: object) -> None:
    print(printable(str(message)), file=sys.stderr)


def show(text: str) -> None:
    """Redirected, it is a file that keeps users' text as it is; a terminal must not run that."""
    if sys.stdout.isatty():
        text = "\n".join(map(printable, text.split("\n")))
    sys.stdout.write(text)
    sys.stdout.flush()


def check_table_path(out: str | None, *inputs: str | None) -> None:
    from bnlab.loaders.files import check_not_input, extension

    check_not_input(out, *inputs)
    if out is not None:
        check_choice("extension for a table:", extension(out), TABLE_EXTENSIONS)


def write_table(frame: "pd.DataFrame", out: str | None) -> None:
    from bnlab.loaders.files import extension, write_atomically
    from bnlab.loaders.tables.writing import to_csv

    if out is None:
        show(to_csv(frame))
    else:
        write_atomically(out, to_csv(frame, "\t" if extension(out) == ".tsv" else ","))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """A bar with the time left, on a terminal only."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        label,
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        "left:",
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        speed_estimate_period=3600,
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
