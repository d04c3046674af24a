"""Calibrations of two halves of a real benchmark should agree within their errors 95% of the time."""

import numpy as np
import pandas as pd

from itemlake import calibrate
from itemlake.measure.core.results import Z95
from itemlake.measure.core.splits import balanced_halves, folds_of_clusters
from itemlake.measure.core.thinning import thinned
from tests.real import prepared
from tests.validation.bands import Band, at_most, share

SEEDS = range(10)
KINDS = ("rasch", "2pl")
FEW_MISS = at_most(0.08)


def misses(first, second, value, error):
    return (first[value] - second[value]).abs() > Z95 * np.hypot(first[error], second[error])


def standardised(abilities):
    sd = abilities["theta"].std()
    return abilities.assign(theta=(abilities["theta"] - abilities["theta"].mean()) / sd, se=abilities["se"] / sd)


def ability_misses(name, kind, clustered):
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        data = thinned(prepared(name), 500, 3500, random)
        clusters = pd.Series(data.subtasks, data.responses.items) if clustered else None
        in_first = folds_of_clusters(pd.factorize(data.subtasks)[0], 2, random) == 0
        fits = [
            calibrate(data.responses.select(columns=kept), kind, clusters=clusters) for kept in (in_first, ~in_first)
        ]
        yield misses(*(standardised(fit.abilities) for fit in fits), "theta", "se")


def item_misses(name, kind, independent):
    data = prepared(name)
    responses = data.responses
    # Giving each model a lineage of its own turns the allowance for relatives off.
    lineages = pd.Series(responses.models, responses.models) if independent else None
    for seed in SEEDS[:5]:
        in_first = balanced_halves([np.ones(len(data.lineages), bool)], data.lineages, np.random.default_rng(seed))
        first, second = (calibrate(responses.select(kept), kind, lineages=lineages) for kept in (in_first, ~in_first))
        names = ["difficulty"] if kind == "rasch" else ["difficulty", "discrimination"]
        yield np.concatenate([misses(first.items, second.link(first).items, name, f"{name}_se") for name in names])


def main(card):
    if prepared("ifeval") is None:
        return
    card.header("abilities that miss on other subtasks: plain / with clusters", *KINDS)
    clustered = []
    for name in ("swebench", "mmlu-pro", "helm-pooled", "math-hard", "terminal-bench", "openhands-swe"):
        cells = [[share(list(ability_misses(name, kind, flag)), Band()) for flag in (False, True)] for kind in KINDS]
        clustered += [with_clusters.value for _, with_clusters in cells]
        card.row(name, *map(tuple, cells))
    card.sentence("With clusters, the mean share that miss is", share(clustered, FEW_MISS))

    card.header("item parameters that miss on other lineages: as independent / inferred", *KINDS)
    for name in ("ifeval", "arc", "musr", "math-hard", "swebench", "helm-mmlu", "helm-gsm8k", "helm-openbookqa"):
        cells = [
            (share(list(item_misses(name, kind, True)), Band()), share(list(item_misses(name, kind, False)), FEW_MISS))
            for kind in KINDS
        ]
        card.row(name, *cells)
