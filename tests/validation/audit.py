"""The review queue, on real benchmarks and on simulated sound ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake import Responses, audit
from itemlake.measure.backtest import backtest_data
from itemlake.measure.core.splits import folds_of_clusters
from tests.real import benchmark, table
from tests.report import REAL_DATA
from tests.simulated import two_pl
from tests.validation.bands import NOMINAL_COVERAGE, at_least, at_most, exact, share

SOUND_SEEDS = range(100, 140)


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
    QueueCase("subtasks", with_answers=False, with_subtasks=True, least_wrong_keys=47, least_flawed=59),
    QueueCase("scores alone", with_answers=False, with_subtasks=False, least_wrong_keys=26, least_flawed=36),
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


def faults_by_suspicion(card):
    card.header("mmlu-redux, suspicion", "items", "wrong keys", "flawed")
    redux = benchmark("mmlu-redux")
    queue = audit(redux.frame, redux.items[["item", "key", "subtask"]]).items
    labels = queue["item"].map(redux.items.set_index("item")["error_type"])
    levels = pd.cut(queue["suspicion"], [0, 0.1, 0.5, 0.9, 1], include_lowest=True)
    for level, found in labels.groupby(levels, observed=True):
        shares = [f"{(found == 'wrong_groundtruth').mean():.0%}", f"{(found != 'ok').mean():.0%}"]
        card.row(f"up to {level.right}", len(found), *shares)


UNLABELLED = ("ifeval", "arc", "musr", "swebench", "helm-mmlu", "helm-gsm8k", "helm-medqa", "mmlu-pro")
# An item that separates models by less than this is of no use, whatever its fault.
WEAK = 0.1


def suspects_on_other_models(card):
    card.header("real, no labels", "suspects", "that clearly separate models", "weak on the other half of the lineages")
    for name in UNLABELLED:
        real = benchmark(name)
        suspects = audit(real.frame, real.items).items.query("suspicion > 0.5")
        data = backtest_data(real.frame, real.models, real.items)
        in_first = folds_of_clusters(data.lineages, 2, np.random.default_rng(0)) == 0
        first = audit(data.responses.select(in_first), real.items).items.query("suspicion > 0.5")
        second = audit(data.responses.select(~in_first), real.items).items.set_index("item")
        separates = second["item_rest_r"][first["item"]] >= WEAK
        card.row(
            name,
            len(suspects),
            share([suspects["item_rest_low"] > 0], at_most(0.01), ".0%"),
            f"{(~separates).sum()} of {len(first)}",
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


def main(card):
    if REAL_DATA.is_dir():
        real_faults(card)
        faults_by_suspicion(card)
        suspects_on_other_models(card)
    no_faults(card)
