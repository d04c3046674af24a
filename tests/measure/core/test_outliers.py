import numpy as np
import pytest
from scipy.special import expit

from itemlake.measure.core.outliers import find_outliers
from itemlake.measure.core.responses import Responses
from tests import real


def chances(n_models=60, n_items=600, seed=0):
    """A 2PL whose abilities run from very weak to very strong."""
    random = np.random.default_rng(seed)
    slopes = random.lognormal(0, 0.3, n_items)
    return expit(slopes * (np.linspace(-4, 4, n_models)[:, None] - random.normal(0, 1.5, n_items)))


def drawn(chance, missing=0.0):
    random = np.random.default_rng(1)
    scores = (random.random(chance.shape) < chance).astype(float)
    return np.where(random.random(chance.shape) < missing, np.nan, scores)


def marked(scores):
    return np.flatnonzero(find_outliers(Responses.from_matrix(scores)).mask).tolist()


@pytest.mark.parametrize(("n_models", "n_items", "missing"), [(60, 600, 0), (60, 2500, 0.5), (200, 6000, 0.9)])
def test_runs_that_guess_are_marked_and_weak_or_strong_ones_are_not(n_models, n_items, missing):
    chance = chances(n_models, n_items)
    chance[[7, 30]] = 0.25
    assert marked(drawn(chance, missing)) == [7, 30]


def test_continuous_scores_are_judged_too():
    chance = chances()
    chance[12] = 0.4
    assert marked(np.random.default_rng(0).beta(10 * chance, 10 * (1 - chance))) == [12]


def test_the_sentence_names_them():
    chance = chances()
    assert find_outliers(Responses.from_matrix(drawn(chance))).notes == ()
    chance[41] = 0.25
    (note,) = find_outliers(Responses.from_matrix(drawn(chance))).notes
    assert note.startswith("1 run was set aside")
    assert note.endswith(": 41.")


def test_a_large_share_is_never_set_aside():
    chance = chances()
    chance[::4] = 0.25
    assert marked(drawn(chance)) == []


def test_a_run_on_items_of_one_difficulty_is_not_marked():
    chance = chances(n_items=3000)
    scores = drawn(chance)
    scores[30, np.abs(chance[30] - 0.5) > 0.05] = np.nan
    assert marked(scores) == []


@pytest.mark.parametrize("scores", [np.ones((30, 40)), np.eye(30), np.eye(3), drawn(chances(n_items=6))])
def test_thin_or_constant_data_mark_nothing(scores):
    assert marked(scores) == []


def test_two_runs_are_at_chance_on_arc():
    arc = real.benchmark("arc")
    if arc is None:
        pytest.skip("The real data are absent.")
    found = find_outliers(Responses.from_frame(arc.frame))
    assert found.names == ("IDEA-CCNL/Ziya-LLaMA-13B-v1", "WizardLMTeam/WizardLM-13B-V1.0")
