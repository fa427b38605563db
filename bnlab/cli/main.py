"""The `bnlab` command."""

import sys
import warnings
from typing import Annotated, Any

import typer

import bnlab
from bnlab.cli import experiments, models, structures
from bnlab.cli.terminal import say

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: list[Any] = [
    experiments.compare,
    models.learn,
    models.predict,
    models.query,
    models.sample,
    structures.networks,
    structures.show,
    structures.diff,
    experiments.study,
]
for command in COMMANDS:
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"bnlab {bnlab.__version__}")
        raise typer.Exit


@app.callback()
def _bnlab(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print it.")
    ] = False,
) -> None:
    """Experiments with Bayesian-network classifiers."""


def main(arguments: list[str] | None = None) -> None:
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(encoding="utf-8")  # redirected output is a file that bnlab reads back
    said = set()

    def show(message: Any, *_: Any, **__: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            say(f"Note: {message}")

    with warnings.catch_warnings():
        warnings.showwarning = show
        warnings.simplefilter("always", bnlab.BnlabWarning)
        try:
            app(arguments, prog_name="bnlab")
        except bnlab.BnlabError as error:
            say(f"Error: {error}")
            sys.exit(2)
        except MemoryError:
            say("Error: Out of memory. Use fewer rows or columns.")
            sys.exit(2)
