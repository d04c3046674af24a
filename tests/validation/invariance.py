"""False flags, power and coverage of the DIF tests, on two simulated groups."""

from collections import defaultdict
from dataclasses import dataclass

from itemlake import invariance
from tests.simulated import two_groups
from tests.validation.bands import NOMINAL_COVERAGE, Band, at_least, at_most, share, tally

SEEDS = range(100, 110)

FEW_FLAGGED = at_most(0.02)
MOST_FOUND = at_least(0.85)
FEW_FALSE = at_most(0.15)
# The level of invariance is to be right 9 times in 10. Few models or lineages may leave it undecided, but not wrong.
SCALAR = at_least(0.9)
NOT_SCALAR = at_most(0.1)
MAY_BE_UNDECIDED = Band()


@dataclass(frozen=True)
class Case:
    name: str
    world: dict
    withhold_lineages: bool = False
    clean_flagged: Band = FEW_FLAGGED
    clean_covered: Band = NOMINAL_COVERAGE
    found: Band = MOST_FOUND
    false_discoveries: Band = FEW_FALSE
    scalar: Band = SCALAR


CASES = [
    Case("no DIF", {}),
    Case("10% of items shifted by 1.2 logits", {"shifted": 0.1}, scalar=NOT_SCALAR),
    Case("no DIF, 24 lineages", {"lineages": 24}, scalar=MAY_BE_UNDECIDED),
    Case("the same, lineages withheld", {"lineages": 24}, withhold_lineages=True, scalar=MAY_BE_UNDECIDED),
    # So few lineages give almost no power.
    Case(
        "10% shifted, 24 lineages",
        {"lineages": 24, "shifted": 0.1},
        found=MOST_FOUND.but(0.132),
        scalar=NOT_SCALAR,
    ),
    Case("no DIF, 40% missing, unevenly", {"observed": 0.6}),
    Case("no DIF, 25 v 25 models", {"size": 25}, scalar=MAY_BE_UNDECIDED),
    Case("24 fractional scores, no DIF", {"precision": 30, "items": 24}),
    Case("24 fractional scores, 5 shifted", {"precision": 30, "items": 24, "shifted": 0.2}, scalar=NOT_SCALAR),
]


def outcomes(case):
    by_seed = defaultdict(list)
    for seed in SEEDS:
        data = two_groups(seed, **case.world)
        lineages = None if case.withhold_lineages else data.lineages
        result = invariance(data.responses, data.groups, lineages=lineages)
        items = result.items
        flagged = items["flagged"].to_numpy()
        clean = ~data.shifted
        tested = items[clean & items["delta"].notna()]
        by_seed["clean flagged"].append(flagged[clean])
        by_seed["clean covered"].append((tested["low"] < 0) & (tested["high"] > 0))
        by_seed["found"].append(flagged[data.shifted])
        by_seed["false"].append(clean[flagged])
        by_seed["scalar"].append(result.summary.loc[0, "supported_level"] == "scalar")
        by_seed["differ"].append(result.summary.loc[0, "items_differ"] == "yes")
    return by_seed


def main(card):
    card.header(
        "case",
        "clean items flagged",
        "their intervals cover",
        "shifted items found",
        "false discoveries",
        "scalar supported",
        "items said to differ",
    )
    for case in CASES:
        by_seed = outcomes(case)
        shifted = "shifted" in case.world
        card.row(
            case.name,
            share(by_seed["clean flagged"], case.clean_flagged, ".2%"),
            share(by_seed["clean covered"], case.clean_covered),
            share(by_seed["found"], case.found) if shifted else "",
            share(by_seed["false"], case.false_discoveries) if shifted else "",
            tally(by_seed["scalar"], case.scalar),
            tally(by_seed["differ"], Band() if shifted else at_most(0.05)),
        )
