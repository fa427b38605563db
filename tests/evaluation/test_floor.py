import itertools

import pytest
from helpers import joint, random_network

import bnlab
from bnlab.evaluation import floor

PUBLISHED = {
    "burglary": {
        "burglary": 0.001,
        "earthquake": 0.002,
        "alarm": 0.001,
        "john_calls": 0.050126,
        "mary_calls": 0.01073,
    },
    "respiratory": {"lung_cancer": 0.010582, "bronchitis": 0.01963, "pneumonia": 0.011471},
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_studys_exact_rates(name):
    found = {target: bnlab.bayes_error(name, target).value for target in PUBLISHED[name]}
    assert found == pytest.approx(PUBLISHED[name], abs=1e-6)


def test_hidden_evidence_exactly_and_estimated(monkeypatch):
    network, expected = random_network(5, size=4), 0
    table = joint(network).assign(all=0)
    for shown in itertools.product([True, False], repeat=3):
        seen = ["all", *itertools.compress(["n0", "n1", "n3"], shown)]
        right = table.groupby([*seen, "n2"])["p"].sum().groupby(seen).max().sum()
        expected += (1 - right) * 0.7 ** sum(shown) * 0.3 ** (3 - sum(shown))
    assert bnlab.bayes_error(network, "n2", hide=0.3) == pytest.approx((expected, 0, True))
    monkeypatch.setattr(floor, "EXACT_CELLS", 1)
    estimate = bnlab.bayes_error(network, "n2", hide=0.3)
    assert (
        "estimated" in str(estimate)
        and abs(estimate.value - expected) < 4 * estimate.standard_error
    )
