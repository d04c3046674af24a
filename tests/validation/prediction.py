"""Error rates and coverage of the LLTM, the skill profiles and the detection families."""

import numpy as np

import itemlake
from tests import simulated_prediction as simulated
from tests.report import print_header, print_row

SEEDS = 100


def inside(truth, table, low="low", high="high"):
    return np.mean((table[low] <= truth) & (truth <= table[high]))


def main():
    found = {}

    def record(name, value):
        found.setdefault(name, []).append(value)

    for seed in range(SEEDS):
        truth = simulated.explained(seed)
        result = itemlake.explain_difficulty(truth.frame, truth.items, ["steps", "topic", "noise"])
        record("LLTM effects covered", inside(np.array([0.5, 0, 1, 0]), result.effects))
        record("LLTM share covered", inside(truth.share, result.shares.iloc[0]))
        record("useless feature significant at 5%", result.shares["p_value"].iloc[2] < 0.05)
        truth = simulated.explained(seed, models=12, items=600, effect=2, residual=3, ease=5)
        result = itemlake.explain_difficulty(truth.frame, truth.items, ["steps", "topic"])
        record("at the ceiling: effects covered", inside(np.array([1, 0, 2]), result.effects))
        record("at the ceiling: share covered", inside(truth.share, result.shares.iloc[0]))
        truth = simulated.skilled(seed)
        result = itemlake.profile_skills(truth.frame, truth.items)
        at = result.profiles["model"].astype(int), result.profiles["skill"].astype(int)
        means = np.column_stack([truth.chance[:, truth.skill == skill].mean(1) for skill in range(6)])
        record("skill edges covered", inside(truth.edges[at], result.profiles))
        record("skill scores covered", inside(means[at], result.profiles, "score_low", "score_high"))
        record("real skills found", result.test["p_value"][0] <= 0.05)
        null = simulated.skilled(seed, spread=0)
        record(
            "meaningless labels significant at 5%",
            itemlake.profile_skills(null.frame, null.items).test["p_value"][0] <= 0.05,
        )
    for seed in range(SEEDS // 2):
        for family in ("common", "by-subtype", "cascade"):
            truth = simulated.detections(seed, family)
            result = itemlake.rate_detectors(truth.frame)
            record(f"detection family found: {family}", result.family == family)
            record("d′ covered", inside(truth.sensitivity, result.detectors, "sensitivity_low", "sensitivity_high"))
    print_header("what", "rate")
    for name, values in found.items():
        print_row(name, f"{np.mean(values):.1%}")
