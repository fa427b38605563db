"""What `compare` returns."""

import html
import platform
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import pandas as pd
from pgmpy.base import DAG
from pgmpy.models import DiscreteBayesianNetwork

from bnlab import __version__
from bnlab.evaluation.floor import Estimate
from bnlab.evaluation.metrics import Answers
from bnlab.loaders.models import Name

COLUMNS = [
    *("target", "model", "error", "error_low", "error_high", "log_loss", "bic", "parameters"),
    *("shd", "kl", "seconds", "p_value", "worse", "balanced_accuracy", "brier", "impossible"),
    *("kl_se", "bayes_error", "bayes_error_se"),
]
Key = tuple[Name, str]  # target, model


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("pgmpy", "numpy", "pandas", "scipy")}
    return {"bnlab": __version__, "python": platform.python_version(), **libraries}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    table: pd.DataFrame  # one row per target and model
    flags: list[str]
    notes: list[str]
    floors: dict[Name, Estimate]
    models: dict[Key, DiscreteBayesianNetwork]  # as fitted on the first split
    answers: dict[Key, Answers]
    truth: DAG | None
    protocol: str
    settings: dict[str, Any]

    @property
    def confusion(self) -> dict[Key, pd.DataFrame]:
        """Actual class by predicted class, summed over the splits."""
        return {key: answers.confusion() for key, answers in self.answers.items()}

    @property
    def per_class(self) -> pd.DataFrame:
        return self._stack({key: pd.DataFrame(a.per_class()) for key, a in self.answers.items()})

    @property
    def calibration(self) -> pd.DataFrame:
        return self._stack({key: answers.calibration() for key, answers in self.answers.items()})

    @property
    def confusion_counts(self) -> pd.DataFrame:
        return self._stack(
            {k: c.stack().reset_index(name="rows") for k, c in self.confusion.items()}
        )

    @staticmethod
    def _stack(frames: dict[Key, pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(frames, names=["target", "model", None]).droplevel(2).reset_index()

    def _shown(self) -> tuple[pd.DataFrame, list[str]]:
        floors = [f"Bayes error for {target}: {floor}" for target, floor in self.floors.items()]
        table = self.table[[*COLUMNS[:11], "worse"]].dropna(axis=1, how="all").round(4)
        return table, [self.protocol, *floors, *self.notes, *self.flags]

    def __repr__(self) -> str:
        table, lines = self._shown()
        return "\n".join([table.to_string(index=False), *lines])

    def _repr_html_(self) -> str:
        table, lines = self._shown()
        return table.to_html(index=False) + "".join(f"<p>{html.escape(each)}</p>" for each in lines)
