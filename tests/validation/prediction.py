"""Error rates and coverage of the LLTM, the skill profiles and the detection families."""

from collections import defaultdict

import numpy as np

import itemlake
from tests import simulated_prediction as simulated
from tests.validation.bands import NOMINAL_COVERAGE, NOMINAL_SIZE, at_least, covers, share

SEEDS = range(100)
DETECTION_SEEDS = range(50)

ALWAYS = at_least(1)
BANDS = {
    "LLTM effects covered": NOMINAL_COVERAGE.but(0.91),
    "LLTM share covered": NOMINAL_COVERAGE,
    "useless feature significant at 5%": NOMINAL_SIZE,
    "at the ceiling: effects covered": NOMINAL_COVERAGE,
    "at the ceiling: share covered": NOMINAL_COVERAGE,
    "skill edges covered": NOMINAL_COVERAGE.but(0.928),
    "skill scores covered": NOMINAL_COVERAGE,
    "real skills found": ALWAYS,
    "meaningless labels significant at 5%": NOMINAL_SIZE,
    "detection family found: common": ALWAYS,
    "d′ covered": NOMINAL_COVERAGE.but(0.929),
    "detection family found: by-subtype": ALWAYS,
    "detection family found: cascade": ALWAYS,
}


def explanation(seed):
    truth = simulated.explained(seed)
    result = itemlake.explain_difficulty(truth.frame, truth.items, ["steps", "topic", "noise"])
    yield "LLTM effects covered", covers(result.effects, np.array([0.5, 0, 1, 0]))
    yield "LLTM share covered", covers(result.shares.iloc[0], truth.share)
    yield "useless feature significant at 5%", result.shares["p_value"].iloc[2] < 0.05


def explanation_at_the_ceiling(seed):
    truth = simulated.explained(seed, models=12, items=600, effect=2, residual=3, ease=5)
    result = itemlake.explain_difficulty(truth.frame, truth.items, ["steps", "topic"])
    yield "at the ceiling: effects covered", covers(result.effects, np.array([1, 0, 2]))
    yield "at the ceiling: share covered", covers(result.shares.iloc[0], truth.share)


def real_skills(seed):
    truth = simulated.skilled(seed)
    result = itemlake.profile_skills(truth.frame, truth.items)
    model = result.profiles["model"].astype(int)
    skill = result.profiles["skill"].astype(int)
    scores = np.column_stack([truth.chance[:, truth.skill == number].mean(1) for number in range(6)])
    yield "skill edges covered", covers(result.profiles, truth.edges[model, skill])
    yield "skill scores covered", covers(result.profiles, scores[model, skill], "score_")
    yield "real skills found", result.test["p_value"][0] <= 0.05


def meaningless_skills(seed):
    truth = simulated.skilled(seed, spread=0)
    result = itemlake.profile_skills(truth.frame, truth.items)
    yield "meaningless labels significant at 5%", result.test["p_value"][0] <= 0.05


def detection(seed):
    for family in ("common", "by-subtype", "cascade"):
        truth = simulated.detections(seed, family)
        result = itemlake.rate_detectors(truth.frame)
        yield f"detection family found: {family}", result.family == family
        yield "d′ covered", covers(result.detectors, truth.sensitivity, "sensitivity_")


def main(card):
    studies = dict.fromkeys([explanation, explanation_at_the_ceiling, real_skills, meaningless_skills], SEEDS)
    studies[detection] = DETECTION_SEEDS
    by_seed = defaultdict(list)
    for study, seeds in studies.items():
        for seed in seeds:
            for name, outcome in study(seed):
                by_seed[name].append(outcome)
    card.header("what", "rate")
    for name, outcomes in by_seed.items():
        card.row(name, share(outcomes, BANDS[name]))
