import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import torch
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

from itemlake import BadInput, InsufficientData, Responses, invariance
from itemlake.measure.invariance.item_tests import ItemTests
from itemlake.measure.invariance.levels import invariance_levels
from itemlake.measure.invariance.logistic import logistic_tests
from itemlake.measure.invariance.mantel_haenszel import from_tables
from itemlake.measure.invariance.panel import Panel
from tests.reference import MIRT, expand
from tests.simulated import by_position, two_groups

CPU = torch.device("cpu")


def item_tests(data, **settings):
    return invariance(data.responses, data.groups, lineages=data.lineages, multigroup=False, **settings)


def test_the_published_vector():
    tests = from_tables(np.array([(20, 30, 10, 40), (35, 15, 25, 25), (45, 5, 40, 10)]).T[:, :, None])
    assert [tests.delta[0], tests.se[0] / 2.35, stats.chi2.isf(tests.p_value[0], 1)] == pytest.approx(
        [-2.085163, 0.273294, 9.874286], abs=1e-6
    )


def test_mantel_haenszel_agrees_with_statsmodels():
    data = two_groups(0, items=40, shifted=0.1)
    ours = item_tests(data, purify=False).items
    scores = data.responses.scores
    totals = scores.sum(1)
    focal = np.arange(600) >= 300
    strata = pd.qcut(totals, 20, labels=False, duplicates="drop")
    for item in range(8):
        tables = [
            np.bincount((2 * focal + 1 - scores[:, item].astype(int))[strata == k], minlength=4).reshape(2, 2)
            for k in np.unique(strata)
        ]
        theirs = StratifiedTable(tables)
        # The same sums of whole numbers, so only rounding differs.
        expected = [
            -2.35 * theirs.logodds_pooled,
            2.35 * theirs.logodds_pooled_se,
            theirs.test_null_odds(correction=True).pvalue,
        ]
        # Where the continuity correction overshoots zero, we stop at zero and statsmodels squares the overshoot.
        expected[2] = 1 if ours.loc[item, "p_value"] == 1 and expected[2] > 0.8 else expected[2]
        assert ours.loc[item, ["delta", "delta_se", "p_value"]].tolist() == pytest.approx(expected, rel=1e-6, abs=1e-12)


@pytest.mark.parametrize(("size", "items", "tolerance"), [(300, 12, 1e-3), (600, 400, 0.015)])
def test_logistic_agrees_with_statsmodels(size, items, tolerance):
    """The larger panel is pooled by matching score, which moves an estimate by a few hundredths of its error."""
    data = two_groups(0, size=size, items=items, shifted=0.25)
    panel = Panel(data.responses, np.arange(2 * size) >= size, np.arange(2 * size))
    x = panel.matching_covariate(np.ones(items, dtype=bool))
    ours = logistic_tests(panel, x, CPU, firth=False)
    design = np.column_stack([np.ones(len(x)), x, panel.focal, x * panel.focal])
    for item in range(6):
        m1 = sm.Logit(panel.scores[:, item], design[:, :2]).fit(disp=False)
        m2 = sm.Logit(panel.scores[:, item], design[:, :3]).fit(disp=False)
        m3 = sm.Logit(panel.scores[:, item], design[:, :4]).fit(disp=False)
        # Ours runs in single precision.
        got = [
            ours.uniform.delta[item] / 2.35,
            ours.uniform.se[item] / 2.35,
            ours.slope_difference[item],
            ours.p_either[item],
        ]
        assert got == pytest.approx(
            [m2.params[2], m2.bse[2], m3.params[3], stats.chi2.sf(2 * (m3.llf - m1.llf), 2)], abs=tolerance
        )


def test_separation_gives_finite_logistic_estimates():
    data = two_groups(0, size=40, items=30)
    data.responses.scores[:, 0] = np.arange(80) >= 40
    first = item_tests(data).items.iloc[0]
    assert first["ets_class"] == "C" and 5 < first["logistic_delta"] < 40 and first["q_uniform"] < 1e-6


def test_multigroup_fits_agree_with_r_mirt():
    scores = np.vstack([expand(MIRT["groups"][side]) for side in ("reference", "focal")])
    panel = Panel(Responses.from_matrix(scores), np.arange(1200) >= 600, np.arange(1200))
    freed = np.arange(8) == 0
    levels = invariance_levels(panel, freed, lambda half: freed, 0, CPU, priors=False)
    for row in levels.table.to_dict("records"):
        # The two use different quadratures, and both stop just short of the maximum.
        assert {name: row[name] for name in MIRT["groups"][row["level"]]} == pytest.approx(
            MIRT["groups"][row["level"]], abs=0.02
        )
    assert len(levels.table) == 4


