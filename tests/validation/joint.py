"""Whether the joint fit ranks simulated models better than either of its sources, and how often it covers."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from itemlake import calibrate, calibrate_jointly, rank_preferences
from tests.simulated_judging import several_sources
from tests.validation.bands import COVERAGE_TARGET, at_least, covers, mean, share

SEEDS = range(100, 140)


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    # The docs' Spearman correlations with the truth.
    joint: float
    scores_alone: float
    source_alone: float
    sizes: dict = field(default_factory=dict)


CASES = [
    Case("18 models, 60 items, 60 reward prompts", "rewards", joint=0.965, scores_alone=0.939, source_alone=0.956),
    Case("18 models, 60 items, 1,500 battles", "battles", joint=0.967, scores_alone=0.939, source_alone=0.954),
    Case(
        "40 models, 200 items, 100 reward prompts",
        "rewards",
        joint=0.987,
        scores_alone=0.980,
        source_alone=0.973,
        sizes={"models": 40, "items": 200, "prompts": 100},
    ),
]


def outcomes(case):
    by_seed = defaultdict(list)
    for seed in SEEDS:
        scores, rewards, battles, truth = several_sources(seed, **case.sizes)
        if case.source == "rewards":
            fit = calibrate_jointly(scores, rewards=rewards, replicates=30)
            source_alone = rewards.groupby("model")["score"].mean()
        else:
            fit = calibrate_jointly(scores, battles=battles, replicates=30)
            source_alone = rank_preferences(battles).ratings.set_index("model")["strength"]
        joint = fit.abilities.set_index("model").loc[truth.index]
        scores_alone = calibrate(scores).abilities.set_index("model")["theta"]
        by_seed["joint"].append(truth.corr(joint["theta"], method="spearman"))
        by_seed["scores"].append(truth.corr(scores_alone, method="spearman"))
        by_seed["source"].append(truth.corr(source_alone, method="spearman"))
        by_seed["covered"].append(covers(joint, truth))
    return by_seed


def main(card):
    card.header("simulated", "joint", "`calibrate` alone", "mean reward or Bradley-Terry alone", "intervals cover")
    gains = {}
    for case in CASES:
        by_seed = outcomes(case)
        card.row(
            case.name,
            mean(by_seed["joint"], at_least(case.joint)),
            mean(by_seed["scores"], at_least(case.scores_alone)),
            mean(by_seed["source"], at_least(case.source_alone)),
            share(by_seed["covered"], COVERAGE_TARGET),
        )
        # Seed by seed, which has less error than the columns' difference.
        better_alone = max(by_seed["scores"], by_seed["source"], key=np.mean)
        gains[case.name] = np.subtract(by_seed["joint"], better_alone)
    for name, gain in gains.items():
        card.sentence(f"With {name}, the joint fit beats the better source by", mean(gain, at_least(0)))
