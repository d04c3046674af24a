"""Bias, error and coverage of the adjusted scores, when the hidden cells' true scores are known."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake import Responses, adjust_scores
from itemlake.measure.core.thinning import thinned
from itemlake.measure.missingness.backtest import gap_trials
from tests.real import prepared, table
from tests.report import REAL_DATA
from tests.simulated import hide_by_attributes, skill_gaps
from tests.validation.bands import Band, Figure, about, at_least, at_most, error_of_mean, mean, share

SEEDS = range(100, 108)
ESTIMATORS = ("naive", "ipw", "irt", "dr")

INTERVAL_COVERAGE = Band(0.91, 0.99)
# The sensitivity band holds the interval, so it covers at least at the nominal level.
SENSITIVITY_COVERAGE = at_least(0.95)
# An estimate may sit exactly on an end of its interval.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Case:
    name: str
    # For each seed, the models' adjusted scores beside their `truth`.
    runs: Iterator[pd.DataFrame]
    bias: dict[str, Band]
    # Each estimator's root mean squared error, and the share of models extrapolated. The docs quote these only for
    # BBH. Elsewhere nothing is claimed, and they are held to what was measured when the band was set.
    most_error: dict[str, float]
    extrapolated: Band
    covered: Band = INTERVAL_COVERAGE


def within(size):
    return Band(-size, size)


def unbiased():
    return dict.fromkeys(ESTIMATORS, about(0))


def corrected(naive):
    """Weighting must take away all but a fifteenth of the plain mean's bias. The model alone must not add to it."""
    return {"naive": about(naive), "ipw": within(naive / 15), "irt": within(naive), "dr": within(naive / 15)}


def simulated(term):
    for seed in SEEDS:
        truth, responses, items = skill_gaps(seed, term)
        yield adjust_scores(responses, items=items).scores.assign(truth=truth)


def masked(name, benchmark, model_attribute, item_attribute):
    """A complete real matrix, with cells hidden by a rule on two of its attributes."""
    matrix = table(name, benchmark=benchmark).pivot(index="model", columns="item", values="score").astype(float)
    models = table(name, "models").set_index("model").loc[matrix.index]
    items = table(name, "items").set_index("item").loc[matrix.columns]
    items["rule"] = item_attribute(items)
    truth = matrix.mean(axis=1).to_numpy()
    for seed in SEEDS:
        shown = hide_by_attributes(
            matrix.to_numpy(), model_attribute(models).to_numpy(), items["rule"].to_numpy(), seed
        )
        rows = pd.DataFrame(shown, matrix.index, matrix.columns).stack().rename("score").reset_index()
        yield adjust_scores(rows, models.reset_index(), items.reset_index()).scores.assign(truth=truth)


def thinned_subtasks():
    matrix = table("openllm-subtasks", benchmark="bbh").pivot(index="model", columns="item", values="score").to_numpy()
    for seed in SEEDS:
        kept = np.random.default_rng(seed).random(matrix.shape).argsort(1) < 4
        responses = Responses.from_matrix(np.where(kept, matrix, np.nan))
        yield adjust_scores(responses).scores.assign(truth=matrix.mean(1))


def simulated_cases():
    yield Case(
        "simulated, hidden at random",
        simulated("random"),
        bias=unbiased(),
        most_error={"naive": 0.015, "ipw": 0.015, "irt": 0.014, "dr": 0.015},
        extrapolated=at_most(0),
    )
    yield Case(
        "simulated, hidden by an item feature",
        simulated("feature"),
        bias=corrected(naive=0.0496),
        most_error={"naive": 0.061, "ipw": 0.020, "irt": 0.037, "dr": 0.020},
        extrapolated=at_most(0),
    )
    # Nothing repairs scores that are missing because of their own value. Only the sensitivity band holds.
    yield Case(
        "simulated, hidden by the score itself",
        simulated("score"),
        bias=corrected(naive=0.105) | dict.fromkeys(["ipw", "dr"], within(0.105 / 15).but(0.090)),
        most_error={"naive": 0.108, "ipw": 0.093, "irt": 0.096, "dr": 0.093},
        extrapolated=at_most(0),
        covered=INTERVAL_COVERAGE.but(0),
    )


