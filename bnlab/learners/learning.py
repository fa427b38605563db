"""`learn`, `fit` and `score`, and the table of learners."""

import inspect
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import pandas as pd
from pgmpy.base import DAG
from pgmpy.models import DiscreteBayesianNetwork

from bnlab.data.codes import Codes, Rules, encode, select
from bnlab.data.matching import with_states
from bnlab.errors import BnlabError, check_choice, check_count, unknown, warn
from bnlab.learners import auto, searches, trees
from bnlab.learners.constraints import check_table_sizes, number_edges
from bnlab.learners.fitting import fit_codes
from bnlab.learners.scores import Scorer
from bnlab.loaders.models import Name, make_dag, unpack
from bnlab.loaders.spelling import resolve
from bnlab.loaders.structures import Structure, as_graph, is_edge_list
from bnlab.loaders.tables import DataLike, as_frame

# A learner takes the codes, then `target` and `seed` if it names them, then keyword options.
LEARNERS: dict[str, Callable[..., DAG]] = {
    "nb": trees.naive_bayes,
    "tan": trees.tan,
    "kdb": trees.kdb,
    "chow-liu": trees.chow_liu,
    "hc": searches.hill_climb,
    "order": searches.order_search,
    "ges": searches.ges,
    "pc": searches.pc,
    "auto": auto.auto,
}

Learner = str | Callable[..., Structure]


@cache
def _built_in_parameters(name: str) -> list[str]:
    check_choice("learner", name, LEARNERS)
    return list(inspect.signature(LEARNERS[name]).parameters)[1:]


