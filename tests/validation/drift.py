import numpy as np

from itemlake import drift
from tests.report import print_header, print_row
from tests.simulated import growing_cohorts

SEEDS = 10
CASES = {
    "cohorts only grow stronger": {},
    "4 of 24 discriminations × 1.6 in one cohort": {"factor": 1.6},
    "no drift, 40 lineages with their own profiles": {"lineages": 40},
    "no drift, 200 right/wrong items": {"binary": True, "subtasks": 200},
}


def main():
    print_header(
        "case",
        "unchanged flagged",
        "unchanged with p ≤ 0.05",
        "changed found",
        "changed as anchors",
        "pairs with p ≤ 0.05",
        "abilities covered",
    )
    for name, settings in CASES.items():
        rows = []
        for seed in range(100, 100 + SEEDS):
            responses, cohorts, theta, lineages = growing_cohorts(seed, **settings)
            result = drift(responses, cohorts, lineages=lineages)
            count = 4 * ("factor" in settings)
            changed, same, truth = result.items[:count], result.items[count:], (theta - theta.mean()) / theta.std()
            covered = (result.abilities["low"] < truth) & (truth < result.abilities["high"])
            shares = (
                same["drifted"],
                same["p_value"] <= 0.05,
                changed["drifted"],
                changed["anchor"],
                result.pairs["p_value"] <= 0.05,
                covered,
            )
            rows.append([share.mean() for share in shares])
        print_row(name, *("" if np.isnan(share) else f"{share:.1%}" for share in np.mean(rows, 0)))
