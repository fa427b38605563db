import numpy as np
import pandas as pd
from helpers import joint, random_network
from scipy.stats import chisquare

import bnlab


def test_rows_follow_the_joint_distribution():
    network = random_network(3, size=4, zeros=True)
    data, table = bnlab.sample(network, 100_000), joint(network).set_index(list(network))["p"]
    counts = data.astype(str).value_counts().reindex(table.index, fill_value=0)
    assert counts[table == 0].sum() == 0 and (table == 0).any()
    assert chisquare(counts[table > 0], table[table > 0] * len(data)).pvalue > 0.001


def test_the_seed_alone_decides(asia):
    before = np.random.get_state()[1].copy()
    data = bnlab.sample(asia, 50, seed=4)
    pd.testing.assert_frame_equal(data, bnlab.sample("asia", 50, seed=4))
    assert not data.equals(bnlab.sample(asia, 50, seed=5))
    assert (np.random.get_state()[1] == before).all()
    assert list(data) == list(asia) and data["tub"].cat.categories.tolist() == ["yes", "no"]
