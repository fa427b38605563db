"""The commands that list, show and compare structures."""

import json
from typing import Annotated

from typer import Argument, Option

import bnlab
from bnlab.cli import options
from bnlab.cli.models import learn_from_file
from bnlab.cli.options import Options, with_options
from bnlab.errors import BnlabError, check_choice
from bnlab.loaders.catalog import catalog

STRUCTURE = "A bundled network's name, a network file or a model string"
Target = Annotated[str | None, Option(help="A variable whose Markov blanket matters.")]


def networks() -> None:
    """List the bundled networks."""
    from bnlab.report.columns import aligned

    keys = ["nodes", "edges", "parameters", "target", "description"]
    rows = [[name, *(str(facts[key]) for key in keys)] for name, facts in catalog().items()]
    print("\n".join(aligned([["name", "nodes", "edges", "params", *keys[3:]], *rows])))


@with_options(learning=options.learning, reading=options.reading)
def show(
    source: Annotated[str, Argument(help=f"{STRUCTURE}; or a table to learn from.")],
    learning: Options,
    reading: Options,
    target: Target = None,
    out: options.Picture = None,
    confidence: Annotated[str | None, Option(help="Edge confidence that learn saved.")] = None,
    learner: options.Learner = None,
    bootstrap: options.Bootstrap = None,
    jobs: options.Jobs = -1,
) -> None:
    """Print a structure, or draw it."""
    from bnlab.loaders.networks import is_network
    from bnlab.loaders.structures import as_graph
    from bnlab.report.text import format_frame, format_structure

    edges = None
    if not (source.lstrip().startswith("[") or is_network(source)):
        graph, edges = learn_from_file(
            source, learner or "hc", target, None, bootstrap, jobs, learning, reading
        )
    elif bootstrap is not None or learner:
        raise BnlabError("--bootstrap and --learner need a table, not a network.")
    else:
        graph = as_graph(source)
    if confidence:
        edges = bnlab.read_data(confidence, header=True, missing_values=(), keep_case=True)
    if out:
        bnlab.plot_network(graph, out, target=target, confidence=edges)
    else:
        print(format_structure(graph, target), end="")
        if edges is not None:
            print("\n" + format_frame(edges), end="")


def diff(
    learned: Annotated[str, Argument(help=f"{STRUCTURE}.")],
    true: Annotated[str, Argument(help="The same, for the true one.")],
    target: Target = None,
    out: options.Picture = None,
    format: Annotated[str, Option(help="text or json.")] = "text",
    seed: options.Seed = 0,
) -> None:
    """Show how a learned network differs from the true one."""
    from bnlab.report.columns import printable

    check_choice("format", format, ("text", "json"))
    difference = bnlab.diff(learned, true, target, seed)
    if out:
        bnlab.plot_diff(difference, out)
    if format == "json":
        print(json.dumps(difference.to_dict(), indent=2))
    else:
        print("\n".join(map(printable, repr(difference).split("\n"))))
