import numpy as np
from scipy.special import expit

from itemlake import rate_judges
from tests.report import print_header, print_row
from tests.simulated_judging import HRM_BIAS, HRM_SPREAD, NOISE, SEVERITY, panel, rated_by_categories, verdicts


def inside(table, name, truth):
    return np.mean((table[f"{name}_low"] <= truth) & (truth <= table[f"{name}_high"]))


def covered(seed):
    judges = rate_judges(panel(seed, missing=0.2, favour=0.3)).judges
    rated, detected = rate_judges(rated_by_categories(seed)).judges, rate_judges(verdicts(seed), features=["length"])
    rates = detected.corrected.rename(columns={"low": "rate_low", "high": "rate_high"})
    return {
        "severity": inside(judges, "severity", SEVERITY),
        "noise": inside(judges, "noise", NOISE),
        "self-preference": inside(judges[:1], "self_preference", 0.3),
        "rater model: bias": inside(rated, "hrm_bias", HRM_BIAS),
        "rater model: noise": inside(rated, "hrm_noise", HRM_SPREAD),
        "d′": inside(detected.agreement, "d_prime", 1.5 / 1.25**0.5),
        "criterion shift": inside(detected.effects, "criterion_shift", -0.5),
        "sensitivity shift, truly none": inside(detected.effects, "sensitivity_shift", 0),
        "corrected rate": inside(rates, "rate", expit(np.linspace(-1, 1, 10))),
    }


def main():
    print_header("estimate", "interval covers")
    found = [covered(seed) for seed in range(100, 400)]
    for name in found[0]:
        print_row(name, f"{np.mean([one[name] for one in found]):.1%}")
