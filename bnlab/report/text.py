"""Results as text: a table for 80 columns, or CSV, JSON or Markdown."""

import json
import math
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import networkx as nx
import pandas as pd

from bnlab.errors import check_choice
from bnlab.evaluation.result import Comparison
from bnlab.loaders.models import Name
from bnlab.loaders.spelling import resolve
from bnlab.loaders.structures import model_string
from bnlab.loaders.writing import to_csv
from bnlab.report.columns import WIDTH, aligned, printable

FORMATS = ("text", "csv", "json", "markdown")
SHOWN_CLASSES = 4  # larger confusion matrices are printed only when asked for
WORSE = "* significantly worse than the best (p < 0.05)"


def _count(value: float) -> str:
    return f"{value:.0f}" if value == round(value) or value > 1000 else f"{value:.1f}"


CELLS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "model": ("model", lambda row: row.model),
    "error": ("error ", lambda row: f"{row.error:.4f}{'*' if row.worse else ' '}"),
    "error_low": ("95% interval", lambda row: f"{row.error_low:.3f}-{row.error_high:.3f}"),
    "log_loss": ("log-loss", lambda row: f"{row.log_loss:.4f}"),
    "bic": ("BIC", lambda row: f"{row.bic:.{1 if row.bic > -1e6 else 0}f}"),
    "parameters": ("params", lambda row: _count(row.parameters)),
    "shd": ("SHD", lambda row: _count(row.shd)),
    "kl": ("KL", lambda row: f"{'~' * bool(row.kl_se)}{row.kl:.3f}"),
    "seconds": ("sec", lambda row: f"{row.seconds:.2f}"),
}


def display_rows(table: pd.DataFrame) -> list[list[str]]:
    """The header, then one row per model, rounded for reading."""
    shown = [cell for name, cell in CELLS.items() if table[name].notna().any()]
    body = [[write(row) for _, write in shown] for row in table.itertuples()]
    return [[header for header, _ in shown], *body]


def frame_rows(frame: pd.DataFrame, digits: int = 4) -> list[list[str]]:
    def cell(value: Any) -> str:
        if isinstance(value, float):
            return "" if math.isnan(value) else f"{value:.{digits}f}"
        return str(value)

    return [[*map(str, frame.columns)], *([*map(cell, row)] for row in frame.itertuples(False))]


def footnotes(result: Comparison, target: Name) -> list[str]:
    table = result.table[result.table["target"] == target]
    lines = [WORSE] * bool(table["worse"].any()) + ["~ estimated"] * bool(
        (table["kl_se"] > 0).any()
    )
    if target in result.floors:
        lines.append(f"Bayes error, the floor for any classifier: {result.floors[target]}")
    return lines


def confusion_rows(matrix: pd.DataFrame, corner: str) -> list[list[str]]:
    body = ([str(label), *map(str, row)] for label, *row in matrix.itertuples())
    return [[corner, *map(str, matrix.columns)], *body]


def wrapped(text: str, indent: str = "  ") -> str:
    return textwrap.fill(printable(text), WIDTH, subsequent_indent=indent)


def _side_by_side(blocks: Iterable[list[str]]) -> list[str]:
    bands: list[list[str]] = []
    for block in blocks:
        width = max(map(len, bands[-1])) + 4 if bands else WIDTH
        if width + max(map(len, block)) <= WIDTH and len(block) == len(bands[-1]):
            bands[-1] = [
                left.ljust(width) + right for left, right in zip(bands[-1], block, strict=True)
            ]
        else:
            bands.append(block)
    return [line for band in bands for line in [*band, ""]][:-1]


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~#!])", r"\\\1", printable(text))


def _markdown(rows: Sequence[Sequence[str]]) -> list[str]:
    lines = ["| " + " | ".join(_markdown_text(c.strip()) for c in row) + " |" for row in rows]
    return [lines[0], "|---|" + "--:|" * (len(rows[0]) - 1), *lines[1:]]


def format_frame(frame: pd.DataFrame, format: str = "text", digits: int = 4) -> str:
    check_choice("format", format, FORMATS)
    if format == "csv":
        return to_csv(frame)
    if format == "json":  # JSON has no NaN or infinity
        finite = frame.astype(object).where(frame.notna() & ~frame.isin([math.inf]), None)
        return json.dumps(finite.to_dict("records"), indent=2, default=str) + "\n"
    return "\n".join((aligned if format == "text" else _markdown)(frame_rows(frame, digits))) + "\n"


def format_result(result: Comparison, format: str = "text", confusion: bool | None = None) -> str:
    """Text and Markdown include the flags. CSV and JSON are `result.table` alone."""
    if format not in ("text", "markdown"):
        return format_frame(result.table, format)
    plain = format == "text"
    draw, write = (aligned, wrapped) if plain else (_markdown, _markdown_text)
    parts, matrices = [], result.confusion
    for target, table in result.table.groupby("target", sort=False):
        parts += [[write(f"Target {target}: {result.protocol}")], draw(display_rows(table))]
        parts.append(["- " * (not plain) + write(line) for line in footnotes(result, target)])
        own = {model: matrices[target, model] for model in table["model"] if model != "majority"}
        small = all(len(matrix) <= SHOWN_CLASSES for matrix in own.values())
        if own and (small if confusion is None else confusion):
            blocks = [draw(confusion_rows(matrix, model)) for model, matrix in own.items()]
            parts.append(["Confusion matrices (rows: actual, columns: predicted)"])
            parts += [_side_by_side(blocks)] if plain else blocks
        elif own and confusion is None:
            parts.append(["Add --confusion for the confusion matrices."])
    remarks = [*(f"Note: {n}" for n in result.notes), *(f"Check {flag}" for flag in result.flags)]
    parts.append(["- " * (not plain) + write(remark) for remark in remarks])
    return "\n\n".join("\n".join(part) for part in parts if part) + "\n"


def format_structure(graph: Any, target: Name | None = None) -> str:
    lines = [f"{len(graph)} variables, {graph.number_of_edges()} edges", ""]
    for name in nx.lexicographical_topological_sort(graph, key=str):
        parents = ", ".join(sorted(map(str, graph.predecessors(name))))
        lines.append(wrapped(f"{name} <- {parents}" if parents else str(name), "    "))
    if target is not None:
        target = resolve("target", target, graph)
        blanket = ", ".join(sorted(map(str, graph.get_markov_blanket(target))))
        lines += ["", wrapped(f"Markov blanket of {target}: {blanket or 'empty'}")]
    return "\n".join([*lines, "", printable(model_string(graph))]) + "\n"
