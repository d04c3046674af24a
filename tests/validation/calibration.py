import numpy as np

from itemlake import calibrate
from tests.report import print_header, print_row
from tests.simulated import two_pl

CASES = [
    (12, 2000, 20, {}),
    (30, 1000, 20, {}),
    (100, 500, 20, {}),
    (400, 5000, 5, {}),
    (400, 5000, 5, {"bimodal": True}),
    (100, 500, 20, {"bimodal": True}),
    (2000, 5000, 2, {}),
    (1000, 10000, 2, {"observed": 0.1}),
    (500, 20, 50, {}),
]


def main():
    print_header("models × items", "seeds", "ability", "discrimination", "difficulty", "rank")
    for models, items, seeds, settings in CASES:
        coverage = []
        for seed in range(seeds):
            truth = two_pl(models, items, seed, **settings)
            fit = calibrate(truth.responses, "2pl")
            difficulty = (truth.difficulty - truth.theta.mean()) / truth.theta.std()
            checks = [
                (fit.abilities, "", truth.standard_theta),
                (fit.items, "discrimination_", truth.standard_discrimination),
                (fit.items, "difficulty_", difficulty),
                (fit.abilities, "rank_", models - truth.theta.argsort().argsort()),
            ]
            coverage.append(
                [
                    ((table[f"{name}low"] <= true) & (true <= table[f"{name}high"])).mean()
                    for table, name, true in checks
                ]
            )
        remark = ", bimodal" * ("bimodal" in settings) + ", 10% observed" * ("observed" in settings)
        print_row(f"{models:,} × {items:,}{remark}", seeds, *(f"{share:.1%}" for share in np.mean(coverage, 0)))
