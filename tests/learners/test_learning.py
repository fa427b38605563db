import itertools
import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import LAB_TRUTH, random_network, with_gaps
from pgmpy.base import DAG
from sklearn.metrics import mutual_info_score

import bnlab
from bnlab import BnlabError
from bnlab.learners.registry import LEARNERS

SEARCHES = ["hc", "order"]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_every_learner_gives_one_dag_over_every_column(asia, learner, gaps):
    data = with_gaps(bnlab.sample(asia, 800).assign(flat="same"), gaps)
    data["smoke"] = bnlab.sample(asia, 800)["smoke"]
    dag = bnlab.learn(data, learner, "smoke")
    assert (
        type(dag) is DAG
        and nx.is_directed_acyclic_graph(dag)
        and list(dag) == [*data, *dag.latents]
    )
    assert set(bnlab.learn(data[data.columns[::-1]], learner, "smoke").edges()) == set(dag.edges())
    assert dag.number_of_edges() and bnlab.fit(dag, data).check_model()
    if learner in ("hc", "order", "ges", "pc"):
        assert dag.degree("flat") == 0


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    "data",
    [{"y": ["a"]}, {"y": list("ab"), "x": list("cc")}, {"y": list("aab"), "x": [None, 1.5, 2]}],
)
def test_every_learner_takes_tiny_tables(learner, data):
    data = pd.DataFrame(data)
    model = bnlab.fit(bnlab.learn(data, learner, "y"), data)
    assert bnlab.posterior(model, "y", data).sum(axis=1).tolist() == pytest.approx([1] * len(data))


def test_results_do_not_depend_on_the_hash_seed():
    code = """import bnlab; from bnlab.learners.registry import LEARNERS
data = bnlab.sample("sachs", 300)
print([list(bnlab.learn(data, learner, "PKA").edges()) for learner in LEARNERS])
result = bnlab.compare(network="asia", target="smoke", rows=500, hide=0.2)
print(result.table["log_loss"].tolist())"""
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", code],
            env={**os.environ, "PYTHONHASHSEED": seed},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        for seed in "12"
    ]
    first, second = (run.communicate()[0] for run in runs)
    assert first == second and b"PKA" in first and b"Warning" not in first


def test_ties_fall_by_the_seed():
    data = pd.DataFrame({"a": [0, 1] * 20, "b": [0, 1] * 20})
    assert {tuple(bnlab.learn(data, "hc", seed=s, restarts=0).edges()) for s in range(20)} == {
        (("a", "b"),),
        (("b", "a"),),
    }


@pytest.mark.parametrize("learner, bic", [("nb", -11313.955529), ("tan", -9023.661073)])
def test_classifier_structures_equal_r_bnlearn(lab, learner, bic):
    assert bnlab.score(bnlab.learn(lab[0], learner, "S"), lab[0]) == pytest.approx(bic, abs=1e-6)


@pytest.mark.parametrize("learner", ["tan", "chow-liu"])
def test_trees_are_maximum_spanning_trees(learner):
    data = bnlab.sample("sachs", 700)
    groups = [rows for _, rows in data.groupby("PKA")] if learner == "tan" else [data]
    graph = nx.Graph()
    for a, b in itertools.combinations([c for c in data if c != "PKA" or learner != "tan"], 2):
        graph.add_edge(a, b, weight=sum(len(g) * mutual_info_score(g[a], g[b]) for g in groups))
    tree = bnlab.learn(data, learner, "PKA").subgraph(graph)
    assert {*map(frozenset, tree.edges())} == {
        *map(frozenset, nx.maximum_spanning_tree(graph).edges())
    }
    assert max(degree for _, degree in tree.in_degree()) == 1


@pytest.mark.parametrize("score", ["aic", "bic"])
def test_penalised_tan_is_the_best_forest(asia, score):
    data = bnlab.sample(asia, 600)[["smoke", "asia", "tub", "bronc", "dysp"]].astype("category")
    features, best = list(data)[1:], -np.inf
    for parents in itertools.product([None, *features], repeat=4):
        edges = [(p, f) for p, f in zip(parents, features, strict=True) if p]
        if nx.is_directed_acyclic_graph(nx.DiGraph(edges)):
            best = max(best, bnlab.score(edges + [("smoke", f) for f in features], data, score))
    dag = bnlab.learn(data, "tan", "smoke", score=score)
    assert bnlab.score(dag, data, score) == pytest.approx(best)


@pytest.mark.parametrize("k", [0, 1, 3])
def test_kdb_gives_each_feature_k_better_ranked_parents(k):
    data = bnlab.sample("sachs", 700)
    dag = bnlab.learn(data, "kdb", "PKA", k=k)
    ranked = sorted(data, key=lambda column: -mutual_info_score(data[column], data["PKA"]))
    for place, feature in enumerate(ranked[1:]):
        parents = set(dag.predecessors(feature))
        assert len(parents) == 1 + min(k, place) and {"PKA"} <= parents <= set(ranked[: place + 1])


def test_default_restarts_find_the_labs_best_structure_whatever_the_seed(lab):
    data = lab[0].astype("category")
    for seed in range(40):
        assert bnlab.score(bnlab.learn(data, "hc", seed=seed), data) == pytest.approx(-8868.176828)


@pytest.mark.parametrize("seed", range(4))
def test_a_climb_ends_where_no_move_gains(seed):
    data = bnlab.sample(random_network(seed, size=7), 1500)
    edges = set(bnlab.learn(data, "hc", restarts=0, seed=seed).edges())
    reached = bnlab.score(edges, data)
    for a, b in itertools.permutations(data, 2):
        for neighbour in edges ^ {(a, b)}, edges - {(b, a)} | {(a, b)}:
            if nx.is_directed_acyclic_graph(nx.DiGraph(neighbour)):
                assert bnlab.score(neighbour, data) < reached + 1e-4


