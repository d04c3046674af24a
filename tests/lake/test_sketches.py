import numpy as np
import pytest

from itemlake.lake.sketches import share_changed, sketch_of


def hashes(count, seed):
    return np.random.default_rng(seed).integers(2**64, size=count, dtype=np.uint64)


@pytest.mark.parametrize("rows", [100, 20_000])
@pytest.mark.parametrize("share", [0, 0.02, 0.1, 0.5, 1])
def test_the_share_of_rows_added_is_estimated(rows, share):
    estimates = []
    for seed in range(20):
        after = hashes(rows, seed)
        estimates.append(share_changed(sketch_of(after[int(share * rows) :]), sketch_of(after)))
    assert np.mean(estimates) == pytest.approx(share, abs=0.02) and np.std(estimates) < 0.04


def test_the_order_of_the_rows_does_not_matter():
    rows = hashes(1000, 0)
    assert sketch_of(rows[::-1]) == sketch_of(rows.tolist())
