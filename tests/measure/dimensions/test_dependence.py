import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from itemlake import calibrate, find_dependence
from itemlake.errors import InsufficientData
from tests.simulated import tidy, two_pl
from tests.simulated_editions import with_passages


def test_passages_become_clusters_that_widen_the_errors():
    rows, truth = with_passages(0, items=60, passages=6, strength=4)
    found = find_dependence(rows)
    assert (found.pairs["item"].map(truth) == found.pairs["other"].map(truth)).mean() > 0.95
    assert adjusted_rand_score(truth, found.labels[truth.index]) > 0.9
    plain = calibrate(rows, "rasch")
    assert calibrate(rows, "rasch", clusters=found.labels).abilities["se"].mean() > plain.abilities["se"].mean()

    residuals = rows.assign(residual=rows["score"] - calibrate(rows, "2pl").predict(rows))
    q3 = residuals.pivot(index="model", columns="item", values="residual").corr()
    np.testing.assert_allclose(
        found.pairs["q3"], [q3[row.item][row.other] for row in found.pairs.itertuples()], atol=0.01
    )


def test_independent_items_give_no_pair():
    found = find_dependence(tidy(two_pl(120, 80, 0, observed=0.8).scores))
    assert found.pairs.empty and (found.clusters["size"] == 1).all()
    with pytest.raises(InsufficientData, match="30"):
        find_dependence(tidy(two_pl(12, 80, 0).scores))
