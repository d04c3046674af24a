import numpy as np
from scipy.special import expit

from itemlake import difficulty_coverage
from tests.simulated import tidy


def test_a_lead_that_comes_from_many_easy_items_is_reversed():
    """Model 0 is steady on easy items and model 1 better on hard ones, and four fifths of the items are easy."""
    random = np.random.default_rng(0)
    difficulty = np.r_[random.uniform(-2.5, -1, 800), random.uniform(-1, 2.5, 200)]
    abilities = np.r_[0.0, 0.5, np.linspace(-2, 2, 38)][:, None]
    slopes = np.r_[2.0, 0.6, np.ones(38)][:, None]
    scores = random.random((40, 1000)) < expit(slopes * (abilities - difficulty))
    result = difficulty_coverage(tidy(scores * 1.0), sampled=False)

    truth = expit(slopes * (abilities - np.linspace(-2.5, 2.5, 500))).mean(1)
    table = result.scores.set_index("model").loc[np.arange(40).astype(str)]
    np.testing.assert_allclose(table["score"], scores.mean(1))
    assert np.abs(table["even_score"] - truth).mean() < 0.4 * np.abs(table["score"] - truth).mean()
    pair = result.reversals.set_index(["model", "other"]).loc["0", "1"]
    assert pair["reversible"] and pair["reversed"] and pair["gap"] - pair["even_gap"] < pair["bound"]
    assert difficulty_coverage(difficulty).scores.empty
