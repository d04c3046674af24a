"""Drift where the cohorts met different items, or hold odd runs."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from itemlake import InsufficientData, Responses, drift
from tests.real import benchmark
from tests.simulated import by_position

SUBTASK = np.arange(400) // 50
ITEMS = pd.DataFrame({"item": range(400), "subtask": SUBTASK})
FAMILY = np.arange(120) // 60
FAMILIES = by_position(FAMILY)


def two_families(seed, shift=0.0):
    """The scores, and each item's place by difficulty within its subtask. The shift is in subtask 0, for family 1."""
    random = np.random.default_rng(seed)
    difficulty = random.normal(0, 1.2, (8, 50)) + random.normal(0, 0.5, (8, 1))
    logits = random.normal(size=(120, 1)) - difficulty.ravel() - shift * np.outer(FAMILY, SUBTASK == 0)
    return (random.random(logits.shape) < expit(logits)) * 1.0, difficulty.argsort(1).argsort(1).ravel()


def drifted(scores):
    return drift(Responses.from_matrix(scores), FAMILIES, items=ITEMS, permutations=19).items["drifted"].tolist()


@pytest.mark.parametrize("seed", range(3))
def test_families_that_met_easier_and_harder_items_have_not_drifted(seed):
    scores, places = two_families(seed)
    scores[:60, (SUBTASK < 3) & (places >= 30)] = np.nan
    scores[60:, (SUBTASK < 3) & (places < 20)] = np.nan
    assert not any(drifted(scores))


def test_a_shift_is_found_through_random_gaps():
    scores, _ = two_families(0, shift=1.0)
    scores[np.random.default_rng(1).random(scores.shape) < 0.2] = np.nan
    assert drifted(scores) == [True] + [False] * 7


def test_cohorts_with_no_item_in_common_are_refused_with_the_remedy():
    scores, places = two_families(0)
    scores[:60, places >= 25] = np.nan
    scores[60:, places < 25] = np.nan
    with pytest.raises(InsufficientData, match=r"Run .* models of every cohort on the same"):
        drifted(scores)


def test_a_skip_names_the_setting_that_caused_it():
    with pytest.raises(InsufficientData, match="min_cohort"):
        drift(Responses.from_matrix(two_families(0)[0]), FAMILIES, min_cohort=61)


def test_equal_cohorts_are_not_told_apart():
    result = drift(Responses.from_matrix(two_families(0)[0]), FAMILIES, items=ITEMS, permutations=19)
    assert result.pairs.loc[0, "score_low"] < 0 < result.pairs.loc[0, "score_high"]
    # Sixty abilities with an SD of 1 have a mean that is known to ± 0.25.
    np.testing.assert_allclose((result.cohorts["high"] - result.cohorts["low"]) / 2, 0.26, atol=0.06)


def test_two_runs_near_chance_do_not_make_arc_drift():
    arc = benchmark("arc") or pytest.skip("The real data are absent.")
    result = drift(arc.frame, arc.models.set_index("model")["family"], permutations=19)
    assert result.diagnostics["models_set_aside"] >= 2 and result.diagnostics["items_drifted"] <= 5
