"""How often a 2PL's 95% intervals cover simulated truth."""

from collections import defaultdict
from dataclasses import dataclass

from itemlake import calibrate
from tests.simulated import two_pl
from tests.validation.bands import COVERAGE_TARGET, at_least, covers, share

# A rank's interval spans every model that is not clearly above or below, so it may cover as often as it likes.
RANK_COVERAGE = at_least(0.95)


@dataclass(frozen=True)
class Case:
    models: int
    items: int
    seeds: int
    bimodal: bool = False
    observed: float = 1.0

    @property
    def name(self):
        name = f"{self.models:,} × {self.items:,}"
        if self.bimodal:
            name += ", bimodal"
        if self.observed < 1:
            name += f", {self.observed:.0%} observed"
        return name


CASES = [
    Case(12, 2000, seeds=20),
    Case(30, 1000, seeds=20),
    Case(100, 500, seeds=20),
    Case(400, 5000, seeds=5),
    Case(400, 5000, seeds=5, bimodal=True),
    Case(100, 500, seeds=20, bimodal=True),
    Case(2000, 5000, seeds=2),
    Case(1000, 10000, seeds=2, observed=0.1),
    Case(500, 20, seeds=50),
]


def main(card):
    card.header("models × items", "seeds", "ability", "discrimination", "difficulty", "rank")
    for case in CASES:
        covered = defaultdict(list)
        for seed in range(case.seeds):
            truth = two_pl(case.models, case.items, seed, observed=case.observed, bimodal=case.bimodal)
            difficulty = (truth.difficulty - truth.theta.mean()) / truth.theta.std()
            rank = case.models - truth.theta.argsort().argsort()
            fit = calibrate(truth.responses, "2pl")
            covered["ability"].append(covers(fit.abilities, truth.standard_theta))
            covered["discrimination"].append(covers(fit.items, truth.standard_discrimination, "discrimination_"))
            covered["difficulty"].append(covers(fit.items, difficulty, "difficulty_"))
            covered["rank"].append(covers(fit.abilities, rank, "rank_"))
        card.row(
            case.name,
            case.seeds,
            share(covered["ability"], COVERAGE_TARGET),
            share(covered["discrimination"], COVERAGE_TARGET),
            share(covered["difficulty"], COVERAGE_TARGET),
            share(covered["rank"], RANK_COVERAGE),
        )