def real_cases():
    yield Case(
        "IFEval, by model size and instruction count",
        masked(
            "openllm-v2-items",
            "ifeval",
            model_attribute=lambda models: np.log(models["parameters"].fillna(7).clip(0.1)),
            item_attribute=lambda items: items["tags"].str.count(";"),
        ),
        bias=corrected(naive=0.0472),
        most_error={"naive": 0.053, "ipw": 0.021, "irt": 0.016, "dr": 0.016},
        extrapolated=at_most(0.054),
    )
    yield Case(
        "SWE-bench Verified, by date and rated complexity",
        masked(
            "swebench-verified",
            "swebench_verified",
            model_attribute=lambda models: pd.to_datetime(models["released"]).astype("int64") / 1e15,
            item_attribute=lambda items: items["feature_solution_complexity"],
        ),
        bias=corrected(naive=0.0688),
        most_error={"naive": 0.076, "ipw": 0.024, "irt": 0.013, "dr": 0.017},
        extrapolated=at_most(0.012),
    )
    yield Case(
        "BBH, 4 of 24 subtask means kept at random",
        thinned_subtasks(),
        bias=unbiased(),
        most_error={"naive": 0.078, "ipw": 0.080, "irt": 0.033, "dr": 0.033},
        # Every score rests on under 10 items.
        extrapolated=at_least(1),
    )


def bias_and_error(case, runs, estimator):
    errors = [scores[estimator] - scores["truth"] for scores in runs]
    bias = mean([error.mean() for error in errors], case.bias[estimator], "+.4f")
    squares = np.array([(error**2).mean() for error in errors])
    root_mean_square = Figure(
        np.sqrt(squares.mean()), at_most(case.most_error[estimator]), ".3f", error_of_mean(np.sqrt(squares))
    )
    return bias, root_mean_square


def covered(scores, prefix=""):
    return scores["truth"].between(scores[f"{prefix}low"] - ROUNDING, scores[f"{prefix}high"] + ROUNDING)


def skipping(name, split, named):
    """Coverage, and the root mean squared error in points."""
    runs = []
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        runs.append(gap_trials(thinned(prepared(name), 140, 500, random), split, random, named))
    band = Band() if split == "weaker_models_skip" else at_least(0.92)
    error = 100 * np.sqrt(np.mean([(run["error"] ** 2).mean() for run in runs]))
    return share([run["covered"] for run in runs], band, ".0%"), Figure(error, Band(), ".1f")


def skipped_subtasks(card):
    card.header("skipped: covered / error", "own, named", "own, not named", "same, not named", "the weaker half")
    for name in ("helm-pooled", "mmlu-pro", "swebench", "musr", "math-hard", "terminal-bench"):
        card.row(
            name,
            skipping(name, "own_subtasks_skipped", named=True),
            skipping(name, "own_subtasks_skipped", named=False),
            skipping(name, "same_subtasks_skipped", named=False),
            skipping(name, "weaker_models_skip", named=False),
        )


def main(card):
    cases = list(simulated_cases())
    if REAL_DATA.is_dir():
        skipped_subtasks(card)
        cases += real_cases()
    else:
        print("\nThe real data sets are not beside this checkout, so their rows are left out.")
    card.header("case", *ESTIMATORS, "interval covers", "band covers", "extrapolated")
    for case in cases:
        runs = list(case.runs)
        card.row(
            case.name,
            *(bias_and_error(case, runs, estimator) for estimator in ESTIMATORS),
            share([covered(scores) for scores in runs], case.covered),
            share([covered(scores, "sensitivity_") for scores in runs], SENSITIVITY_COVERAGE),
            share([scores["extrapolated"] for scores in runs], case.extrapolated),
        )
