"""How often the intervals of the judges' parameters cover, on simulated ratings."""

import numpy as np
from scipy.special import expit

from itemlake import rate_judges
from tests.simulated_judging import HRM_BIAS, HRM_SPREAD, NOISE, SEVERITY, panel, rated_by_categories, verdicts
from tests.validation.bands import COVERAGE_TARGET, covers, share

SEEDS = range(100, 400)
FAVOUR = 0.3


def covered(seed):
    judges = rate_judges(panel(seed, missing=0.2, favour=FAVOUR)).judges
    raters = rate_judges(rated_by_categories(seed)).judges
    detected = rate_judges(verdicts(seed), features=["length"])
    # The judge's lean towards length, of 0.5, adds its square to the variance of the noise.
    d_prime = 1.5 / np.sqrt(1 + 0.5**2)
    return {
        "severity": covers(judges, SEVERITY, "severity_"),
        "noise": covers(judges, NOISE, "noise_"),
        "self-preference": covers(judges[:1], FAVOUR, "self_preference_"),
        "rater model: bias": covers(raters, HRM_BIAS, "hrm_bias_"),
        "rater model: noise": covers(raters, HRM_SPREAD, "hrm_noise_"),
        "d′": covers(detected.agreement, d_prime, "d_prime_"),
        "criterion shift": covers(detected.effects, -0.5, "criterion_shift_"),
        "sensitivity shift, truly none": covers(detected.effects, 0, "sensitivity_shift_"),
        "corrected rate": covers(detected.corrected, expit(np.linspace(-1, 1, 10))),
    }


def main(card):
    card.header("estimate", "interval covers")
    by_seed = [covered(seed) for seed in SEEDS]
    for name in by_seed[0]:
        card.row(name, share([found[name] for found in by_seed], COVERAGE_TARGET))
