import math

import pandas as pd
import pytest
from helpers import joint, network_of, random_network
from scipy.stats import entropy

import bnlab
from bnlab import BnlabError
from bnlab.evaluation import divergence


@pytest.mark.parametrize(
    "learned, true, shd",
    [
        ("[A][B|A][C|B]", "[C][B|C][A|B]", 0),
        ("[A][B|A][C|B]", "[A][C][B|A:C]", 2),
        ("[A][B|A][C]", "[A][C][B|A:C]", 2),
        ("[A][B][C]", "[A][B|A][C|A:B]", 3),
        ("[A][C][B|A:C][D]", "[A][C][B|A:C][D|B]", 1),
        ("[A][C][D][B|A:C:D]", "[A][C][B|A:C][D|B]", 1),
    ],
)
def test_shd_is_between_cpdags(learned, true, shd):
    difference = bnlab.diff(learned, true)
    assert difference.shd == bnlab.diff(true, learned).shd == len(difference.edges()) == shd
    assert difference.equivalent == (shd == 0) and difference.kl is None


def test_edges_and_blanket_by_name():
    difference = bnlab.diff([("A", "B"), ("B", "C"), ("A", "E")], "[A][C][B|A:C][D|B][E]", "A")
    assert difference.missing == [("B", "D")] and difference.extra == [("A", "E")]
    assert difference.directed_in_one == [("A", "B"), ("C", "B")] and not difference.reversed
    assert difference.precision == difference.recall == pytest.approx(2 / 3)
    assert difference.blanket("A") == (["C"], ["E"])


def test_kl_exactly_and_estimated(monkeypatch):
    truth = random_network(0, size=5, zeros=True)
    other = random_network(1, states={name: truth.states[name][::-1] for name in list(truth)[::-1]})
    both = joint(truth).merge(joint(other), on=list(truth))
    expected = entropy(both["p_x"], both["p_y"])
    assert bnlab.diff(other, truth).divergence == pytest.approx((expected, 0, True))
    assert bnlab.diff(truth, other).kl == math.inf
    monkeypatch.setattr(divergence, "EXACT_CELLS", 1)
    value, spread, exact = bnlab.diff(other, truth).divergence
    assert not exact and abs(value - expected) < 4 * spread


def test_a_state_that_the_model_lacks_has_probability_zero():
    truth = network_of({"x": ["a", "b"]}, {"x": ([], [0.9, 0.1])})
    assert bnlab.diff(bnlab.fit([], pd.DataFrame({"x": ["a"]})), truth).kl == math.inf


def test_different_variables_are_named():
    with pytest.raises(BnlabError, match="only the first has 'C'; only the second has 'D'"):
        bnlab.diff("[A][C|A]", "[A][D|A]")


def test_bootstrap_is_seeded_whatever_the_jobs(asia):
    data = bnlab.sample(asia, 1500)
    edges = bnlab.bootstrap(data, "hc", 20, restarts=5)
    pd.testing.assert_frame_equal(edges, bnlab.bootstrap(data, "hc", 20, restarts=5, jobs=2))
    assert not edges.equals(bnlab.bootstrap(data, "hc", 20, restarts=5, seed=1))
    assert (edges["forward"] + edges["backward"]).to_numpy() == pytest.approx(edges["confidence"])
    shares = {frozenset(row[:2]): row[2:] for row in edges.itertuples(index=False)}
    confidence, forward, _ = shares[frozenset(["smoke", "bronc"])]
    assert confidence > 0.9 and forward < 0.9  # the data leave this direction open
    assert 0 < edges["confidence"].min() < 0.3
