"""The commands that learn and apply one model."""

import re
from typing import Annotated, Any

from typer import Argument, Option

import bnlab
from bnlab.cli import options
from bnlab.cli.options import Options, split_pair, with_options
from bnlab.cli.terminal import check_not_input, progress_bar, say
from bnlab.errors import BnlabError, check_choice

Network = Annotated[str, Argument(help="A bundled network's name, or a network file.")]
CsvOut = Annotated[str | None, Option(help="A .csv or .tsv file. Default: standard output.")]


def _write_table(frame: Any, out: str | None) -> None:
    from bnlab.loaders.files import extension, write_atomically
    from bnlab.loaders.writing import to_csv

    if out is None:
        print(to_csv(frame), end="")
    else:
        check_choice("extension for a table:", extension(out), (".csv", ".tsv", ".txt"))
        write_atomically(out, to_csv(frame, "\t" if extension(out) == ".tsv" else ","))


def learn_from_file(
    path: str,
    learner: str | None,
    target: str | None,
    smoothing: str | None,
    bootstrap: int | None,
    jobs: int,
    learning: Options,
    reading: Options,
) -> tuple[Any, Any]:
    """The network, and its edge confidence if asked for."""
    from bnlab.learners.learning import learn_network

    data, learner = bnlab.read_data(path, **reading), learner or ("auto" if target else "hc")
    confidence = None
    with progress_bar("Learning") as progress:
        network = learn_network(data, learner, target, smoothing=smoothing, **learning)
        if bootstrap is not None:
            confidence = bnlab.bootstrap(
                data, learner, bootstrap, target=target, jobs=jobs, progress=progress, **learning
            )
    if picked := network.graph.get("picked"):
        say(f"auto picked: {picked}.")
    return network, confidence


@with_options(learning=options.learning, reading=options.reading)
def learn(
    data: Annotated[str, Argument(help="A table: CSV, TSV, ARFF, Excel or Parquet.")],
    learning: Options,
    reading: Options,
    target: Annotated[str | None, Option(help="The column to predict.")] = None,
    learner: options.Learner = None,
    out: Annotated[str | None, Option(help="Save the model as .bif, .xmlbif or .net.")] = None,
    smoothing: options.Smoothing = None,
    bootstrap: options.Bootstrap = None,
    confidence: Annotated[str | None, Option(help="Save the edge confidence as CSV.")] = None,
    jobs: options.Jobs = -1,
) -> None:
    """Learn a network from a table."""
    from bnlab.loaders.networks import check_network_path
    from bnlab.report.text import format_frame, format_structure

    check_not_input(out, data)
    check_not_input(confidence, data)
    if out:
        check_network_path(out)
    if confidence and bootstrap is None:
        raise BnlabError("--confidence needs --bootstrap N.")
    network, edges = learn_from_file(
        data, learner, target, smoothing, bootstrap, jobs, learning, reading
    )
    if out:
        bnlab.save_network(network, out)
        say(f"Saved the model as {out}")
    if confidence:
        _write_table(edges, confidence)
    print(format_structure(network, target), end="")
    if edges is not None:
        print("\n" + format_frame(edges), end="")


@with_options(reading=options.reading)
def predict(
    model: Network,
    data: Annotated[str, Argument(help="The rows to classify.")],
    target: Annotated[str, Option(help="The variable to predict.")],
    reading: Options,
    out: CsvOut = None,
    engine: options.Engine = "batch",
) -> None:
    """Add the predicted label and each state's probability to a table's rows."""
    from bnlab.loaders.tables import read_with_cells

    check_not_input(out, data, model)
    network = bnlab.load_network(model)
    rows, cells = read_with_cells(data, network, **reading)
    answers = bnlab.predict(network, target, rows, engine)
    while not set(answers).isdisjoint(cells):
        answers = answers.add_suffix("_new")
    _write_table(cells.join(answers), out)


def query(
    network: Network,
    target: Annotated[str, Argument(help="The variable to ask about.")],
    given: Annotated[
        list[str] | None, Option(help="Evidence, as VARIABLE=STATE. Repeatable.")
    ] = None,
    engine: options.Engine = "batch",
    format: options.Format = "text",
) -> None:
    """Print one posterior."""
    from bnlab.report.text import format_frame

    model = bnlab.load_network(network)
    evidence: dict[str, str] = {}
    starts = "|".join(re.escape(name) for name in model)
    for text in given or []:
        for part in re.split(rf",\s*(?=(?:{starts})\s*=)", text):
            name, state = split_pair(part, "=", "bronc=yes")
            if evidence.setdefault(name, state) != state:
                raise BnlabError(f"{name!r} is given as both {evidence[name]!r} and {state!r}.")
    answer = bnlab.query(model, target, evidence, engine)
    frame = answer.rename("probability").rename_axis("state").reset_index()
    print(format_frame(frame, format, digits=6), end="")


def sample(
    network: Network,
    rows: Annotated[int, Option(help="How many.")] = 1000,
    seed: options.Seed = 0,
    out: CsvOut = None,
) -> None:
    """Draw rows from a network, as CSV."""
    _write_table(bnlab.sample(network, rows, seed), out)
