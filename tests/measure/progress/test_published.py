"""Figures that others computed, on the real data."""

import numpy as np
import pandas as pd
import pytest

import itemlake
from tests.real import table


@pytest.fixture
def published(real_data):
    def read(name, quantity):
        return pd.read_csv(real_data / name / "published.csv").query("quantity == @quantity").set_index("name")

    return read


def test_the_epoch_mode_gives_the_papers_figures(published):
    index = itemlake.capability_index(table("epoch-index"), table("epoch-index", "models"), mode="epoch")
    benchmarks = index.benchmarks.set_index("benchmark")
    found = {
        "capability": index.abilities.set_index("model")["theta"],
        "difficulty": benchmarks["difficulty"],
        "slope": benchmarks["discrimination"],
    }
    for quantity, own in found.items():
        theirs = published("epoch-index", quantity)["value"]
        assert own[theirs.index].to_numpy() == pytest.approx(theirs.to_numpy(), abs=0.005)
    assert index.trend["per_year"].tolist() == pytest.approx([0.716, 0.559], abs=0.001)
    assert index.trend["n_models"].tolist() == [179, 12]


def test_the_standard_mode_predicts_hidden_scores_better_than_calibrate(real_data):
    frame = table("epoch-index")
    is_hidden = np.arange(len(frame)) % 7 == 0
    hidden = frame[is_hidden]
    found = itemlake.capability_index(frame[~is_hidden], table("epoch-index", "models")).predict_intervals(hidden)
    plain = itemlake.calibrate(frame[~is_hidden]).predict(hidden)
    assert ((found["predicted"] - hidden["score"]) ** 2).mean() < 0.9 * ((plain - hidden["score"]) ** 2).mean()
    assert 0.92 <= hidden["score"].between(found["low"], found["high"]).mean() <= 0.98


def test_the_metr_mode_gives_the_six_horizons(published):
    theirs = published("swebench-horizons", "horizon_minutes_50")["value"]
    frame = table("swebench-horizons").query("model in @theirs.index")
    found = itemlake.time_horizons(frame, table("swebench-horizons", "items"), mode="metr").horizons.set_index("model")
    assert found["minutes_50"][theirs.index].to_numpy() == pytest.approx(theirs.to_numpy(), abs=0.02)
    assert found["extrapolated"].sum() == 2


@pytest.mark.parametrize(
    ("benchmark", "scores", "costs"), [("swe_bench", 42, 33), ("swt_bench", 34, 30), ("gaia", 43, 17)]
)
def test_the_openhands_mode_gives_its_figures_as_far_as_they_follow_from_its_rows(published, benchmark, scores, costs):
    name = f"openhands_{benchmark}"
    own = itemlake.cost_frontier(table("openhands-costs", benchmark=name), mode="openhands").models.set_index("model")
    resolved, paid = (
        published("openhands-costs", quantity).groupby("benchmark").get_group(name)["value"]
        for quantity in ("percent_resolved", "cost_per_instance")
    )
    assert (100 * own["score"] - resolved).abs().le(0.15).sum() == scores
    assert (own["cost"] / paid - 1).abs().le(0.05).sum() == costs
    if benchmark == "swe_bench":
        assert (own["on_frontier"].sum(), own["compared"].sum()) == (4, 40)


def test_signal_and_noise_on_pythia(real_data):
    frame = table("pythia-checkpoints", metric="acc")
    tasks = itemlake.training_signal(frame, table("pythia-checkpoints", "models")).tasks.set_index("item")
    expected = {"arc_easy": 55.2, "lambada_openai": 37.1, "winogrande": 22.5, "logiqa": 8.3, "wsc": 6.9}
    assert tasks["snr"][list(expected)].round(1).to_dict() == expected
    assert tasks["rises_from"].notna()[["arc_easy", "logiqa"]].tolist() == [True, False]


@pytest.mark.parametrize(("name", "verdict"), [("swebench-verified", "saturated"), ("terminal-bench-2", "noisy")])
def test_saturation_reads_the_right_way_round(real_data, name, verdict):
    assert itemlake.benchmark_life(table(name), table(name, "models")).summary["verdict"].item() == verdict
    assert itemlake.audit(table(name)).diagnostics["verdict"] == verdict


def test_scaffolds_predict_terminal_bench_better_than_the_llm_alone(real_data):
    found = itemlake.explain_ability(
        table("terminal-bench-2"), table("terminal-bench-2", "models"), ["llm", "scaffold"]
    )
    assert found.diagnostics["held_out_error"] < found.diagnostics["held_out_error_of_mean"]
    assert found.effects["level"][found.effects["effect"].isna()].tolist() == ["Claude 4.5 Sonnet", "Multiple", "MAYA"]
