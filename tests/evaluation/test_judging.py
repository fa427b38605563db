"""Excess error, flags, rare classes and structure alone."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import CASES, joint, patients, random_network
from pgmpy.base import DAG
from sklearn import metrics

import bnlab
from bnlab import BnlabError
from bnlab.evaluation import floor

pytestmark = pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")


def by_model(result):
    return result.table.set_index("model")


def long_run_error(truth, model, target, seen, hide):
    table = joint(truth)
    error = 0
    for shown in itertools.product([True, False] if hide else [True], repeat=len(seen)):
        chance = (1 - hide) ** sum(shown) * hide ** (len(seen) - sum(shown))
        predicted = bnlab.predict(model, target, table[list(itertools.compress(seen, shown))])
        error += chance * table["p"][predicted["predicted"].astype(object) != table[target]].sum()
    return error


@pytest.mark.parametrize("smoothing", [None, "none"])
@pytest.mark.parametrize("observe, hide", [("all", 0), ("all", 0.3), (["n0", "n4"], 0)])
def test_excess_error_equals_enumeration(observe, hide, smoothing, monkeypatch):
    truth = random_network(4, size=5)
    options = {"observe": observe, "hide": hide, "smoothing": smoothing, "learners": ["nb", "hc"]}
    train, test = bnlab.sample(truth, 40), bnlab.sample(truth, 4000, 1)
    result = bnlab.compare(train, "n2", network=truth, test=test, **options)
    seen = ["n0", "n1", "n3", "n4"] if observe == "all" else observe
    errors = [long_run_error(truth, model, "n2", seen, hide) for model in result.models.values()]
    expected = np.array(errors) - errors[-1]
    assert result.table["excess_error"].to_numpy() == pytest.approx(expected, abs=1e-12)
    assert expected.max() > 0.01 and not result.table["excess_error_se"].any()
    monkeypatch.setattr(floor, "EXACT_ANSWERS", 0)
    sampled = bnlab.compare(train, "n2", network=truth, test=test, **options).table
    assert (abs(sampled["excess_error"] - expected) <= 4 * sampled["excess_error_se"] + 1e-3).all()


@pytest.mark.parametrize("options", [{}, {"hide": 0.3, "observe": "blanket"}])
def test_no_model_beats_the_truth_by_luck(options):
    table = by_model(bnlab.compare("child", "Disease", rows=1500, learners=["nb", "hc"], **options))
    assert table["excess_error"].min() == table.loc["true", "excess_error"] == 0
    assert table.loc["nb", "excess_error"] > 0 < table.loc["nb", "excess_error_se"]


@pytest.mark.parametrize(
    "name, target, options", [("perfect.csv", "y", {}), ("two_folds.csv", "label", {"folds": 2})]
)
def test_a_clear_signal_is_not_flagged(name, target, options):
    result = bnlab.compare(CASES / name, target, **options)
    assert result.flags == [] and by_model(result).loc["majority", "worse"]


def test_noise_seldom_passes_as_signal():
    passed = starred = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.integers(0, 3, (150, 4))).assign(y=rng.integers(0, 2, 150))
        result = bnlab.compare(data, "y", learners=["nb"], seed=seed)
        passed += not any("no better" in flag for flag in result.flags)
        starred += by_model(result).loc["majority", "worse"]
    assert max(passed, starred) <= 3


def flags(data, target="y", **options):
    return " ".join(bnlab.compare(data, target, learners=["nb"], **options).flags)


def test_repeated_rows_are_flagged_unless_natural():
    assert "repeat training rows" in flags(CASES / "repeated_rows.csv")
    assert "repeat training rows" in flags(pd.concat([patients(100).iloc[:, 1:]] * 2), "class")
    for name, target in ("asia", "smoke"), ("alarm", "HYPOVOLEMIA"), ("win95pts", "Problem1"):
        assert "repeat" not in flags(bnlab.sample(name, 3000), target)


def test_testing_on_the_training_rows_is_flagged(asia):
    data = bnlab.sample(asia, 500)
    for test in data, data.sample(frac=1, random_state=0), data[100:200]:
        assert "training rows themselves" in flags(data, "smoke", test=test)
    assert flags(data, "smoke", test=bnlab.sample(asia, 500, 1)) == ""


def test_a_column_that_gives_the_target_away_is_flagged():
    assert "'patient' alone gives the target away" in flags(CASES / "patients.csv")
    data = patients()
    assert "'billed' alone" in flags(data.assign(billed=data["class"].str.upper()), "class")


@pytest.mark.parametrize("options", [{}, {"test_size": 0.4}])
def test_groups_stay_on_one_side(options):
    data = pd.read_csv(CASES / "patients.csv")
    result = bnlab.compare(data, "y", groups="patient", learners=["nb", "auto"], **options)
    assert (result.table["error"] > 0.25).all() and "away" not in " ".join(result.flags)
    tested = data["patient"][result.predictions["row"].unique()]
    assert (tested.value_counts() == 6).all() and "patient" not in result.models["y", "nb"]


def test_a_learner_that_fails_gets_a_note():
    def broken(data):
        raise RuntimeError("out of luck")

    result = bnlab.compare(CASES / "many_states.csv.gz", "y", learners=["nb", "tan", broken])
    assert result.table["model"].tolist() == ["majority", "nb"]
    notes = " ".join(result.notes)
    assert "tan is left out. Too many table cells" in notes and "RuntimeError: out of luck" in notes


def test_a_test_table_must_have_the_training_columns(asia):
    data = bnlab.sample(asia, 100)
    with pytest.raises(BnlabError, match="no column for 'lung'.*'lung_cancer' for 'lung'"):
        bnlab.compare(data, "smoke", test=data.rename(columns={"lung": "lung_cancer"}))


@pytest.mark.parametrize("network, target", [("asia", "lung"), ("child", "Disease")])
def test_predictions_and_rare_class_measures_equal_scikit_learn(network, target):
    data = bnlab.sample(network, 1000).set_axis(range(2000, 1000, -1))
    result = bnlab.compare(data, target, learners=["nb"], baselines=False)
    rows = result.predictions
    assert rows["actual"].tolist() == data.loc[rows["row"], target].tolist()
    classes = data[target].cat.categories
    areas = [metrics.roc_auc_score(rows["actual"] == c, rows[f"P({c})"]) for c in classes]
    rare = data[target].value_counts().idxmin()
    said = rows.iloc[:, 4:].idxmax(axis=1) == f"P({rare})"
    specificity, sensitivity = metrics.recall_score(rows["actual"] == rare, said, average=None)
    found = result.table.loc[0, ["auc", "sensitivity", "specificity"]].tolist()
    assert found == pytest.approx([np.mean(areas), sensitivity, specificity], abs=1e-3)
    assert "sensitivity" in bnlab.format_result(result)


def test_without_a_target_structure_and_kl_are_judged(asia, tmp_path):
    def pattern(data):
        return DAG(list(asia.edges())[:6]).to_pdag()

    result = bnlab.compare(network="asia", rows=2000, learners=["hc", pattern])
    table = by_model(result)
    assert table["error"].isna().all() and table.loc["true", ["kl", "f1"]].tolist() == [0, 1]
    assert table.loc["pattern", ["precision", "recall", "f1"]].tolist() == [1, 6 / 8, 6 / 7]
    assert "F1" in bnlab.format_result(result)
    bnlab.save_report(result, tmp_path)
    assert "The structure of rows sampled from asia" in (tmp_path / "report.html").read_text()
    with pytest.raises(BnlabError, match="hide has no effect"):
        bnlab.compare(network="asia", hide=0.2)


def test_consensus_is_acyclic_and_can_be_fitted():
    columns = ["from", "to", "confidence", "forward", "backward"]
    rows = [
        ("a", "b", 1, 1, 0),
        ("b", "c", 0.9, 0.9, 0),
        ("c", "a", 0.8, 0.5, 0.3),
        ("a", "d", 0.2, 0.2, 0),
    ]
    edges = pd.DataFrame(rows, columns=columns)
    assert bnlab.model_string(bnlab.consensus(edges)) == "[a][b|a][c|a:b][d]"
    data = patients()
    dag = bnlab.consensus(bnlab.bootstrap(data, resamples=5, target="class", restarts=0))
    learned = bnlab.fit(bnlab.learn(data, "hc", "class"), data)
    assert bnlab.fit(dag, data).states == learned.states
