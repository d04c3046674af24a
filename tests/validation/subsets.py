"""Forms of 5% of the items, on real models that had no part in them."""

from functools import cache

import numpy as np

from itemlake import InsufficientData
from itemlake.measure.subsets.backtest import SPLITS, form_trials, held_out_models
from tests.real import prepared
from tests.validation.bands import Band, at_least, at_most, mean

SEEDS = 3
# By benchmark: the most that the default may err inside the panel, over the error of random items.
INSIDE = {"ifeval": 0.65, "swebench": 0.65, "helm-mmlu": 0.65, "helm-gsm8k": 0.94, "mmlu-pro": 0.9}
REGRESSION_INSIDE = {"ifeval": 0.55, "swebench": 0.55, "helm-mmlu": 0.55}
OTHERS = ("arc", "math-hard", "musr", "helm-math", "helm-medqa", "helm-openbookqa", "terminal-bench", "openhands-swe")


@cache
def trials_of(name, split, strategy, seed):
    data = prepared(name)
    random = np.random.default_rng(seed)
    return form_trials(data, held_out_models(data, split, random), 0.05, strategy, random)


def cell(name, split, strategy, error_band):
    try:
        runs = [trials_of(name, split, strategy, seed) for seed in range(SEEDS)]
    except InsufficientData:
        return ""
    covered = mean([run["covered"].mean() for run in runs], at_least(0.9), ".0%")
    return covered, mean([run["error"].mean() / run["random_error"].mean() for run in runs], error_band, ".2f")


def main(card):
    names = [name for name in (*INSIDE, *OTHERS) if prepared(name) is not None]
    card.header("default: covered / error over random items'", *SPLITS)
    for name in names:
        bands = dict.fromkeys(SPLITS, at_most(1.0)) | {"like_the_panel": at_most(INSIDE.get(name, 1.0))}
        card.row(name, *(cell(name, split, "auto", bands[split]) for split in SPLITS))
    card.header("regression: covered / error over random items'", *SPLITS)
    for name in names[:4]:
        bands = dict.fromkeys(SPLITS, Band()) | {"like_the_panel": at_most(REGRESSION_INSIDE.get(name, 0.94))}
        card.row(name, *(cell(name, split, "regression", bands[split]) for split in SPLITS))