def test_a_climb_keeps_a_start_that_is_already_best(lab):
    start = LAB_TRUTH.replace("[T|A]", "[T]")
    assert bnlab.model_string(
        bnlab.learn(lab[0], "hc", start=start, restarts=0)
    ) == bnlab.model_string(start)


@pytest.mark.parametrize("learner", SEARCHES)
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_constraints_hold(asia, learner, gaps):
    data = with_gaps(bnlab.sample(asia, 3000), gaps)
    required = [("xray", "asia"), ("asia", "smoke")]
    forbidden = [("bronc", "dysp"), ("dysp", "bronc")]
    dag = bnlab.learn(data, learner, required=required, forbidden=forbidden, max_parents=1)
    assert set(required) <= set(dag.edges()) and set(forbidden).isdisjoint(dag.edges())
    assert max(degree for _, degree in dag.in_degree()) == 1 and nx.is_directed_acyclic_graph(dag)


def test_order_recovers_alarm():
    data = bnlab.sample("alarm", 20_000, seed=7)
    assert bnlab.diff(bnlab.learn(data, "order"), "alarm").shd <= 6
    assert bnlab.score(bnlab.learn(data, "order", score="bic"), data) >= bnlab.score("alarm", data)


@pytest.mark.parametrize("learner", ["ges", "pc", *SEARCHES])
def test_searches_find_a_collider(learner):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 2, (2, 3000))
    data = pd.DataFrame({"a": a, "b": b, "c": a + b + (rng.random(3000) < 0.2)})
    assert set(bnlab.learn(data, learner).edges()) == {("a", "c"), ("b", "c")}


@pytest.mark.parametrize("learner", SEARCHES)
def test_gaps_neither_attract_edges_nor_hide_the_structure(learner):
    data = with_gaps(bnlab.sample("respiratory", 10_000), 0.2)
    noise = np.random.default_rng(1).integers(0, 2, (10_000, 3))
    data = data.join(with_gaps(pd.DataFrame(noise, columns=list("xyz")), 0.7, 2))
    dag = bnlab.learn(data, learner)
    assert [dag.degree(name) for name in "xyz"] == [0, 0, 0]
    assert bnlab.diff(list(dag.edges()), "respiratory").shd <= 4


def test_a_function_is_a_learner(lab):
    def one_edge(data, target, other="B"):
        assert isinstance(data, pd.DataFrame)
        return [(target, other)]

    dag = bnlab.learn(lab[0], one_edge, "S", other="L")
    assert list(dag.edges()) == [("S", "L")] and len(dag) == 8


@pytest.mark.parametrize(
    "learner, options, cause",
    [
        ("tann", {}, "Did you mean 'tan'"),
        ("tan", {}, "needs a target"),
        (lambda data, column: [], {}, "'column'.*by those names"),
        ("nb", {"target": "Z"}, "Unknown target 'Z'"),
        ("hc", {"restart": 1}, "Did you mean 'restarts'"),
        ("hc", {"restarts": -1}, "restarts must be"),
        ("hc", {"score": "bik"}, "Unknown score"),
        ("hc", {"required": [("A", "S"), ("S", "A")]}, "cycle"),
        ("hc", {"required": [("A", "S")], "forbidden": [("A", "S")]}, "A -> S is also forbidden"),
        ("order", {"start": "[Q][A|Q]"}, "'Q'"),
    ],
)
def test_bad_arguments_name_the_cause(lab, learner, options, cause):
    with pytest.raises(BnlabError, match=cause):
        bnlab.learn(lab[0], learner, **options)


@pytest.mark.parametrize("learner", SEARCHES)
def test_no_edge_leads_into_an_earlier_tier(asia, learner):
    dag = bnlab.learn(bnlab.sample(asia, 3000), learner, tiers=[["dysp", "xray"], ["either"]])
    tier = {"dysp": 0, "xray": 0, "either": 1}
    assert all(tier.get(a, 2) <= tier.get(b, 2) for a, b in dag.edges()) and dag.degree("dysp")
    with pytest.raises(BnlabError, match="two tiers"):
        bnlab.learn(bnlab.sample(asia, 10), learner, tiers=[["dysp"], ["dysp"]])


def test_an_option_without_effect_is_an_error(lab):
    for call in (
        lambda: bnlab.learn(lab[0], "hc", ess=10),
        lambda: bnlab.fit(LAB_TRUTH, lab[0], "laplace", ess=10),
        lambda: bnlab.score(LAB_TRUTH, lab[0], ess=10),
        lambda: bnlab.compare(lab[0], "S", learners=["hc"], ess=10),
    ):
        with pytest.raises(BnlabError, match="no effect"):
            call()


def test_ess_reaches_the_tables_through_every_interface(lab, cli):
    data = lab[0][:50]
    expected = ((data["S"] == "yes").sum() + 50) / 150
    data.to_csv("a.csv", index=False)
    options = ["--smoothing", "bdeu", "--option", "ess=100"]
    cli("learn", "a.csv", "--target", "S", "--learner", "nb", *options, "--out", "m.bif")
    estimator = bnlab.NetworkClassifier("nb", smoothing="bdeu", options={"ess": 100})
    result = bnlab.compare(data, "S", test=lab[1], learners=["nb"], smoothing="bdeu", ess=100)
    for model in "m.bif", estimator.fit(data[["L"]], data["S"]).network_, *result.models.values():
        assert bnlab.query(model, "S")["yes"] == pytest.approx(expected)