def test_ets_classes():
    tests = ItemTests(
        np.array([0.9, 2.0, -1.2, 1.6, -2.5, np.nan]), np.full(6, 0.4), np.array([0.01, 0.2, 0.01, 0.001, 0, np.nan])
    )
    assert tests.ets_classes().tolist() == ["A", "A", "B", "B", "C", None]


@pytest.mark.parametrize("settings", [{}, {"observed": 0.6}, {"lineages": 24}, {"precision": 30, "items": 500}])
def test_no_dif_gives_nominal_errors(settings):
    result = item_tests(two_groups(1, **settings))
    items = result.items
    assert items["flagged"].mean() <= 0.02
    assert bool(result.diagnostics["warnings"]) == ("lineages" in settings), "Only 24 lineages have little power."
    assert 0.92 <= ((items["low"] < 0) & (items["high"] > 0)).mean() <= 0.98
    assert all((items[name] < 0.05).mean() < 0.09 for name in ("p_value", "p_uniform", "p_nonuniform"))


def test_unknown_lineages_are_inferred_and_wrong_ones_draw_a_warning():
    data = two_groups(1, lineages=24)
    result = invariance(data.responses, data.groups, multigroup=False)
    assert not result.items["flagged"].any() and result.diagnostics["effective_models"] == pytest.approx(24, rel=0.1)
    assert "lineages were inferred" in result.diagnostics["warnings"][0]
    unrelated = {model: model for model in data.responses.models}
    misled = invariance(data.responses, data.groups, lineages=unrelated, multigroup=False)
    assert misled.items["flagged"].mean() > 0.1 and "near-copies" in misled.diagnostics["warnings"][0]


def test_shifted_items_are_found_and_their_impact_shown():
    data = two_groups(2, shifted=0.1)
    result = invariance(data.responses, data.groups)
    flagged = result.items["flagged"]
    assert flagged[data.shifted].mean() >= 0.85 and (~data.shifted[flagged]).mean() <= 0.15
    assert result.items["delta"][data.shifted].mean() == pytest.approx(2.35 * 1.2, abs=0.25)
    assert result.summary.loc[0, "supported_level"] == "partial" and result.summary.loc[0, "curve_gap"] > 0.01
    pools = result.impact.set_index("pool")
    assert pools.loc["unflagged", "gap"] < pools.loc["unflagged", "random_gap_low"] < pools.loc["all", "gap"]


def test_a_change_of_slope_is_non_uniform_dif():
    data = two_groups(0, size=500, items=100, shifted=0.1, slope_ratio=2.5)
    found = item_tests(data).items["q_nonuniform"] < 0.05
    assert found[data.shifted].mean() >= 0.7 and found[~data.shifted].mean() < 0.05


def test_the_replication_mode_follows_the_study():
    data = two_groups(0, size=600, items=300, shifted=0.1)
    study = item_tests(data, mode="bbh-study")
    standard = item_tests(data)
    assert study.items["flagged"][data.shifted].mean() > 0.85 and 10 < study.summary.loc[0, "usable_strata"] <= 20
    assert study.items["delta_se"].median() < 0.95 * standard.items["delta_se"].median()
    assert "flags too much" in study.diagnostics["warnings"][0]


def test_groups_are_compared_with_the_rest_or_a_reference():
    responses = two_groups(0, size=50, items=40, gap=0).responses
    groups = by_position(["a"] * 40 + ["b"] * 30 + ["c"] * 25 + ["tiny"] * 5)

    def pairs(**settings):
        return (
            invariance(responses, groups, multigroup=False, **settings)
            .summary[["reference", "focal", "n_reference"]]
            .values.tolist()
        )

    assert pairs() == [["rest", "a", 60], ["rest", "b", 70], ["rest", "c", 75]]
    assert pairs(reference="c") == [["c", "a", 25], ["c", "b", 25]]


def test_what_cannot_be_tested_says_why():
    with pytest.raises(InsufficientData, match="20 models"):
        item_tests(two_groups(0, size=15, items=20))
    with pytest.raises(InsufficientData, match="lineages"):
        item_tests(two_groups(0, size=40, items=20, lineages=4))
    with pytest.raises(InsufficientData, match="overlap"):
        item_tests(two_groups(0, size=40, items=200, gap=9))
    with pytest.raises(BadInput, match="No name in groups"):
        invariance(two_groups(0, size=15, items=20).responses, {"gpt": "a"})
