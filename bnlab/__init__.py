"""Experiments with Bayesian-network classifiers: a thin layer over pgmpy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bnlab.errors import BnlabError, BnlabWarning

if TYPE_CHECKING:
    from bnlab.classifier import NetworkClassifier as NetworkClassifier
    from bnlab.data.sampling import sample as sample
    from bnlab.evaluation.bootstrap import bootstrap as bootstrap
    from bnlab.evaluation.comparing import compare as compare
    from bnlab.evaluation.difference import diff as diff
    from bnlab.evaluation.floor import bayes_error as bayes_error
    from bnlab.inference.posterior import posterior as posterior
    from bnlab.inference.posterior import predict as predict
    from bnlab.inference.posterior import query as query
    from bnlab.learners.learning import fit as fit
    from bnlab.learners.learning import learn as learn
    from bnlab.learners.learning import score as score
    from bnlab.loaders.networks import load_network as load_network
    from bnlab.loaders.networks import save_network as save_network
    from bnlab.loaders.structures import model_string as model_string
    from bnlab.loaders.tables import read_data as read_data
    from bnlab.report.charts import plot_calibration as plot_calibration
    from bnlab.report.charts import plot_errors as plot_errors
    from bnlab.report.folders import save_report as save_report
    from bnlab.report.folders import study as study
    from bnlab.report.graphs import plot_diff as plot_diff
    from bnlab.report.graphs import plot_network as plot_network
    from bnlab.report.text import format_result as format_result

# Names load on first use: importing pgmpy takes seconds, and `bnlab --help` must not.
_HOMES = {
    "classifier": "NetworkClassifier",
    "data.sampling": "sample",
    "evaluation.bootstrap": "bootstrap",
    "evaluation.comparing": "compare",
    "evaluation.difference": "diff",
    "evaluation.floor": "bayes_error",
    "inference.posterior": "posterior predict query",
    "learners.learning": "fit learn score",
    "loaders.networks": "load_network save_network",
    "loaders.structures": "model_string",
    "loaders.tables": "read_data",
    "report.charts": "plot_calibration plot_errors",
    "report.folders": "save_report study",
    "report.graphs": "plot_diff plot_network",
    "report.text": "format_result",
}
_HOME = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = ["BnlabError", "BnlabWarning", *_HOME]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'bnlab' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"bnlab.{_HOME[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
