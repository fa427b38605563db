import numpy as np
import pandas as pd
import pytest

import bnlab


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


def test_informative_gaps_become_a_state():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 600)
    data = pd.DataFrame({"x": np.where(y, np.nan, rng.integers(0, 2, 600)), "z": y[::-1], "y": y})
    assert bnlab.learn(data, "auto", "y").graph["recipe"].choice.gap_states
    assert error("auto", data) == 0
