"""A study's cells, the work that fills them, and the folder that keeps them.

A cell is one row of the results. It is stored under a hash of all that it depends on, so nothing
stale is ever found, and nothing is done twice when the grid grows.
"""

import base64
import hashlib
import json
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.sampling import sample
from bnlab.errors import BnlabError, BnlabWarning
from bnlab.evaluation.comparing import compare
from bnlab.evaluation.result import versions
from bnlab.evaluation.study_file import Source
from bnlab.loaders.files import write_atomically

FORMAT = 1
Record = dict[str, Any]


class Cell(NamedTuple):
    """What one `compare` call gives for one target: a learner's row, or the baselines' rows."""

    target: str
    hide: float


@dataclass(frozen=True)
class Task:
    """One learner on one training sample. `label` is None for the baselines."""

    source: Source
    rows: int
    seed: int
    label: str | None
    learner: tuple[str, dict[str, Any]] | None
    shared: dict[str, Any]
    cells: list[Cell]

    def key(self, cell: Cell) -> str:
        source = self.source.fingerprint, self.source.test_rows
        parts = [source, self.rows, self.seed, self.label, self.learner, self.shared, cell]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]

    def _arguments(self) -> dict[str, Any]:
        """A seed's test rows are the same for every training size."""
        content, size = self.source.content, self.source.test_rows
        arguments: dict[str, Any] = {"learners": [], "seed": self.seed, **self.shared}
        if self.learner:
            arguments |= {"learners": {self.label: self.learner[0]}, "baselines": False}
            arguments["options"] = {self.label: self.learner[1]}
        if isinstance(content, pd.DataFrame):
            order = np.random.default_rng(self.seed).permutation(len(content))
            rows = content.take(order[: size + self.rows])
            return {"data": rows[size:], "test": rows[:size], **arguments}
        data = sample(content, self.rows, 2 * self.seed)
        test = sample(content, size, 2 * self.seed + 1)
        return {"data": data, "test": test, "network": content, **arguments}

    def run(self) -> dict[str, Record]:
        """A record for each cell, by key. A failure is a record too."""
        records: dict[str, Record] = {}
        arguments: dict[str, Any] = {**self._arguments(), "fitted": {}}
        for cell in self.cells:
            try:
                with warnings.catch_warnings(record=True) as caught:
                    warnings.simplefilter("always", BnlabWarning)
                    result = compare(target=cell.target, hide=cell.hide, **arguments)
            except Exception as error:  # whatever it is, the other cells go on
                records[self.key(cell)] = failure(error)
                continue
            rows = result.table.astype(object).where(result.table.notna(), None).to_dict("records")
            for row, answers in zip(rows, result.answers.values(), strict=True):
                row["mistakes"] = base64.b64encode(
                    np.packbits(answers.mistakes[0]).tobytes()
                ).decode()
                row["test_rows"] = len(answers.actual)
            notes = [str(each.message) for each in caught]
            records[self.key(cell)] = {"rows": rows, "notes": notes, "versions": versions()}
        return records


def failure(error: BaseException) -> Record:
    kind = "" if isinstance(error, BnlabError) else f"{type(error).__name__}: "
    return {"failure": f"{kind}{error}"}


def mistakes_of(row: Record) -> np.ndarray:
    packed = np.frombuffer(base64.b64decode(row["mistakes"]), np.uint8)
    return np.unpackbits(packed, count=row["test_rows"]).astype(bool)


class Store:
    def __init__(self, folder: Path) -> None:
        self.cells, marker = folder / "cells", folder / "format.json"
        if not marker.exists():
            write_atomically(marker, json.dumps({"bnlab_study": FORMAT}) + "\n")
        elif (found := _read(marker).get("bnlab_study")) != FORMAT:
            raise BnlabError(
                f"{folder} has study format {found}, and this bnlab reads format {FORMAT}. "
                "Upgrade bnlab, or use another folder."
            )

    def finished(self, key: str) -> Record | None:
        record = _read(self.cells / f"{key}.json")
        return record if "rows" in record else None

    def put(self, key: str, record: Record) -> None:
        write_atomically(self.cells / f"{key}.json", json.dumps(record) + "\n")


def _read(path: Path) -> Record:
    """A damaged file counts as absent."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}
