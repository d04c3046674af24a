import numpy as np
import pandas as pd
import pytest

from itemlake import BadInput, InsufficientData, explain_ability, training_signal
from itemlake.checkpoints import with_runs_as_lineages
from itemlake.measure.core.consistency import coefficient_alpha
from tests import simulated_progress as simulated
from tests.simulated import two_pl

FACTORS = ["llm", "scaffold"]


def test_effects_are_found_with_their_worth_in_points():
    world = simulated.agents(0, items=300, scaffold_sd=0.6)
    found = explain_ability(world.frame, world.models, FACTORS)
    for _, own in found.effects.groupby("factor"):
        truth = world.truth[own["level"]].to_numpy()
        assert (own["effect"] - (truth - truth.mean())).abs().mean() < 0.15
        assert (own["points"] / own["effect"]).between(13, 21).all()
    assert found.diagnostics["held_out_error"] < 0.6 * found.diagnostics["held_out_error_of_mean"]


def test_a_held_out_prediction_is_that_of_a_fit_without_the_model():
    world = simulated.agents(1)
    row = explain_ability(world.frame, world.models, FACTORS).held_out.iloc[0]
    refit = explain_ability(world.frame[world.frame["model"] != row["model"]], world.models, FACTORS)
    assert refit.predict(world.models[world.models["model"] == row["model"]]) == pytest.approx(
        row["predicted"], abs=0.01
    )


def test_a_design_that_cannot_tell_two_causes_apart_gets_no_effect():
    world = simulated.agents(0)
    found = explain_ability(world.frame, world.models.assign(scaffold="for " + world.models["llm"]), FACTORS)
    assert found.effects["effect"].isna().all() and found.factors["share"].count() == 1
    assert "cannot be told from the other factors" in repr(found)
    found.plot()


def test_a_number_gets_a_slope():
    world = simulated.agents(2)
    models = world.models.assign(size=4 ** world.truth[world.models["llm"]].to_numpy())
    (slope,) = explain_ability(world.frame, models, ["size", "scaffold"]).effects.query("factor == 'size'").itertuples()
    assert slope.level == "per doubling" and slope.effect == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("gift", [0, 1.5])
def test_only_a_real_gift_for_some_items_is_flagged(gift):
    world = simulated.agents(3, gift=gift)
    features = explain_ability(world.frame, world.models, FACTORS, items=world.items, features="language").features
    strongest = features.sort_values("p_value").iloc[0]
    assert strongest["flagged"] == bool(gift)
    assert not gift or (strongest["level"], strongest["value"], strongest["points"] > 10) == ("s0", "a", True)


def test_a_factor_must_be_a_column():
    world = simulated.agents(0)
    with pytest.raises(BadInput, match="no effort column"):
        explain_ability(world.frame, world.models, ["llm", "effort"])


def test_the_task_that_carries_signal_and_the_runs_that_differ():
    world = simulated.training(0, final=(0, 0, 1.2, 2.8, -1.2), items=600)
    found = training_signal(world.frame, world.models, items=world.items)
    flat, learned = found.tasks.sort_values("item").itertuples()
    assert learned.snr > 3 * flat.snr
    assert learned.rises_from in (3000, 4000) and learned.decides_from <= 5000 and np.isnan(flat.rises_from)
    alike = found.differences[~found.differences["differ"]]
    assert alike[["run_a", "run_b"]].to_numpy().tolist() == [["run0", "run1"]]
    assert np.corrcoef(found.abilities["theta"], world.truth[found.abilities["model"].astype(int)])[0, 1] > 0.97


def test_one_run_shows_its_noise_and_two_checkpoints_at_one_step_are_refused():
    world = simulated.training(0, final=(0,), items=60)
    found = training_signal(world.frame, world.models)
    assert found.tasks["snr"].isna().all() and found.tasks["noise"].gt(0).all() and found.differences.empty
    found.plot()
    with pytest.raises(InsufficientData, match="two checkpoints at step 0"):
        training_signal(world.frame, world.models.assign(step=world.models["step"] // 2000))


def test_a_checkpoint_with_no_lineage_takes_its_name_less_the_step():
    names = ["a-7b@step100", "a-7b/checkpoint-200", "a-7b_iter_3k", "b-1500", "mine@step1", "gpt-4"]
    models = pd.DataFrame({"model": names, "step": [1, 2, 3, 4, 5, None], "lineage": [None] * 4 + ["given", None]})
    assert with_runs_as_lineages(models)["lineage"].tolist() == ["a-7b", "a-7b", "a-7b", "b", "given", None]


def test_copies_of_a_model_do_not_narrow_alphas_interval():
    scores = two_pl(20, 30, 0).scores
    copied = coefficient_alpha(np.tile(scores, (5, 1)), np.tile(np.arange(20), 5))
    assert vars(copied) == pytest.approx(vars(coefficient_alpha(scores)))
