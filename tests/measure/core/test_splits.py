import numpy as np
import pytest
from numpy.random import default_rng

from itemlake.measure.core.splits import (
    balanced_halves,
    folds_of_cells,
    folds_of_clusters,
    folds_of_units,
    share_of_strata,
)


def test_units_are_dealt_evenly_and_by_the_seed():
    folds = folds_of_units(23, 5, default_rng(0))
    assert np.bincount(folds).tolist() == [5, 5, 5, 4, 4]
    assert (folds == folds_of_units(23, 5, default_rng(0))).all()
    assert (folds != folds_of_units(23, 5, default_rng(1))).any()


def test_no_cluster_lies_in_two_folds():
    clusters = default_rng(0).permutation(np.repeat(np.arange(12), np.arange(1, 13)))
    folds = folds_of_clusters(clusters, 3, default_rng(1))
    pairs = np.unique([clusters, folds], axis=1)
    assert pairs[0].tolist() == list(range(12)) and np.bincount(pairs[1]).tolist() == [4, 4, 4]


def test_cells_take_a_byte_each_and_fall_in_every_fold_alike():
    folds = folds_of_cells((200, 500), 5, default_rng(0))
    assert folds.shape == (200, 500) and folds.itemsize == 1
    assert np.bincount(folds.ravel()) / folds.size == pytest.approx([0.2] * 5, abs=0.005)


def test_a_share_is_taken_from_each_stratum_in_whole_clusters():
    strata = np.repeat(["small", "large"], [20, 80])
    chosen = share_of_strata(strata, np.arange(100) // 2, 0.3, default_rng(0))
    assert [chosen[:20].sum(), chosen[20:].sum()] == [6, 24]
    assert (chosen[0::2] == chosen[1::2]).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_cluster_that_spans_two_groups_lies_in_one_half(seed):
    clusters = default_rng(seed).integers(30, size=120)
    first = np.arange(120) < 40
    half = balanced_halves([first, ~first], clusters, default_rng(seed))
    assert not set(clusters[half]) & set(clusters[~half])
    assert [half[first].mean(), half[~first].mean()] == pytest.approx([0.5, 0.5], abs=0.05)
