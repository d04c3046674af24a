import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score, matthews_corrcoef

from itemlake import correct_scores, rate_judges
from itemlake.errors import BadInput, InsufficientData
from tests.simulated_editions import judged
from tests.simulated_judging import verdicts
from tests.validation.bands import covers


@pytest.mark.parametrize("design", [{}, {"binary": True}, {"same_items": False}])
def test_intervals_cover_and_the_judge_helps(design):
    found = []
    pairs = []
    for seed in range(50):
        ratings, here, in_general = judged(seed, **design)
        result = correct_scores(ratings)
        scores = result.scores.set_index("model").loc[here.index]
        errors = scores[["corrected", "labels_only", "judged"]].sub(here, axis=0) ** 2
        found.append(errors.assign(here=covers(scores, here), general=covers(scores, in_general, "general_")))
        gaps = result.differences
        pairs.extend(covers(gaps, gaps["model"].map(here) - gaps["other"].map(here)))
    means = pd.concat(found).mean()
    assert all(0.9 < share < 0.995 for share in (means["here"], means["general"], np.mean(pairs)))
    assert means["corrected"] < 0.85 * means["labels_only"] < means["judged"]


def test_as_many_more_labels_as_it_says_reach_the_width():
    wanted = correct_scores(judged(0, items=1000)[0], width=0.12).scores
    labelled = 50 + int(wanted["more_labels"].median())
    reached = correct_scores(judged(0, items=1000, labelled=labelled)[0]).scores
    assert (reached["high"] - reached["low"]).median() == pytest.approx(0.12, rel=0.15)


def test_unanimous_labels_leave_doubt_and_complete_ones_none():
    ratings = judged(0, binary=True)[0]
    unanimous = correct_scores(ratings.assign(score=ratings["score"].mask(ratings["judge"] == "human", 1))).scores
    assert (unanimous["low"] < 0.97).all()
    ratings, here, _ = judged(0, labelled=200)
    scores = correct_scores(ratings).scores.set_index("model").loc[here.index]
    np.testing.assert_allclose(scores[["low", "corrected", "high"]], np.tile(here, (3, 1)).T, atol=1e-6)


def test_it_warns_when_people_chose_what_to_label():
    ratings = judged(0, labelled=200)[0]
    by_judge = ratings.query("judge == 'llm'")
    worst = ratings.query("judge == 'human'").merge(by_judge[by_judge["score"] < 0][["model", "item"]])
    assert "not look like a random sample" in " ".join(
        correct_scores(pd.concat([by_judge, worst])).diagnostics["warnings"]
    )
    assert correct_scores(judged(0)[0]).diagnostics["warnings"] == ()


def test_refusals():
    ratings = judged(0, labelled=3)[0]
    with pytest.raises(InsufficientData, match="5 items"):
        correct_scores(ratings)
    with pytest.raises(InsufficientData, match="Name the humans"):
        correct_scores(ratings.replace({"judge": {"human": "panel"}}))
    with pytest.raises(BadInput, match="No judge is called"):
        correct_scores(ratings, ["nobody"])


def test_kappa_f1_and_mcc_are_those_of_scikit_learn():
    rows = verdicts(0, models=6, items=60)
    wide = rows.pivot_table(index=["model", "item"], columns="judge", values="score")
    (judge,) = set(wide) - {"human"}
    row = rate_judges(rows).agreement.set_index("judge").loc[judge]
    for name, measure in {"kappa": cohen_kappa_score, "f1": f1_score, "mcc": matthews_corrcoef}.items():
        assert row[name] == pytest.approx(measure(wide["human"], wide[judge]))
        assert row[f"{name}_low"] < row[name] < row[f"{name}_high"]
