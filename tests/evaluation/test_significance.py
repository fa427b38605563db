import numpy as np
import pytest
from scipy import stats

from bnlab.evaluation.significance import p_value, wilson
from bnlab.evaluation.splits import make_splits


@pytest.mark.parametrize("wrong", [0, 7, 50])
def test_wilson_equals_scipy(wrong):
    assert wilson(wrong / 50, 50) == pytest.approx(
        stats.binomtest(wrong, 50).proportion_ci(method="wilson")
    )


def test_one_split_gets_mcnemars_exact_test():
    first, second = np.repeat([[1, 0, 1, 0], [0, 1, 1, 0]], [12, 3, 20, 65], axis=1).astype(bool)
    assert p_value([first], [second], 0.25) == pytest.approx(stats.binomtest(3, 15).pvalue)
    assert p_value([first], [first], 0.25) == 1


def test_folds_get_the_corrected_t_test():
    first, second = np.random.default_rng(0).random((2, 5, 100)) < [[[0.3]], [[0.2]]]
    plain = stats.ttest_rel(first.mean(axis=1), second.mean(axis=1)).statistic
    corrected = plain * np.sqrt((1 / 5) / (1 / 5 + 1 / 4))
    assert p_value(first, second, 1 / 4) == pytest.approx(2 * stats.t.sf(abs(corrected), 4))


def test_folds_are_stratified_partitions_and_unlabelled_rows_train():
    labels = np.repeat([0, 1, 2, -1], [50, 23, 2, 4])
    splits = make_splits(labels, 5, None, 2, 0)
    for repeat in splits[:5], splits[5:]:
        assert sorted(np.concatenate([split.test for split in repeat])) == list(range(75))
        assert np.ptp([np.bincount(labels[s.test], minlength=3) for s in repeat], axis=0).max() == 1
    assert all(sorted([*split.train, *split.test]) == list(range(79)) for split in splits)
    assert splits[0].test.tolist() != splits[5].test.tolist()