def parameters_of(learner: Learner) -> list[str]:
    """What a learner takes after the data: perhaps `target` and `seed`, and its options."""
    if not callable(learner):
        return _built_in_parameters(str(learner))
    _, *rest = inspect.signature(learner).parameters.values()
    names = [each.name for each in rest if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    return names + ["target", "seed"] * any(each.kind == each.VAR_KEYWORD for each in rest)


def option_names(learners: Iterable[Learner] = LEARNERS) -> list[str]:
    names = {name for learner in learners for name in parameters_of(learner)}
    return sorted(names - {"target", "seed"})


def check_options(learner: Learner, options: dict[str, Any]) -> None:
    valid = option_names([learner])
    for name in options:
        if not callable(learner) and name not in valid:
            raise unknown(f"option of {learner}:", name, valid)


def learn_codes(
    codes: Codes, learner: Learner, target: Name | None, seed: int, options: dict[str, Any]
) -> DAG:
    check_options(learner, options)
    wanted = parameters_of(learner)
    if callable(learner):
        given = {k: v for k, v in {"target": target, "seed": seed}.items() if k in wanted}
        try:
            inspect.signature(learner).bind(None, **given, **options)
        except TypeError as error:
            raise BnlabError(
                f"Can't call the learner: {error}. It takes the data, then any of `target`, "
                "`seed` and its options, by those names."
            ) from None
        graph = as_graph(learner(codes.frame(), **given, **options))
        edges = [(codes.names[a], codes.names[b]) for a, b in number_edges(codes, graph.edges())]
        return make_dag(codes.states, edges)
    if "target" in wanted and target is None:
        raise BnlabError(f"The learner {learner!r} needs a target: name the column to predict.")
    given = {
        k: v for k, v in {"target": codes.number.get(target), "seed": seed}.items() if k in wanted
    }
    return LEARNERS[learner](codes, **given, **options)


def encode_training(
    data: DataLike, target: Name | None, missing: str, discretise: Rules | None, seed: int
) -> tuple[Codes, Name | None]:
    check_count("The seed", seed)
    frame = as_frame(data)
    target = None if target is None else resolve("target", target, frame.columns.tolist())
    codes = encode(frame, target, missing=missing, discretise=discretise, seed=seed)
    if target is not None and codes.counter.gaps[codes.number[target]]:
        if (lacking := int((codes.matrix[codes.number[target]] < 0).sum())) == codes.rows:
            raise BnlabError(f"No row has a value for the target {target!r}.")
        warn(f"{lacking} of {codes.rows} rows have no {target!r}. They count for what they show.")
    return codes, target


def learn(
    data: DataLike,
    learner: Learner = "hc",
    target: Name | None = None,
    *,
    seed: int = 0,
    missing: str = "ignore",
    discretise: Rules | None = None,
    **options: Any,
) -> DAG:
    """Learn a structure over the columns. `learner` is a name in `LEARNERS`, or a function.

    The graph remembers how the columns were read, in `dag.graph`, so `fit` reads them alike.
    """
    codes, target = encode_training(data, target, missing, discretise, seed)
    dag = learn_codes(codes, learner, target, seed, options)
    dag.graph.update(target=target, missing=missing, discretise=discretise, seed=seed)
    return dag


def learn_network(
    data: DataLike,
    learner: Learner = "hc",
    target: Name | None = None,
    *,
    smoothing: str | None = None,
    seed: int = 0,
    missing: str = "ignore",
    discretise: Rules | None = None,
    **options: Any,
) -> DiscreteBayesianNetwork:
    """`learn`, then `fit`, reading the columns once."""
    codes, target = encode_training(data, target, missing, discretise, seed)
    return fit_codes(learn_codes(codes, learner, target, seed, options), codes, target, smoothing)


def _encode_for(
    structure: Structure, data: DataLike, own_states: bool, **given: Any
) -> tuple[DAG, Codes, Name | None]:
    """Read the columns as `given`, else as `learn` did, else as a network's states say."""
    dag = as_graph(structure)
    network = dag if getattr(dag, "cpds", None) else None
    frame = as_frame(data, network)
    columns = select(frame, dag) if len(dag) else frame
    if is_edge_list(structure) and len(dag):  # the other columns are isolated variables
        used = {resolve("column", name, frame.columns.tolist()) for name in dag}
        columns = pd.concat([columns, frame.drop(columns=list(used))], axis=1)
    if network is not None and given["discretise"] is None:
        states = unpack(network)[0]
        kept = {n: s for n, s in states.items() if own_states or columns[n].dtype.kind in "iuf"}
        columns = with_states(columns, kept)
    learned = {**dag.graph, **{key: value for key, value in given.items() if value is not None}}
    if (target := learned.get("target")) is not None:
        target = resolve("target", target, columns.columns.tolist())
    rules = learned.get("discretise")
    if given["discretise"] is None and rules:
        rules = {name: rule for name, rule in rules.items() if str(rule) != "ignore"}
    missing, seed = learned.get("missing", "ignore"), learned.get("seed", 0)
    codes = encode(columns, target, missing=missing, discretise=rules, required=dag, seed=seed)
    return dag, codes, target


def fit(
    structure: Structure,
    data: DataLike,
    smoothing: str | None = None,
    *,
    ess: float = 1.0,
    target: Name | None = None,
    missing: str | None = None,
    discretise: Rules | None = None,
) -> DiscreteBayesianNetwork:
    """Estimate the tables: "backoff" (the default), "laplace", "bdeu" with `ess`, or "none".

    Each table uses every row that shows its family. A graph from `auto` brings its own default.
    """
    dag, codes, target = _encode_for(
        structure, data, True, target=target, missing=missing, discretise=discretise
    )
    return fit_codes(dag, codes, target, smoothing, ess)


def score(
    structure: Structure,
    data: DataLike,
    score: str = "bic",
    *,
    ess: float = 1.0,
    target: Name | None = None,
    missing: str | None = None,
    discretise: Rules | None = None,
) -> float:
    """One of "loglik", "bic", "aic", "bdeu" with `ess`, "k2" or "mixture". Higher is better."""
    dag, codes, _ = _encode_for(
        structure, data, False, target=target, missing=missing, discretise=discretise
    )
    check_table_sizes(codes, parents := codes.parents(dag))
    return Scorer(codes.counter, score, ess).total(parents)
