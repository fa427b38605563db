"""The folders that `compare --out` and `study` write, each with one self-contained page."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from bnlab.errors import warn
from bnlab.evaluation.bootstrap import Progress
from bnlab.evaluation.difference import diff
from bnlab.evaluation.result import Comparison, versions
from bnlab.evaluation.studies import Study, run_study
from bnlab.evaluation.study_file import read_study
from bnlab.evaluation.trials import BASELINES
from bnlab.loaders.files import FilePath, write_atomically
from bnlab.loaders.models import make_dag
from bnlab.loaders.writing import to_csv
from bnlab.report import text
from bnlab.report.charts import plot_calibration, plot_curves, plot_errors
from bnlab.report.figures import render
from bnlab.report.graphs import plot_diff, plot_network

PAGE_VARIABLES = 120  # larger graphs can't be read on a page


def _picture(figure: Figure, path: Path | None = None) -> dict[str, Any]:
    """A figure for the page. One that is also saved is drawn once, as PNG."""
    content, kind = render(figure, "png" if path else "svg"), "png" if path else "svg+xml"
    if path:
        write_atomically(path, content)
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return {"source": source, "width": round(figure.get_figwidth() * 90)}


def _write_page(folder: Path, template: str, settings: dict[str, Any], **values: Any) -> None:
    record = {"settings": settings, "versions": versions()}
    written = json.dumps(record, indent=2, ensure_ascii=False, default=str) + "\n"
    pages = Environment(
        loader=PackageLoader("bnlab.report"), autoescape=True, undefined=StrictUndefined
    )
    write_atomically(folder / "settings.json", written)
    write_atomically(
        folder / "report.html", pages.get_template(template).render(settings=written, **values)
    )


def _graphs(result: Comparison) -> Iterator[dict[str, Any]]:
    for (target, model), network in result.models.items():
        if model in BASELINES:
            continue
        summary, figure, drawn = {}, None, len(network) <= PAGE_VARIABLES
        if result.truth is not None:
            difference = diff(make_dag(network, network.edges()), result.truth, target)
            summary, figure = difference.summary(), drawn and plot_diff(difference)
        elif drawn:
            figure = plot_network(network, target=target)
        if not drawn:
            summary["Not drawn"] = f"it has over {PAGE_VARIABLES} variables"
        yield {
            "title": f"{model}, for {target}",
            "summary": summary,
            "figure": figure and _picture(figure),
        }


def save_report(result: Comparison, out: FilePath) -> None:
    """Write a comparison's tables, charts, settings and report.html into a folder."""
    folder, matrices = Path(out), result.confusion
    write_atomically(folder / "results.csv", to_csv(result.table))
    write_atomically(folder / "per_class.csv", to_csv(result.per_class))
    write_atomically(folder / "confusion.csv", to_csv(result.confusion_counts))
    targets = [
        {
            "name": target,
            "rows": text.display_rows(table),
            "footnotes": text.footnotes(result, target),
            "confusion": [text.confusion_rows(matrices[target, m], m) for m in table["model"]],
        }
        for target, table in result.table.groupby("target", sort=False)
    ]
    _write_page(
        folder,
        "comparison.html",
        result.settings,
        title="bnlab comparison",
        result=result,
        targets=targets,
        errors=_picture(plot_errors(result), folder / "errors.png"),
        calibration=_picture(plot_calibration(result), folder / "calibration.png"),
        graphs=list(_graphs(result)),
    )


def _study_charts(result: Study, folder: Path) -> dict[str, Any]:
    """Learning curves at the least hiding, and the effect of hiding at the most rows."""
    table, charts = result.table, {}
    least, most = table["hide"].min(), table["rows"].max()
    clearest, hidden = table[table["hide"] == least], f", with {least:.0%} hidden" * bool(least)
    wanted = {
        "error": (f"Error against training rows{hidden}", clearest, "rows", "error"),
        "shd": ("SHD against training rows", clearest, "rows", "shd"),
        "kl": ("KL divergence against training rows", clearest, "rows", "kl"),
        "hidden": (
            f"Error against hidden evidence, at {most:,} rows",
            table[table["rows"] == most],
            "hide",
            "error",
        ),
    }
    for name, (heading, rows, x, y) in wanted.items():
        if rows[y].notna().any() and (x == "rows" or rows[x].nunique() > 1):
            charts[heading] = _picture(plot_curves(rows, x, y), folder / f"curve_{name}.png")
        else:  # one left from an earlier grid would pass for this one's
            (folder / f"curve_{name}.png").unlink(missing_ok=True)
    return charts


def study(
    path: FilePath,
    out: FilePath,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Study:
    """Run the grid in a TOML file, reusing the cells already in `out`, and write its results.

    Cells that fail are listed in the result's `failures`, and tried again next time.
    """
    folder = Path(out)
    result = run_study(read_study(path), folder, jobs, scheduler, progress)
    write_atomically(folder / "results.csv", to_csv(result.table))
    if len(result.failures):
        write_atomically(folder / "failures.csv", to_csv(result.failures))
        warn(f"{len(result.failures)} cell(s) failed: see {folder / 'failures.csv'}.")
    else:
        (folder / "failures.csv").unlink(missing_ok=True)
    _write_page(
        folder,
        "study.html",
        result.settings,
        title="bnlab study",
        study=result,
        failures=text.frame_rows(result.failures, 2),
        charts=_study_charts(result, folder),
        tables={heading: text.frame_rows(frame) for heading, frame in result.mean_errors().items()},
    )
    return result
