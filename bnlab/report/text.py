"""Results as text for 80 columns, or as CSV, JSON, Markdown or LaTeX."""

import json
import math
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, get_args

import pandas as pd

from bnlab.core.errors import check_choice, printable
from bnlab.core.names import Name
from bnlab.evaluation.protocol import MAJORITY
from bnlab.evaluation.result import Comparison
from bnlab.loaders.tables.writing import to_csv
from bnlab.report import grids
from bnlab.report.grids import WIDTH, Rows

Format = Literal["text", "csv", "json", "markdown", "latex"]
FORMATS = get_args(Format)
SHOWN_CLASSES = 4  # larger confusion matrices are printed only when asked for


class Style(NamedTuple):
    """How one format writes a table, a line of prose and an item of a list."""

    table: Callable[[Rows], list[str]]
    line: Callable[[str], str]
    bullet: str = ""

    def item(self, text: str) -> str:
        return self.bullet + self.line(text)


STYLES = {
    "text": Style(grids.aligned, grids.wrapped),
    "markdown": Style(grids.markdown, grids.markdown_text, "- "),
    "latex": Style(grids.latex, lambda text: "% " + printable(text)),
}


def _count(value: float) -> str:
    return f"{value:.0f}" if value == round(value) or value > 1000 else f"{value:.1f}"


def _estimate(value: float, standard_error: float, digits: int) -> str:
    return f"{'~' if standard_error > 0 else ''}{value:.{digits}f}"


def _interval(row: pd.Series) -> str:
    return "-".join(f"{row[end]:.3f}".removeprefix("0") for end in ("error_low", "error_high"))


# By the table's column: its heading, and how a row shows it.
CELLS: dict[str, tuple[str, Callable[[pd.Series], str]]] = {
    "model": ("model", lambda row: row["model"]),
    "error": ("error ", lambda row: f"{row['error']:.4f}{'*' if row['worse'] else ' '}"),
    "error_low": ("95% CI", _interval),
    "excess_error": ("excess", lambda r: _estimate(r["excess_error"], r["excess_error_se"], 4)),
    "log_loss": ("log-loss", lambda row: f"{row['log_loss']:.4f}"),
    "bic": ("BIC", lambda row: f"{row['bic']:.{1 if row['bic'] > -1e5 else 0}f}"),
    "parameters": ("params", lambda row: _count(row["parameters"])),
    "shd": ("SHD", lambda row: _count(row["shd"])),
    "precision": ("precision", lambda row: f"{row['precision']:.3f}"),
    "recall": ("recall", lambda row: f"{row['recall']:.3f}"),
    "f1": ("F1", lambda row: f"{row['f1']:.3f}"),
    "kl": ("KL", lambda row: _estimate(row["kl"], row["kl_se"], 3)),
    "seconds": ("sec", lambda row: f"{row['seconds']:.2f}"),
    "auc": ("AUC", lambda row: f"{row['auc']:.3f}"),
    "sensitivity": ("sensitivity", lambda row: f"{row['sensitivity']:.3f}"),
    "specificity": ("specificity", lambda row: f"{row['specificity']:.3f}"),
}
SKELETON = ["precision", "recall", "f1"]
RARE = ["auc", "sensitivity", "specificity"]


def display_rows(table: pd.DataFrame, columns: Iterable[str]) -> list[list[str]]:
    """The header, then one row per model, rounded for reading."""
    shown = [name for name in columns if table[name].notna().any()]
    body = [
        ["" if pd.isna(row[name]) else CELLS[name][1](row) for name in shown]
        for _, row in table.iterrows()
    ]
    return [[CELLS[name][0] for name in shown], *body]


def main_rows(table: pd.DataFrame, skeleton: bool) -> list[list[str]]:
    left_out = RARE if skeleton else RARE + SKELETON
    return display_rows(table, [name for name in CELLS if name not in left_out])


def rare_part(result: Comparison, target: Name, table: pd.DataFrame) -> tuple[str, Rows] | None:
    """With unbalanced classes, error says little."""
    answers = result.answers.get((target, table["model"].iloc[0]))
    if answers is None or not answers.unbalanced:
        return None
    share = (answers.actual == answers.rare).mean()
    heading = (
        f"The rarest class is {str(answers.classes[answers.rare])!r}, {share:.1%} of the rows:"
    )
    return heading, display_rows(table, ["model", *RARE])


def footnotes(result: Comparison, target: Name, table: pd.DataFrame) -> list[str]:
    lines = []
    if table["worse"].eq(True).any():
        lines.append("* significantly worse than the best (p < 0.05)")
    if table[["kl_se", "excess_error_se"]].gt(0).any(axis=None):
        lines.append("~ estimated")
    if table["excess_error"].notna().any():
        lines.append("excess: how much more often it errs than the true network, in the long run")
    if target in result.floors:
        lines.append(f"Bayes error, the true network's in the long run: {result.floors[target]}")
    return lines


