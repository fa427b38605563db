import itertools

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.data.codes import encode
from bnlab.learners import auto
from bnlab.learners.tuning import _normalised


def error(learner, data, target="y"):
    train, test = data[: len(data) * 2 // 3], data[len(data) * 2 // 3 :]
    model = bnlab.fit(bnlab.learn(train, learner, target), train)
    return (bnlab.predict(model, target, test)["predicted"].astype(object) != test[target]).mean()


def test_a_rule_that_tan_cannot_hold():
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (1500, 6))).add_prefix("x")
    data["y"] = ((data["x0"] == 0) ^ (data["x1"] == 0)) ^ (data["x2"] == 0)
    assert error("auto", data) < 0.03 < 0.1 < error("tan", data)


def test_repeated_evidence_does_not_make_it_overconfident():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 2000)
    signal = y ^ (rng.random(2000) < 0.25)
    data = pd.DataFrame({f"copy{i}": signal for i in range(10)}).assign(y=y)
    answers = bnlab.posterior(bnlab.fit(bnlab.learn(data, "auto", "y"), data), "y", data)
    assert answers.max(axis=1).mean() == pytest.approx(0.75, abs=0.03)


def test_small_naive_data_mostly_gets_the_simplest_model():
    simple = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        y = rng.integers(0, 2, 150)
        data = pd.DataFrame(y[:, None] ^ (rng.random((150, 8)) < 0.3)).assign(y=y)
        simple += "naive Bayes" in str(bnlab.learn(data, "auto", "y").graph["picks"])
    assert simple >= 7


def test_informative_gaps_become_a_state():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 600)
    data = pd.DataFrame({"x": np.where(y, np.nan, rng.integers(0, 2, 600)), "z": y[::-1], "y": y})
    assert bnlab.learn(data, "auto", "y").graph["picks"].missing == "state"
    assert error("auto", data) == 0


def test_tables_stay_within_the_stated_size():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(0, 11, (500, 30)))
    codes = encode(data)
    families = auto._families(codes, 0, list(range(1, 30)), np.ones((29, 29)), 5)
    sizes = [11 ** len(family) for family in families]
    assert 11**3 < max(sizes) <= auto.FAMILY_CELLS and sum(sizes) <= auto.NETWORK_CELLS + 29 * 121


def test_normalising_keeps_the_product():
    rng, cards = np.random.default_rng(0), [2, 3, 2, 4, 2]
    families = [(0,), (1, 0), (2, 0, 1), (3, 0, 2, 1), (4, 0, 1, 3)]
    logs = [rng.normal(size=[cards[v] for v in family]) for family in families]
    tables, ratios = _normalised(families, [each.copy() for each in logs]), []
    for row in itertools.product(*map(range, cards)):
        before = sum(t[tuple(row[v] for v in f)] for f, t in zip(families, logs, strict=True))
        ratios.append(before - sum(np.log(t[tuple(row[v] for v in f)]) for f, t in tables.values()))
    assert np.ptp(ratios) < 1e-12
    assert all(np.allclose(table.sum(axis=0), 1) for _, table in tables.values())
