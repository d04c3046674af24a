"""Sentences that once said more than their tables did."""

import numpy as np
import pandas as pd

from itemlake.display.catalogue import CHARTS
from itemlake.display.findings import findings
from itemlake.measure.core.dropping import effect_of_dropping
from itemlake.measure.core.responses import Responses
from tests.simulated import tidy, two_pl


def audited(n_items, n_suspects, rival_share=np.nan):
    numbers = np.arange(n_items)
    table = {"item": numbers, "review_rank": 1 + numbers, "suspicion": (numbers < n_suspects) * 1.0, "pass_rate": 0.1}
    return {"item_audit": pd.DataFrame(table).assign(leading_wrong_share=rival_share, item_rest_r=np.nan)}


def test_one_suspect_is_not_as_grave_as_a_quarter_and_no_key_is_blamed_without_answers():
    (one,), (many,) = findings(audited(894, 1)), findings(audited(756, 188))
    assert (one.level, many.level) == ("note", "warning") and one.gravity < 0.01 < 0.2 < many.gravity
    assert "key" not in many.text and "key" in findings(audited(756, 188, rival_share=0.8))[0].text


def test_the_quality_chart_has_the_items_that_every_model_fails():
    (chart,) = (chart for chart in CHARTS if chart.name == "item_quality")
    assert sum(mark.y.count() for mark in chart.plot(audited(30, 4)).marks if mark.kind == "dots") == 30


def test_the_most_factors_that_were_tried_are_not_given_as_the_count():
    (found,) = findings({"factor_counts": pd.DataFrame({"kept": [True] * 8, "undecided": False})})
    assert "at least 8 abilities, which is the most that were looked for" in found.text


def test_no_judge_is_named_best_among_ties_or_with_the_larger_error():
    def said(correlations):
        table = pd.DataFrame({"judge": ["a", "b"], "correlation": correlations, "mean_absolute_error": [1.2, 0.7]})
        table = table.assign(correlation_low=table["correlation"] - 0.05, correlation_high=table["correlation"] + 0.05)
        quality = table[["judge"]].assign(human=False, severity=0, severity_low=0, severity_high=0)
        quality = quality.assign(self_preference=0, self_preference_se=1)
        return findings({"judge_agreement": table, "judge_quality": quality})[0].text

    assert said([0.47, 0.44]).startswith("No judge clearly agrees best")
    assert "but b comes closest" in said([0.7, 0.4]) and said([0.4, 0.7]).startswith("b agrees best")


def test_dropping_the_items_that_flatter_a_model_changes_the_ranking_and_random_ones_seldom_do():
    scores = two_pl(12, 200, 0).scores
    weakest = scores.mean(1).argmin()
    scores[:, :100] = (np.arange(12) == weakest)[:, None]
    responses = Responses.from_matrix(scores)
    effect = effect_of_dropping(responses, np.arange(200) < 100)
    assert effect.furthest_move >= 9 and effect.new_leader == str(scores[:, 100:].mean(1).argmax())

    thin = Responses.from_frame(tidy(two_pl(300, 200, 0, observed=0.1).scores))
    masks = np.random.default_rng(0).random((20, len(thin.items))) < 0.2
    assert sum(effect_of_dropping(thin, mask).beyond_random for mask in masks) <= 3
    np.testing.assert_array_equal(np.vstack([band.scores for band in thin.in_bands(128)]), thin.matrix())
