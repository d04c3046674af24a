"""Coverage of the variance components and their coefficients, and the error rates of a paired comparison."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from itemlake import generalizability, repeat_sampling
from tests.simulated import tidy
from tests.simulated_judging import COMPONENTS, crossed_study, true_coefficients
from tests.validation.bands import COVERAGE_TARGET, Band, covers, share

# Scores in categories have a logistic residual.
LATENT = COMPONENTS | {"residual": np.pi**2 / 3}
PLAN = {"item": 100, "judge": 3}
UNBALANCED = {"model": 20, "item": 60, "judge": 6, "missing": 0.3}


@dataclass(frozen=True)
class Case:
    name: str
    seeds: int
    study: dict
    settings: dict = field(default_factory=dict)
    components: Band = COVERAGE_TARGET
    worst_component: Band = COVERAGE_TARGET


CASES = [
    Case("10 × 40 × 3, balanced", 400, {"model": 10, "item": 40, "judge": 3}),
    Case("20 × 60 × 6, 30% missing, REML", 400, UNBALANCED),
    Case("the same, Henderson", 400, UNBALANCED, {"method": "henderson"}, worst_component=COVERAGE_TARGET.but(0.90)),
    # The Laplace approximation understates components that rest on a few scores a level.
    Case(
        "20 × 40 × 6, ordinal",
        100,
        {"model": 20, "item": 40, "judge": 6, "cuts": [-2, -0.5, 0.5, 2]},
        {"likelihood": "ordinal"},
        worst_component=COVERAGE_TARGET.but(0.90),
    ),
    Case(
        "20 × 40 × 6, binomial",
        100,
        {"model": 20, "item": 40, "judge": 6, "cuts": [0]},
        {"likelihood": "binomial"},
        worst_component=COVERAGE_TARGET.but(0.88),
    ),
]


def outcomes(case):
    truth = LATENT if "cuts" in case.study else COMPONENTS
    true_generalizability, true_dependability = true_coefficients(truth, **PLAN)
    by_seed = defaultdict(list)
    for seed in range(100, 100 + case.seeds):
        result = generalizability(crossed_study(seed, **case.study), ["item", "judge"], seed=seed, **case.settings)
        plan = result.design(**PLAN)
        # The last is the residual.
        components = result.components.set_index("component")[:-1]
        by_seed["generalizability"].append(covers(plan, true_generalizability, "generalizability_"))
        by_seed["dependability"].append(covers(plan, true_dependability, "dependability_"))
        by_seed["components"].append(covers(components, pd.Series(truth)[components.index]))
    return by_seed


def studies(card):
    card.header("models × items × judges", "seeds", "Eρ²", "dependability", "components", "the worst component")
    for case in CASES:
        by_seed = outcomes(case)
        covered = np.array(by_seed["components"])  # seeds × components
        worst = covered.mean(axis=0).argmin()
        card.row(
            case.name,
            case.seeds,
            share(by_seed["generalizability"], COVERAGE_TARGET),
            share(by_seed["dependability"], COVERAGE_TARGET),
            share(covered, case.components),
            share(covered[:, worst], case.worst_component),
        )


def repeated_trials(card, random):
    # Where chances are uniform, two trials of one item correlate by a third.
    successes = random.binomial(5, random.beta(1, 1, (500, 90)))
    models = repeat_sampling(tidy(successes / 5).assign(attempts=5)).models
    covered = covers(models, 1 / 3, "correlation_")
    card.sentence("The trial correlation's interval covers", share(covered, COVERAGE_TARGET))


def main(card):
    studies(card)
    random = np.random.default_rng(100)
    repeated_trials(card, random)
