"""False flags, power and coverage of the drift tests, on four simulated cohorts that grow stronger."""

from collections import defaultdict
from dataclasses import dataclass

from itemlake import drift
from tests.simulated import growing_cohorts
from tests.validation.bands import NOMINAL_COVERAGE, NOMINAL_SIZE, Band, at_least, at_most, covers, share

SEEDS = range(100, 110)

FEW_FLAGGED = at_most(0.05)
MOST_FOUND = at_least(0.85)
NO_ANCHORS = at_most(0)
# The docs give 93.6% to 94.6%.
ABILITY_COVERAGE = NOMINAL_COVERAGE.but(0.936)


@dataclass(frozen=True)
class Case:
    name: str
    world: dict
    # This many subtasks change, and they come first.
    changed: int = 0
    unchanged_flagged: Band = FEW_FLAGGED
    pairs: Band = NOMINAL_SIZE


CASES = [
    Case("cohorts only grow stronger", {}),
    Case(
        "4 of 24 discriminations × 1.6 in one cohort",
        {"factor": 1.6},
        changed=4,
        unchanged_flagged=at_most(0.10),
        # Half of the pairs hold the changed cohort, and are to be found. The other half differ only by chance.
        pairs=Band(MOST_FOUND.low / 2, (1 + NOMINAL_SIZE.high) / 2),
    ),
    Case("no drift, 40 lineages with their own profiles", {"lineages": 40}),
    Case("no drift, 200 right/wrong items", {"binary": True, "subtasks": 200}),
]


def outcomes(case):
    by_seed = defaultdict(list)
    for seed in SEEDS:
        responses, cohorts, theta, lineages = growing_cohorts(seed, **case.world)
        result = drift(responses, cohorts, lineages=lineages)
        changed = result.items[: case.changed]
        unchanged = result.items[case.changed :]
        by_seed["unchanged flagged"].append(unchanged["drifted"])
        by_seed["unchanged significant"].append(unchanged["p_value"] <= 0.05)
        by_seed["found"].append(changed["drifted"])
        by_seed["anchors"].append(changed["anchor"])
        by_seed["pairs"].append(result.pairs["p_value"] <= 0.05)
        by_seed["covered"].append(covers(result.abilities, (theta - theta.mean()) / theta.std()))
    return by_seed


def main(card):
    card.header(
        "case",
        "unchanged flagged",
        "unchanged with p ≤ 0.05",
        "changed found",
        "changed as anchors",
        "pairs with p ≤ 0.05",
        "abilities covered",
    )
    for case in CASES:
        by_seed = outcomes(case)
        card.row(
            case.name,
            share(by_seed["unchanged flagged"], case.unchanged_flagged),
            share(by_seed["unchanged significant"], NOMINAL_SIZE),
            share(by_seed["found"], MOST_FOUND) if case.changed else "",
            share(by_seed["anchors"], NO_ANCHORS) if case.changed else "",
            share(by_seed["pairs"], case.pairs),
            share(by_seed["covered"], ABILITY_COVERAGE),
        )
