"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from bnlab.errors import BnlabError, check_choice

Command = Callable[..., None]
Options = dict[str, Any]

Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Format = Annotated[str, Option(help="text, csv, json or markdown.")]
Engine = Annotated[str, Option(help="batch, elimination, junction-tree or enumeration.")]
Smoothing = Annotated[str | None, Option(help="backoff (the default), laplace, bdeu or none.")]
Jobs = Annotated[int, Option(help="Processes to use; -1 for every core.")]
Picture = Annotated[str | None, Option(help="Draw it as .png, .svg or .pdf.")]
Bootstrap = Annotated[int | None, Option(help="Measure edge confidence on so many resamples.")]
Learner = Annotated[
    str | None,
    Option(
        help="nb, tan, kdb, chow-liu, hc, order, ges, pc or auto. "
        "Default: auto with a target, else hc."
    ),
]


def split_pair(text: str, sign: str, example: str) -> tuple[str, str]:
    left, found, right = text.partition(sign)
    if not (found and left.strip() and right.strip()):
        raise BnlabError(f"Can't read {text!r}. Write it like {example}.")
    return left.strip(), right.strip()


def split_list(texts: list[str] | None, whole: Any = ()) -> list[str]:
    """Values may be repeated options or comma-separated, unless the text is one of `whole`."""
    parts = ([text] if text in whole else text.split(",") for text in texts or [])
    return [name.strip() for part in parts for name in part]


def parse_value(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def _given(**options: Any) -> Options:
    return {name: value for name, value in options.items() if value not in (None, [], {})}


def reading(
    missing_value: Annotated[
        list[str] | None, Option(help="Text that marks a gap, in place of ? and NA. Repeatable.")
    ] = None,
    header: Annotated[bool | None, Option(help="Whether the first row names the columns.")] = None,
    separator: Annotated[str | None, Option(help="Between fields. Default: detected.")] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark. Default: detected.")] = None,
    encoding: Annotated[str | None, Option(help="Of a text table. Default: UTF-8.")] = None,
    sheet: Annotated[str | None, Option(help="Of an Excel file. Default: the largest.")] = None,
    keep_case: Annotated[bool, Option("--keep-case", help="Keep Aa and aa apart.")] = False,
) -> Options:
    return _given(
        missing_values=missing_value,
        header=header,
        separator="\t" if separator in ("tab", r"\t") else separator,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        keep_case=keep_case or None,
    )


def learning(
    missing: Annotated[str, Option(help="Gaps: ignore (sum them out) or state.")] = "ignore",
    discretise: Annotated[
        list[str] | None,
        Option(help="COLUMN=RULE: bins (4), cuts (1.5,3), mdl, quantile, states or ignore."),
    ] = None,
    score: Annotated[str | None, Option(help="loglik, bic, aic, bdeu, k2 or mixture.")] = None,
    restarts: Annotated[int | None, Option(help="Of hc.")] = None,
    max_parents: Annotated[int | None, Option(help="Of hc and order.")] = None,
    k: Annotated[int | None, Option(help="Of kdb.")] = None,
    start: Annotated[str | None, Option(help="Start graph: a network or model string.")] = None,
    require: Annotated[list[str] | None, Option(help="An edge, as 'A->B'. Repeatable.")] = None,
    forbid: Annotated[list[str] | None, Option(help="An edge, as 'A->B'. Repeatable.")] = None,
    option: Annotated[
        list[str] | None, Option(help="Any learner option: rounds=4, or in compare tan.score=aic.")
    ] = None,
    seed: Seed = 0,
) -> Options:
    rules = {}
    for text in discretise or []:
        column, rule = split_pair(text, "=", "age=4 or age=18,65")
        values = [parse_value(part) for part in rule.split(",") if part]
        one = "," not in rule and not isinstance(values[0], float)
        rules[column] = values[0] if one else values
    others = dict(split_pair(text, "=", "rounds=4") for text in option or [])
    for name in others:
        from bnlab.learners.learning import option_names

        check_choice("learner option", name.rpartition(".")[2], option_names())
    return {name: parse_value(value) for name, value in others.items()} | _given(
        missing=missing,
        discretise=rules,
        score=score,
        restarts=restarts,
        max_parents=max_parents,
        k=k,
        start=start,
        required=[split_pair(text, "->", "'A->B'") for text in require or []],
        forbidden=[split_pair(text, "->", "'A->B'") for text in forbid or []],
        seed=seed,
    )


def with_options(**groups: Callable[..., Options]) -> Callable[[Command], Command]:
    """Give a command each group's options. It gets the group's result under the group's name."""
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def wrapper(**given: Any) -> None:
            for name, group in groups.items():
                given[name] = group(**{key: given.pop(key) for key in members[name]})
            command(**given)

        own = [p for p in inspect.signature(command).parameters.values() if p.name not in groups]
        every = [*own, *(p for parameters in members.values() for p in parameters.values())]
        keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in every]
        wrapper.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in every}
        return wrapper

    return decorate
