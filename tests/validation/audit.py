"""The review queue, the count of factors, short forms and person fit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from itemlake import Responses, audit, dimensions, person_fit, select_items
from itemlake.measure.core.ranks import rank_correlation
from tests.real import table
from tests.report import REAL_DATA
from tests.simulated import factors, guessing_on_a_third, two_pl
from tests.validation.bands import NOMINAL_COVERAGE, about, at_least, at_most, exact, mean, share

SOUND_SEEDS = range(100, 140)
FACTOR_SEEDS = range(20)
FORM_SEEDS = range(100, 103)
GUESSER_SEEDS = range(100, 105)


@dataclass(frozen=True)
class QueueCase:
    name: str
    with_answers: bool
    with_subtasks: bool
    least_wrong_keys: int
    least_flawed: int


QUEUE_CASES = [
    # The first has a target. The others are held to the docs' counts.
    QueueCase("answers and subtasks", with_answers=True, with_subtasks=True, least_wrong_keys=45, least_flawed=55),
    QueueCase("answers", with_answers=True, with_subtasks=False, least_wrong_keys=45, least_flawed=56),
    QueueCase("subtasks", with_answers=False, with_subtasks=True, least_wrong_keys=47, least_flawed=60),
    QueueCase("scores alone", with_answers=False, with_subtasks=False, least_wrong_keys=10, least_flawed=28),
]


def found_in_redux(with_answers=True, with_subtasks=True):
    """Wrong keys and flawed items among the top 100. The labels never reach the audit."""
    response_columns = ["model", "item", "score"]
    item_columns = ["item", "key"]
    if with_answers:
        response_columns.append("answer")
    if with_subtasks:
        item_columns.append("subtask")
    items = table("mmlu-redux", "items")
    queue = audit(table("mmlu-redux")[response_columns], items[item_columns]).items
    labels = items.set_index("item")["error_type"][queue["item"][:100]]
    return (labels == "wrong_groundtruth").sum(), (labels != "ok").sum()


def real_faults(card):
    card.header("mmlu-redux, given", "wrong keys in the top 100", "flawed items")
    for case in QUEUE_CASES:
        wrong_keys, flawed = found_in_redux(case.with_answers, case.with_subtasks)
        card.row(
            case.name, exact(wrong_keys, at_least(case.least_wrong_keys)), exact(flawed, at_least(case.least_flawed))
        )


FEW_SUSPECTS = at_most(0.002)


def no_faults(card):
    card.header("simulated, no faulty item", "items with suspicion over 0.5", "alpha's interval covers")
    items = 200
    for models in (15, 100):
        suspect = []
        covered = []
        for seed in SOUND_SEEDS:
            population = two_pl(5000, items, seed).scores
            alpha = items / (items - 1) * (1 - population.var(0).sum() / population.sum(1).var())
            result = audit(Responses.from_matrix(population[:models]))
            suspect.append(result.items["suspicion"] > 0.5)
            covered.append(result.diagnostics["alpha_low"] < alpha < result.diagnostics["alpha_high"])
        card.row(
            f"{models} models × {items} items",
            share(suspect, FEW_SUSPECTS, ".2%"),
            share(covered, NOMINAL_COVERAGE, ".0%"),
        )


RIGHT_COUNT = at_least(0.9)


def count_is_right(seed, count, models, items):
    scores, _ = factors(seed, count, models, items)
    return dimensions(Responses.from_matrix(scores)).n_factors == count


def factor_counts(card):
    card.header("simulated models × items", "one factor", "three factors")
    for models, items in [(200, 120), (60, 600), (30, 1500)]:
        figures = []
        for count in (1, 3):
            right = [count_is_right(seed, count, models, items) for seed in FACTOR_SEEDS]
            figures.append(share(right, RIGHT_COUNT, ".0%"))
        card.row(f"{models} × {items:,}", *figures)


@dataclass(frozen=True)
class FormCase:
    name: str
    benchmark: str
    items: int
    most_error: float
    # Over the error of the plain mean of a random 5%.
    most_ratio: float = 0.55


FORM_CASES = [
    FormCase("openllm-v2-items", "ifeval", items=27, most_error=0.032),
    FormCase("helm-lite", "mmlu", items=28, most_error=0.031),
    FormCase("swebench-verified", "swebench_verified", items=25, most_error=0.036),
    # The ratio's target is for the three above. These gain less, and must still round to the docs' 0.82 and 0.78.
    FormCase("helm-lite", "gsm8k", items=50, most_error=0.036, most_ratio=0.825),
    FormCase("mmlu-pro", "mmlu_pro", items=594, most_error=0.012, most_ratio=0.785),
]
FORM_SPEARMAN = at_least(0.95)
FORM_COVERAGE = at_least(0.90)


class FormTrial(NamedTuple):
    items: int
    error: float
    ratio: float
    spearman: float
    covered: float


def unseen_models(name, benchmark, seed, folds=5):
    """A form of 5% of the items, on held-out models. None of them helps to choose the strategy or the items."""
    frame = table(name, benchmark=benchmark)
    items = table(name, "items", benchmark=benchmark)
    matrix = frame.pivot(index="model", columns="item", values="score")
    random = np.random.default_rng(seed)
    fold = random.permutation(len(matrix)) % folds
    parts = []
    for number in range(folds):
        held = frame["model"].isin(matrix.index[fold == number])
        form = select_items(frame[~held], 0.05, items=items, seed=seed)
        parts.append(form.score(frame[held & frame["item"].isin(form.items["item"])]))
    scored = pd.concat(parts).set_index("model").loc[matrix.index]
    truth = matrix.mean(axis=1)
    error = (scored["estimate"] - truth).abs().mean()
    return FormTrial(
        items=len(form.items),
        error=error,
        ratio=error / error_of_random_forms(matrix, len(form.items), random),
        spearman=rank_correlation(scored["estimate"].to_numpy(), truth.to_numpy()),
        covered=truth.between(scored["low"], scored["high"]).mean(),
    )


def error_of_random_forms(matrix, size, random, draws=200):
    truth = matrix.mean(axis=1)
    errors = []
    for _ in range(draws):
        chosen = random.permutation(matrix.shape[1])[:size]
        errors.append((matrix.iloc[:, chosen].mean(axis=1) - truth).abs().mean())
    return np.mean(errors)


def short_forms(card):
    card.header("data", "items", "mean error", "over a random 5%'s", "Spearman", "intervals cover")
    for case in FORM_CASES:
        trials = pd.DataFrame([unseen_models(case.name, case.benchmark, seed) for seed in FORM_SEEDS])
        card.row(
            f"{case.name}: {case.benchmark}",
            mean(trials["items"], about(case.items), ".0f"),
            mean(trials["error"], at_most(case.most_error)),
            mean(trials["ratio"], at_most(case.most_ratio)),
            mean(trials["spearman"], FORM_SPEARMAN),
            mean(trials["covered"], FORM_COVERAGE, ".1%"),
        )


@dataclass(frozen=True)
class GuesserCase:
    name: str
    benchmark: str
    least_found: float
    most_false: float


GUESSER_CASES = [
    GuesserCase("openllm-v2-items", "ifeval", least_found=0.51, most_false=0.016),
    GuesserCase("helm-lite", "mmlu", least_found=0.42, most_false=0.061),
    GuesserCase("swebench-verified", "swebench_verified", least_found=1.0, most_false=0.021),
    GuesserCase("openllm-v2-items", "arc_challenge", least_found=0.75, most_false=0.020),
    # The docs have no row for this one, so it is held to their worst.
    GuesserCase("mmlu-pro", "mmlu_pro", least_found=0.42, most_false=0.061),
]
# Each statistic, and the sign that makes it high for a guesser.
STATISTICS = {"oddity": 1, "lz_star": -1, "ht": -1, "u3": 1}
TELLS_GUESSERS = at_least(0.9)
# Were accuracy alone to reach the target, the case would show nothing.
DOES_NOT_TELL = at_most(0.9)


def with_guessers(case):
    """For each seed, the models' person fit beside their accuracy and whether they were made to guess."""
    matrix = Responses.from_frame(table(case.name, benchmark=case.benchmark)).matrix()
    for seed in GUESSER_SEEDS:
        scores, guesser = guessing_on_a_third(matrix, seed)
        models = person_fit(Responses.from_matrix(scores)).models
        yield models.assign(guesser=guesser, accuracy=np.nanmean(scores, 1))


def auroc(runs, column, sign, band):
    return mean([roc_auc_score(models["guesser"], sign * models[column].fillna(0)) for models in runs], band)


def guessers(card):
    card.header("data", "AUROC of oddity", "lz*", "HT", "U3", "accuracy", "guessers flagged", "others flagged")
    for case in GUESSER_CASES:
        runs = list(with_guessers(case))
        card.row(
            f"{case.name}: {case.benchmark}",
            *(auroc(runs, column, sign, TELLS_GUESSERS) for column, sign in STATISTICS.items()),
            auroc(runs, "accuracy", -1, DOES_NOT_TELL),
            share([models["flagged"][models["guesser"]] for models in runs], at_least(case.least_found), ".0%"),
            share([models["flagged"][~models["guesser"]] for models in runs], at_most(case.most_false)),
        )


def main(card):
    if REAL_DATA.is_dir():
        parts = [real_faults, no_faults, factor_counts, short_forms, guessers]
    else:
        print("\nThe real data sets are not beside this checkout, so their tables are left out.")
        parts = [no_faults, factor_counts]
    for part in parts:
        part(card)
