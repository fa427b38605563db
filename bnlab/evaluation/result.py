"""What `compare` returns."""

import html
import platform
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

import pandas as pd
from pgmpy.base import DAG, PDAG
from pgmpy.models import DiscreteBayesianNetwork

from bnlab import __version__
from bnlab.core.names import Name
from bnlab.evaluation.estimate import Estimate
from bnlab.evaluation.metrics import Predictions

COLUMNS = [
    *("target", "model", "error", "error_low", "error_high", "log_loss", "bic", "parameters"),
    *("shd", "kl", "seconds", "p_value", "worse", "balanced_accuracy", "brier", "impossible"),
    *("kl_se", "bayes_error", "bayes_error_se", "excess_error", "excess_error_se"),
    *("auc", "sensitivity", "specificity", "precision", "recall", "f1"),
]
SHOWN = [*COLUMNS[:5], "worse", "excess_error", "auc", *COLUMNS[5:11]]
Key = tuple[Name, str]  # target, model


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("pgmpy", "numpy", "pandas", "scipy")}
    return {"bnlab": __version__, "python": platform.python_version(), **libraries}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` returns. It displays as a table in a notebook.

    Attributes:
        table: One row per target and model. Errors: `error` with its 95% interval `error_low` and
            `error_high`, `p_value` and `worse` against the best model, `log_loss`, `brier`,
            `balanced_accuracy`, `auc`, the rarest class's `sensitivity` and `specificity`, and
            `impossible` rows. Size: `bic`, `parameters`, `seconds`. Against the truth: `shd`, the
            skeleton's `precision`, `recall` and `f1`, and `kl`, `excess_error` and `bayes_error`,
            each with a standard error in `..._se` that is 0 if it is exact.
        flags: Results that usually mean a bug or a leak.
        notes: How the data were read, what `auto` picked, and which learners failed.
        floors: The Bayes error of each target, as an `Estimate`.
        models: By (target, model), the pgmpy network from the first split.
        graphs: Likewise the structure, which is a PDAG if that is what the learner returned.
        columns: How each column was read, as `describe` shows it.
        information: What each variable alone tells about each target, as a share of its entropy.
        predictions, confusion, per_class, calibration: See their own help.

    Example:
        >>> result = bnlab.compare(network="asia", target="smoke", learners=["nb"], rows=500)
        >>> list(result.predictions)
        ['target', 'model', 'row', 'actual', 'P(yes)', 'P(no)']
    """

    table: pd.DataFrame
    flags: list[str]
    notes: list[str]
    floors: dict[Name, Estimate]
    models: dict[Key, DiscreteBayesianNetwork]
    graphs: dict[Key, DAG | PDAG]
    answers: dict[Key, Predictions]
    columns: pd.DataFrame
    information: pd.DataFrame
    truth: DAG | PDAG | None
    protocol: str
    settings: dict[str, object]

    @property
    def confusion(self) -> dict[Key, pd.DataFrame]:
        """By (target, model): actual class by predicted class, summed over the splits."""
        return {key: answers.confusion() for key, answers in self.answers.items()}

    @property
    def predictions(self) -> pd.DataFrame:
        """Each test row's index label, class and probabilities, under each model."""
        return self._stacked(Predictions.frame)

    @property
    def per_class(self) -> pd.DataFrame:
        """Each class's rows, precision and recall, under each model."""
        return self._stacked(Predictions.per_class)

    @property
    def calibration(self) -> pd.DataFrame:
        """In bins: the confidence in the predicted class, and how often that is right."""
        return self._stacked(Predictions.calibration)

    @property
    def confusion_counts(self) -> pd.DataFrame:
        """All confusion matrices, one cell per row."""
        return self._stacked(lambda answers: answers.confusion().stack().reset_index(name="rows"))

    def _stacked(self, make: Callable[[Predictions], pd.DataFrame]) -> pd.DataFrame:
        if not self.answers:
            return pd.DataFrame(columns=["target", "model"])
        frames = {key: make(answers) for key, answers in self.answers.items()}
        return pd.concat(frames, names=["target", "model", None]).droplevel(2).reset_index()

    def by_target(self) -> list[tuple[Name | None, pd.DataFrame]]:
        """The table's part for each target; without a target, all of it."""
        if not self.answers:
            return [(None, self.table)]
        return list(self.table.groupby("target", sort=False))

    def _shown(self) -> tuple[pd.DataFrame, list[str]]:
        floors = [f"Bayes error for {target}: {floor}" for target, floor in self.floors.items()]
        table = self.table[SHOWN].dropna(axis=1, how="all").round(4)
        return table, [self.protocol, *floors, *self.notes, *self.flags]

    def __repr__(self) -> str:
        table, lines = self._shown()
        return "\n".join([table.to_string(index=False), *lines])

    def _repr_html_(self) -> str:
        table, lines = self._shown()
        return table.to_html(index=False) + "".join(f"<p>{html.escape(each)}</p>" for each in lines)
