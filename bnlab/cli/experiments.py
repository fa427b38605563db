"""The commands that run experiments: compare and study."""

from typing import Annotated, Any

from typer import Argument, Exit, Option

import bnlab
from bnlab.cli import options
from bnlab.cli.options import Options, split_list, with_options
from bnlab.cli.terminal import check_not_input, progress_bar, say
from bnlab.errors import BnlabError, check_choice
from bnlab.loaders.catalog import catalog


@with_options(learning=options.learning, reading=options.reading)
def compare(
    source: Annotated[str, Argument(help="A network to sample (name or file), or a table.")],
    learning: Options,
    reading: Options,
    target: Annotated[list[str] | None, Option(help="What to predict. Repeatable.")] = None,
    learners: Annotated[
        list[str] | None, Option("--learners", "--learner", help="For example nb,tan,hc.")
    ] = None,
    network: Annotated[str | None, Option(help="The table's true network.")] = None,
    structure: Annotated[str | None, Option(help="Its true structure: '[A][B|A]'.")] = None,
    rows: Annotated[int | None, Option(help="Rows to sample. Default: 10000.")] = None,
    test: Annotated[str | None, Option(help="A table of test rows.")] = None,
    test_size: Annotated[float | None, Option(help="Share to test on. Default: 0.2.")] = None,
    folds: Annotated[
        int | None, Option(help="Cross-validate. Default for a modest table: 5.")
    ] = None,
    repeats: Annotated[int, Option(help="Repeat the split or the folds.")] = 1,
    observe: Annotated[list[str] | None, Option(help="all, blanket, or column names.")] = None,
    hide: Annotated[float, Option(help="Share of test cells to empty.")] = 0.0,
    smoothing: options.Smoothing = None,
    engine: options.Engine = "batch",
    format: options.Format = "text",
    confusion: Annotated[
        bool | None, Option(help="Print confusion matrices. Default: if small.")
    ] = None,
    out: Annotated[str | None, Option(help="A folder for tables, charts and report.html.")] = None,
) -> None:
    """Compare classifiers with each other and with the true network."""
    from bnlab.loaders.networks import is_network
    from bnlab.report.text import FORMATS

    check_choice("format", format, FORMATS)
    for name in ("results.csv", "per_class.csv", "confusion.csv") if out else ():
        check_not_input(f"{out}/{name}", source, test or source)
    sampled = is_network(source)
    if network and sampled:
        raise BnlabError(f"{source} is the true network already: leave out --network.")
    if rows is not None and not sampled:
        raise BnlabError("--rows is for sampling a network. A table is used whole.")
    network = source if sampled else network
    truth: Any = network and bnlab.load_network(network)
    data = None if sampled else bnlab.read_data(source, network=truth, **reading)
    names = list(truth if data is None else data)
    suggested = [catalog()[source]["target"]] if source in catalog() else None
    seen = split_list(observe, names) or ["all"]
    per_learner: dict[str, Options] = {}
    for key in [key for key in learning if "." in key]:
        label, _, name = key.partition(".")
        per_learner.setdefault(label, {})[name] = learning.pop(key)
    if rows is not None:
        learning["rows"] = rows
    with progress_bar("Comparing") as progress:
        result = bnlab.compare(
            data,
            split_list(target, names) or suggested,
            network=truth,
            structure=structure,
            learners=split_list(learners) or None,
            options=per_learner,
            test=bnlab.read_data(test, network=truth, **reading) if test else None,
            test_size=test_size,
            folds=folds,
            repeats=repeats,
            observe=seen[0] if len(seen) == 1 else seen,
            hide=hide,
            smoothing=smoothing,
            engine=engine,
            progress=progress,
            **learning,
        )
    result.settings.update(data=None if sampled else source, network=network, test=test, **reading)
    print(bnlab.format_result(result, format, confusion), end="")
    for remark in [*result.notes, *result.flags] if format in ("csv", "json") else ():
        say(remark)
    if out:
        with progress_bar("Drawing"):
            bnlab.save_report(result, out)
        say(f"Saved the tables, charts and report.html in {out}")


def study(
    file: Annotated[str, Argument(help="The study, in TOML.")],
    out: Annotated[str, Option(help="Its folder. Cells that are already there are reused.")],
    jobs: options.Jobs = 1,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
) -> None:
    """Run a grid of comparisons. Exits with 1 if a cell failed."""
    from bnlab.report.text import format_frame, wrapped

    with progress_bar("Studying") as progress:
        result = bnlab.study(file, out, jobs=jobs, scheduler=scheduler, progress=progress)
    for heading, frame in result.mean_errors().items():
        print(wrapped(f"{heading} (mean error)"), format_frame(frame), sep="\n")
    for flag in result.flags:
        print(wrapped(f"Check {flag}"))
    for note in result.notes[:10]:
        say(f"Note: {note}")
    for *place, failure in result.failures.head(10).itertuples(index=False):
        say("Failed: {}, {} rows, seed {}, hide {}, {}, {}: ".format(*place) + failure)
    counts = f"{result.computed} computed, {result.reused} reused, {len(result.failures)} failed"
    say(f"Cells: {counts}. The results and report.html are in {out}")
    if len(result.failures):
        raise Exit(1)
