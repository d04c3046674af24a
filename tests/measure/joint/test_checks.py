import pandas as pd
from sklearn.metrics import roc_auc_score

from itemlake import calibrate_jointly
from tests.simulated_judging import several_sources


def test_hidden_answers_and_held_out_models():
    scores, rewards, _, _ = several_sources(0, models=24, items=15, prompts=120, noise=1.0)
    result = calibrate_jointly(scores, rewards, replicates=20, holdout=True, form_size=0.1)
    by_source = result.validation.set_index("source")
    assert (by_source["loss"] < by_source["loss_baseline"]).all() and (by_source["gain_high"] > 0).all()
    check = result.form_check.iloc[0]
    assert len(result.form) == check["size"] == 14 and check["n_models"] == 24
    assert check["spearman"] > 0.85 and check["error"] < check["random_error"]


def test_a_source_that_measures_something_else_is_seen_to_mislead():
    scores = several_sources(0, models=24, items=40)[0]
    rewards = several_sources(1, models=24, prompts=150, noise=1.0)[1]
    result = calibrate_jointly(scores, rewards, replicates=20, holdout=True)
    assert result.validation.set_index("source").loc["static", "gain_high"] < 0
    assert "better without the other sources" in repr(result)


def test_leaked_answers_are_the_surprising_ones():
    scores, rewards, _, _ = several_sources(0, noise=1.0)
    for rows, rise in ((scores, 1), (rewards, 2 * rewards["score"].std())):
        lowness = rows.groupby("model")["score"].transform("mean") + rows.groupby("item")["score"].transform("mean")
        is_low = (lowness < lowness.quantile(0.2)) & (rows["score"] < rows["score"].mean())
        rows["leaked"] = rows.index.isin(rows[is_low].sample(15, random_state=0).index)
        rows["score"] += rise * rows["leaked"]
    found = calibrate_jointly(scores, rewards, replicates=20).surprises
    cells = pd.concat([scores.assign(source="static"), rewards.assign(source="rewards")]).merge(found, how="left")
    for _, own in cells.groupby("source"):
        assert roc_auc_score(own["leaked"], own["surprise"].fillna(0)) > 0.9