def confusion_rows(matrix: pd.DataFrame, corner: str) -> list[list[str]]:
    body = ([str(label), *map(str, row)] for label, *row in matrix.itertuples())
    return [[corner, *map(str, matrix.columns)], *body]


def frame_rows(frame: pd.DataFrame, digits: int = 4) -> list[list[str]]:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return "" if math.isnan(value) else f"{value:.{digits}f}"
        return "" if value is None else str(value)

    return [[*map(str, frame.columns)], *([*map(cell, row)] for row in frame.itertuples(False))]


def described(columns: pd.DataFrame) -> pd.DataFrame:
    """What `describe` returns, with the states as text."""

    def summary(states: list[Name]) -> str:
        more = f", ... ({len(states)})" if len(states) > 4 else ""
        return ", ".join(map(str, states[: 2 if more else 4])) + more

    return columns.assign(states=columns["states"].map(summary)).reset_index()


def format_columns(columns: pd.DataFrame, format: Format) -> str:
    """In text, one line per column, however long."""
    if format == "json":
        return format_frame(columns.reset_index(), format)
    if format != "text":
        return format_frame(described(columns), format)
    return "\n".join(grids.aligned(frame_rows(described(columns)), width=1000)) + "\n"


def _side_by_side(blocks: Iterable[list[str]]) -> list[str]:
    bands: list[list[str]] = []
    for block in blocks:
        width = max(map(len, bands[-1])) + 4 if bands else WIDTH
        if width + max(map(len, block)) <= WIDTH and len(block) == len(bands[-1]):
            pairs = zip(bands[-1], block, strict=True)
            bands[-1] = [left.ljust(width) + right for left, right in pairs]
        else:
            bands.append(block)
    return [line for band in bands for line in [*band, ""]][:-1]


def format_frame(frame: pd.DataFrame, format: Format = "text", digits: int = 4) -> str:
    check_choice("format", format, FORMATS)
    if format == "csv":
        return to_csv(frame)
    if format == "json":  # JSON has no NaN or infinity
        known = frame.astype(object).where(frame.notna(), None)
        finite = known.replace([math.inf, -math.inf], None)
        return json.dumps(finite.to_dict("records"), indent=2, default=str) + "\n"
    return "\n".join(STYLES[format].table(frame_rows(frame, digits))) + "\n"


def paragraphs(parts: Iterable[list[str]]) -> str:
    return "\n\n".join("\n".join(part) for part in parts if part) + "\n"


def _confusion_parts(
    result: Comparison, target: Name, format: Format, wanted: bool | None
) -> list[list[str]]:
    style = STYLES[format]
    own = {m: each for (t, m), each in result.answers.items() if t == target and m != MAJORITY}
    if not own or wanted is False:
        return []
    if wanted is None and any(len(each.classes) > SHOWN_CLASSES for each in own.values()):
        return [[style.line("Add --confusion for the confusion matrices.")]]
    blocks = [style.table(confusion_rows(each.confusion(), model)) for model, each in own.items()]
    heading = [style.line("Confusion matrices (rows: actual, columns: predicted)")]
    return [heading, _side_by_side(blocks)] if format == "text" else [heading, *blocks]


def format_result(
    result: Comparison, format: Format = "text", confusion: bool | None = None
) -> str:
    """Write a comparison as the command line prints it.

    Args:
        result: What `compare` returned.
        format: "text", "markdown" or "latex", which include the notes and flags; or "csv" or
            "json", which are `result.table` alone.
        confusion: Whether to add the confusion matrices. By default, if they are small.

    Returns:
        The text.

    Example:
        >>> result = bnlab.compare(network="asia", target="smoke", learners=["nb"], rows=500)
        >>> print(bnlab.format_result(result).splitlines()[0])
        Target smoke: 400 training and 100 test rows; seed 0
    """
    if format not in STYLES:
        return format_frame(result.table, format)
    style = STYLES[format]
    parts = []
    for target, table in result.by_target():
        subject = "Structure" if target is None else f"Target {target}"
        parts.append([style.line(f"{subject}: {result.protocol}")])
        parts.append(style.table(main_rows(table, skeleton=target is None)))
        parts.append([style.item(line) for line in footnotes(result, target, table)])
        if rare := rare_part(result, target, table):
            parts += [[style.line(rare[0])], style.table(rare[1])]
        parts += _confusion_parts(result, target, format, confusion)
    parts.append([style.item(f"Note: {note}") for note in result.notes])
    parts.append([style.item(f"Check {flag}") for flag in result.flags])
    return paragraphs(parts)
