"""How often the intervals of strengths and ranks cover, on simulated votes."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from itemlake import rank_preferences
from tests.simulated_judging import votes
from tests.validation.bands import COVERAGE_TARGET, Band, at_least, covers, share

SEEDS = range(100, 200)
STRENGTH = np.linspace(-1.2, 1.2, 20)
# Intervals of ranks are conservative.
RANK_COVERAGE = at_least(0.95)


@dataclass(frozen=True)
class Case:
    name: str
    world: dict
    settings: dict = field(default_factory=dict)
    without_ids: Band = COVERAGE_TARGET


CASES = [
    Case("independent votes", {}),
    Case(
        "Davidson ties, position and length",
        {"nu": 0.8, "position": 0.3, "length": 0.4},
        {"ties": "davidson", "position": True, "style": ["length"]},
    ),
    Case("ties as half wins", {"nu": 1.0}),
    # Without the prompts' ids, votes on one prompt are taken as independent.
    Case(
        "strength varies by prompt, 100 prompts",
        {"quirks": 0.8, "prompts": 100},
        without_ids=COVERAGE_TARGET.but(0.885),
    ),
    Case("the same, 15 prompts", {"quirks": 0.8, "prompts": 15}, without_ids=COVERAGE_TARGET.but(0.628)),
]


def ratings(battles, case):
    return rank_preferences(battles, **case.settings).ratings.set_index("model").sort_index()


def true_ratings(case):
    """Half wins and quirks both draw strengths in, so the truth is what endless votes would give."""
    world = case.world | {"prompts": 200_000}
    endless, _ = votes(0, count=4_000_000, strength=STRENGTH, **world)
    return ratings(endless.drop(columns="item"), case)


def main(card):
    card.header("20 models, 6,000 votes", "strengths covered", "ranks covered", "without the prompts' ids")
    for case in CASES:
        truth = true_ratings(case)
        covered = defaultdict(list)
        for seed in SEEDS:
            battles, _ = votes(seed, strength=STRENGTH, **case.world)
            with_ids = ratings(battles, case)
            without_ids = ratings(battles.drop(columns="item"), case)
            covered["strength"].append(covers(with_ids, truth["strength"]))
            covered["rank"].append(covers(with_ids, truth["rank"], "rank_"))
            covered["without ids"].append(covers(without_ids, truth["strength"]))
        card.row(
            case.name,
            share(covered["strength"], COVERAGE_TARGET),
            share(covered["rank"], RANK_COVERAGE),
            share(covered["without ids"], case.without_ids),
        )
