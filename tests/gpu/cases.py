"""A call of each function that takes a device, down each of its paths, on simulated data. `scale` adds items."""

from functools import partial

import numpy as np

import itemlake
from tests import simulated, simulated_judging, simulated_prediction
from tests.simulated import tidy, two_pl


def of_kind(kind, observed, scale, models=80):
    truth = two_pl(models, 60 * scale, 0, observed)
    random = np.random.default_rng(0)
    others = {
        "graded": random.binomial(4, truth.chance) / 4,
        "beta": random.beta(1 + 20 * truth.chance, 21 - 20 * truth.chance),
    }
    return itemlake.Responses.from_matrix(others.get(kind, truth.scores) + 0 * truth.scores)


def quiz(scale, observed=1.0):
    return tidy(two_pl(60, 40 * scale, 0, observed).scores)


def calibration(kind, observed, scale):
    return partial(itemlake.calibrate, of_kind(kind, observed, scale), kind, holdout=True)


def bootstrap(scale):
    return lambda device: itemlake.calibrate(quiz(scale), "2pl", device=device).bootstrap(replicates=20)


def clustered(scale):
    items = np.arange(40 * scale)
    return partial(
        itemlake.calibrate, quiz(scale), "2pl", clusters=dict(zip(items.astype(str), items % 5, strict=True))
    )


def invariance(scale, **settings):
    data = simulated.two_groups(0, size=50, items=30 * scale, shifted=0.1, **settings)
    return partial(itemlake.invariance, data.responses, data.groups)


def drift(scale, binary):
    responses, cohorts, _, _ = simulated.growing_cohorts(0, size=35, subtasks=8 * scale, binary=binary)
    return partial(itemlake.drift, responses, cohorts, permutations=19)


def joint(scale):
    scores, rewards, battles, _ = simulated_judging.several_sources(0, items=30 * scale, prompts=20, battles=400)
    return partial(itemlake.calibrate_jointly, scores, rewards, battles, replicates=20)


def judges(scale):
    ratings = simulated_judging.rated_by_categories(0, items=30 * scale).replace({"judge": {0: "human"}})
    return partial(itemlake.rate_judges, ratings, features=["length"])


def study(scale, missing, **settings):
    cuts = (-1, 0, 1) if "likelihood" in settings else None
    ratings = simulated_judging.crossed_study(0, missing, cuts=cuts, model=8, item=12 * scale, judge=3)
    return partial(itemlake.generalizability, ratings, ["item", "judge"], **settings)


def repeated_study(scale):
    ratings = simulated_judging.crossed_study(0, 0.2, model=8, item=12 * scale, judge=3)
    return partial(itemlake.generalizability, ratings.drop(columns="judge"), ["item"])


def described(analyse, scale, items=80, **settings):
    truth = simulated_prediction.explained(0, items=items * scale, **settings)
    return partial(analyse, truth.frame, truth.items)


def skills(scale):
    truth = simulated_prediction.skilled(0, models=20, items=60 * scale, skills=3)
    return partial(itemlake.profile_skills, truth.frame, truth.items, permutations=19)


def on_quiz(analyse, scale, observed=1.0, **settings):
    return partial(analyse, quiz(scale, observed), **settings)


# By the function's name and then the path. Each takes the scale, and gives what takes the device.
CASES = {
    **{
        f"calibrate {kind}, {observed:.0%} observed": partial(calibration, kind, observed)
        for kind in ("rasch", "2pl", "3pl", "graded", "beta")
        for observed in (1, 0.6, 0.15)
    },
    "calibrate few models": lambda scale: partial(itemlake.calibrate, of_kind("2pl", 1, 20 * scale, models=10), "2pl"),
    "calibrate in clusters": clustered,
    "calibrate and bootstrap": bootstrap,
    "adjust_scores": partial(on_quiz, itemlake.adjust_scores, observed=0.7),
    "audit": partial(on_quiz, itemlake.audit),
    "backtest": partial(on_quiz, itemlake.backtest),
    "calibrate_jointly": joint,
    "dimensions": lambda scale: partial(
        itemlake.dimensions, tidy(simulated.factors(0, 2, 150, 40 * scale, 0.1)[0]), max_factors=3
    ),
    "drift of means": partial(drift, binary=False),
    "drift of items": partial(drift, binary=True),
    "explain_difficulty": partial(described, itemlake.explain_difficulty, models=20),
    "explain_difficulty of unanimous items": partial(described, itemlake.explain_difficulty, models=8, ease=4.0),
    "find_dependence": partial(on_quiz, itemlake.find_dependence),
    "fit_predictor": partial(described, itemlake.fit_predictor, items=45, models=12),
    "generalizability with gaps": partial(study, missing=0.1),
    "generalizability with repeats": repeated_study,
    "generalizability of levels": partial(study, missing=0.1, likelihood="ordinal"),
    "invariance": invariance,
    "invariance of fractions": partial(invariance, precision=30),
    "person_fit": partial(on_quiz, itemlake.person_fit),
    "profile_skills": skills,
    "rate_judges": judges,
    "select_items": partial(on_quiz, itemlake.select_items, size=8),
    "sparsity_study": partial(on_quiz, itemlake.sparsity_study, replicates=2),
}


def tables_of(result):
    """The numbers in each of its tables."""
    frames = {name: value for name, value in vars(result).items() if hasattr(value, "select_dtypes")}
    return {name: frame.select_dtypes("float") for name, frame in frames.items()}
