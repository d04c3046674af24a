import numpy as np
import pandas as pd

from itemlake import Responses, calibrate, sparsity_study
from itemlake.measure.core.ranks import rank_correlation
from itemlake.measure.missingness import published_design, sparsity
from itemlake.report.sparsity import draw
from tests.simulated import two_pl


def test_the_published_study_lands_inside_its_bands(cli, tmp_path):
    finished = cli("sparsity", "--output", tmp_path)
    assert finished.status == 0 and (tmp_path / "heat-maps.png").stat().st_size > 10_000
    biased = pd.read_csv(tmp_path / "conditions.csv").query("mask == 'biased'")
    product = (biased["sparsity"] - 0.35) * (biased["gap"] - 2.75)
    interaction = (product * (1 - biased["rho_average"])).sum() / (product**2).sum()
    assert len(biased) == 150 and 0.16 <= interaction <= 0.22 and f"{interaction:.3f}" in finished.out
    assert 0.15 <= biased["rho_average"].iloc[-1] <= 0.55 and biased["rho_irt"].min() >= 0.98


def test_a_users_own_pattern_keeps_who_meets_hard_items(tmp_path):
    truth = two_pl(30, 200, 0)
    matched = np.abs(truth.theta[:, None] - truth.difficulty) < 1.2
    study = sparsity_study(Responses.from_matrix(np.where(matched, truth.scores, np.nan)), replicates=2)
    widest = study.conditions.query("gap == 5").set_index("mask")
    assert widest.loc["yours", "rho_average"] < widest.loc["random", "rho_average"] - 0.05
    assert widest["rho_irt"].min() > 0.9 and draw(study.conditions, tmp_path)[0].exists()
    assert study.diagnostics["warnings"] == ()


def test_simulated_fits_that_run_out_of_passes_say_so(monkeypatch):
    monkeypatch.setattr(sparsity, "ROUGH_TOLERANCE", 0)
    monkeypatch.setattr(sparsity, "ROUGH_PASSES", 3)
    study = sparsity_study(two_pl(12, 30, 0, observed=0.7).responses, replicates=2)
    assert study.diagnostics["warnings"] == ("40 of 40 simulated fits did not converge, so rho_irt may be too low.",)


def test_the_2pl_finds_the_order_at_the_studys_hardest_corner():
    random = np.random.default_rng(0)
    place = np.linspace(0, 1, 10)
    theta = published_design.ability_at(place)
    chances = published_design.chance_of_passing(theta[:, None], place, 5.0)
    correlations = []
    for _ in range(40):
        models, items = np.nonzero(published_design._draw_mask((1.001 - abs(place[:, None] - place)) ** 2, 0.7, random))
        scores = random.binomial(100, chances[models, items]) / 100
        rows = pd.DataFrame({"model": models, "item": items, "score": scores, "attempts": 100})
        abilities = calibrate(rows, "2pl").abilities
        correlations.append(rank_correlation(abilities["theta"].to_numpy(), theta[abilities["model"].astype(int)]))
    assert np.mean(correlations) >= 0.98 and min(correlations) > 0.8
