import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from itemlake import BadInput, InsufficientData, Responses, calibrate
from tests.simulated import by_position, two_groups, two_pl


def covered(table, truth, prefix=""):
    return ((table[f"{prefix}low"] <= truth) & (truth <= table[f"{prefix}high"])).mean()


@pytest.mark.parametrize(("kind", "spread"), [("2pl", 0.4), ("rasch", 0)])
def test_stocking_lord_recovers_the_scale_and_drops_leaked_anchors(kind, spread):
    truth = two_pl(1200, 200, 0, spread=spread)
    later = truth.theta + np.random.default_rng(1).normal(size=1200) > 0
    leaked = np.argsort(np.abs(truth.difficulty - 1))[:10]
    truth.scores[np.ix_(later, leaked)] = 1
    old = calibrate(Responses.from_matrix(truth.scores[~later]), kind)
    new = calibrate(Responses.from_matrix(truth.scores[later]), kind)
    link = new.link(old)
    unit = truth.theta[~later].std() if kind == "2pl" else 1
    on_old_scale = (truth.theta[later] - truth.theta[~later].mean()) / unit
    assert link.shift == pytest.approx(on_old_scale.mean(), abs=0.06) and 0 < link.shift_se < 0.03
    assert link.slope == pytest.approx(on_old_scale.std() if kind == "2pl" else 1, abs=0.06)
    assert not link.items["anchor"][leaked].any() and covered(link.abilities, on_old_scale) > 0.92
    with pytest.raises(BadInput, match="not in both"):
        new.link(old, anchors=["x"])


@pytest.mark.parametrize("kind", ["rasch", "2pl"])
def test_the_item_bootstrap_matches_the_analytic_errors_when_the_model_holds(kind):
    fit = calibrate(two_pl(120, 200, 0, spread=0.3 * (kind == "2pl")).responses, kind)
    assert (fit.bootstrap(replicates=60).abilities["se"] / fit.abilities["se"]).median() == pytest.approx(1, abs=0.12)


def test_the_subtask_bootstrap_covers_where_subtasks_have_skills_of_their_own():
    random = np.random.default_rng(0)
    subtask = np.arange(480) // 40
    theta = random.normal(size=150)
    chance = expit(theta[:, None] + random.normal(0, 0.8, (150, 12))[:, subtask] - random.normal(size=480))
    fit = calibrate(
        Responses.from_matrix(random.random(chance.shape) < chance),
        "2pl",
        items=pd.DataFrame({"item": range(480), "subtask": subtask}),
    )
    truth = (theta - theta.mean()) / theta.std()
    assert (
        covered(fit.abilities, truth) < 0.8
        and 0.9 <= covered(fit.bootstrap("subtask", replicates=60).abilities, truth) <= 0.99
    )


def test_the_lineage_bootstrap_widens_item_errors_for_near_copies():
    data = two_groups(0, size=150, items=60, lineages=12)
    fit = calibrate(data.responses, "2pl")
    ratio = fit.bootstrap("lineage", data.lineages, replicates=40).items["intercept_se"] / fit.items["intercept_se"]
    assert 1.6 < ratio.median() < 2.6
    with pytest.raises(InsufficientData, match="needs 4"):
        fit.bootstrap("lineage", by_position(np.arange(300) % 2))
    with pytest.raises(BadInput, match="items="):
        fit.bootstrap("subtask")
