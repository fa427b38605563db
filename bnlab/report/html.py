"""Self-contained pages, and the folder that `compare --out` writes."""

import base64
import os
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from bnlab.core.names import Name
from bnlab.core.structure import hidden_in
from bnlab.evaluation.difference import diff
from bnlab.evaluation.protocol import BASELINES
from bnlab.evaluation.result import Comparison
from bnlab.loaders.files import FilePath
from bnlab.loaders.tables.writing import to_csv
from bnlab.report import text
from bnlab.report.charts import plot_calibration, plot_errors, plot_roc
from bnlab.report.figures import render
from bnlab.report.folder import Folder, settings_text
from bnlab.report.graphs import plot_diff, plot_network

PAGE_VARIABLES = 120  # larger graphs can't be read on a page
RANKED_VARIABLES = 15
CHARTS = {"errors.png": plot_errors, "calibration.png": plot_calibration, "roc.png": plot_roc}
TABLES = {
    "results.csv": "table",
    "per_class.csv": "per_class",
    "confusion.csv": "confusion_counts",
    "predictions.csv": "predictions",
}


class Picture(NamedTuple):
    content: bytes
    kind: str
    width: int

    @classmethod
    def of(cls, figure: Figure, format: str) -> "Picture":
        kind = "svg+xml" if format == "svg" else format
        return cls(render(figure, format), kind, round(figure.get_figwidth() * 90))

    @property
    def source(self) -> str:
        return f"data:image/{self.kind};base64,{base64.b64encode(self.content).decode()}"


class Drawn(NamedTuple):
    model: str
    summary: dict[str, str]
    picture: Picture | None


def page(template: str, settings: Mapping[str, object], **values: object) -> bytes:
    loader = PackageLoader("bnlab.report")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return pages.get_template(template).render(settings=settings_text(settings), **values).encode()


def _drawn(result: Comparison, target: Name | None, model: str) -> Drawn:
    graph = result.graphs[target, model]
    difference = None
    if result.truth is not None and not hidden_in(graph):
        difference = diff(graph, result.truth, target)
    summary = {} if difference is None else dict(difference.summary)
    if len(graph) > PAGE_VARIABLES:
        return Drawn(model, summary | {"Not drawn": f"over {PAGE_VARIABLES} variables"}, None)
    figure = plot_network(graph, target=target) if difference is None else plot_diff(difference)
    return Drawn(model, summary, Picture.of(figure, "svg"))


def _best_first(table: pd.DataFrame) -> list[str]:
    learned = table[~table["model"].isin(BASELINES)]
    return learned.sort_values(["excess_error", "error", "shd"], kind="stable")["model"].tolist()


def _section(result: Comparison, target: Name | None, table: pd.DataFrame) -> dict[str, object]:
    information = result.information[result.information["target"] == target]
    ranked = information.head(RANKED_VARIABLES)
    answers = {model: each for (own, model), each in result.answers.items() if own == target}
    return {
        "target": target,
        "rows": text.main_rows(table, skeleton=True),
        "footnotes": text.footnotes(result, target, table),
        "rare": text.rare_part(result, target, table),
        "graphs": [_drawn(result, target, model) for model in _best_first(table)],
        "ranked": list(zip(ranked["variable"], ranked["information"], strict=True)),
        "confusion": [text.confusion_rows(each.confusion(), m) for m, each in answers.items()],
    }


def report_folder(out: FilePath) -> Folder:
    return Folder(out, [*TABLES, *CHARTS, "report.html"], study=False)


def save_report(result: Comparison, out: FilePath) -> None:
    """Write a comparison's tables, charts, settings and report.html into a folder.

    Args:
        result: What `compare` returned.
        out: The folder. A file in it that bnlab did not write is never replaced: that is an error.

    Returns:
        Nothing.

    Example:
        >>> result = bnlab.compare(network="asia", target="smoke", learners=["nb"], rows=500)
        >>> bnlab.save_report(result, "report")
        >>> len(pd.read_csv("report/predictions.csv"))
        400
    """
    folder = report_folder(out)
    tables = TABLES if result.answers else {"results.csv": "table"}
    contents = {name: to_csv(getattr(result, part)).encode() for name, part in tables.items()}
    plots = CHARTS if result.answers else {}
    charts = {name: Picture.of(plot(result), "png") for name, plot in plots.items()}
    contents |= {name: picture.content for name, picture in charts.items()}
    settings = result.settings
    subject = os.path.basename(str(settings["data"] or settings["network"]))
    if not settings["data"]:
        subject = f"rows sampled from {subject}"
    targets = ", ".join(str(target) for target, _ in result.by_target()) if result.answers else ""
    contents["report.html"] = page(
        "comparison.html",
        settings,
        title=f"Predicting {targets} in {subject}" if targets else f"The structure of {subject}",
        result=result,
        sections=[_section(result, target, table) for target, table in result.by_target()],
        charts=charts,
        columns=text.frame_rows(text.described(result.columns)),
    )
    folder.write(contents, settings)
