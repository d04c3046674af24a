"""Adaptive tests and sequential comparisons, on real models that had no part in the calibration."""

import heapq
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake import AdaptiveTest, Responses, SequentialComparison, calibrate
from itemlake.provenance import MORE_ITEMS, THESE_ITEMS
from tests.real import benchmark, table
from tests.validation.bands import NOMINAL_SIZE, Band, Figure, at_least, at_most, share

RUNS = 600
COVERAGE = Band(0.93, 0.98)
# The guide's priors and the interval were settled on the first eight.
SETS = [
    *("swebench", "ifeval", "arc", "math-hard", "helm-medqa", "helm-openbookqa", "mmlu-redux", "terminal-bench"),
    *("musr", "helm-mmlu", "helm-gsm8k", "helm-math", "mmlu-pro", "openhands-swe", "openhands-gaia", "bbh-subtasks"),
]
MOST_ERROR = {"swebench": 0.55, "ifeval": 0.85}


def complete(name):
    """The models that met nearly every item, on the items that they all met."""
    responses = Responses.from_frame(benchmark(name).frame)
    nearly = responses.select(responses.margins.model_counts >= 0.97 * responses.shape[1])
    return nearly.select(columns=nearly.margins.item_counts == nearly.shape[0])


def held_out(responses, split, random):
    """Each calibration, with the models that it has not seen. At random, every model is held out once."""
    means = responses.model_means
    folds = random.permutation(len(means)) % 5
    masks = [folds == fold for fold in range(5)] if split == "at random" else [means > np.quantile(means, 0.8)]
    return [(calibrate(responses.select(~mask)), np.flatnonzero(mask)) for mask in masks]


def finish(test, scores):
    while (item := test.next()) is not None:
        test.record(item, scores[item])
    return test.estimate


def runs_of(responses, fits, count):
    """A seed, a calibration and a held-out model's scores by item."""
    cases = [(fit, row) for fit, rows in fits for row in rows]
    for seed in range(max(count, len(cases))):
        fit, row = cases[seed % len(cases)]
        yield seed, fit, dict(zip(responses.items, responses.scores[row].tolist(), strict=True))


def variance_of_random(scores, size):
    values = np.array(list(scores.values()))
    return values.var(ddof=1) * (1 - size / len(values)) / size


def adaptive(card):
    random = np.random.default_rng(18)
    card.header("benchmark", "items", "held out", "RMSE", "over random items'", "covers", "covers, stopping itself")
    for name in SETS if table("helm-lite") is not None else ():
        responses = complete(name)
        size = min(100, responses.shape[1] // 2)
        for split in ("at random", "the strongest fifth"):
            fits = held_out(responses, split, random)
            count = RUNS if responses.shape[1] < 2000 else RUNS // 2
            squares, of_random, covered, widths, stopped, lengths = [], [], [], [], [], []
            for seed, fit, scores in runs_of(responses, fits, count):
                found = finish(AdaptiveTest(fit, seed, budget=size), scores)
                truth = np.mean(list(scores.values()))
                squares.append((found.score - truth) ** 2)
                of_random.append(variance_of_random(scores, size))
                covered.append(found.low - 1e-9 <= truth <= found.high + 1e-9)
                widths.append(found.high - found.low)
            for seed, fit, scores in runs_of(responses, fits, count):
                found = finish(AdaptiveTest(fit, count + seed, width=1.2 * np.median(widths)), scores)
                stopped.append(found.low - 1e-9 <= np.mean(list(scores.values())) <= found.high + 1e-9)
                lengths.append(found.n_items)
            ratio = np.sqrt(np.mean(squares) / np.mean(of_random))
            ratio = Figure(ratio, at_most(MOST_ERROR.get(name, 1)), ".2f", ratio / np.sqrt(2 * len(squares)))
            rmse = f"{np.sqrt(np.mean(squares)):.3f}"
            when_stopped = share(stopped, COVERAGE) if min(lengths) < responses.shape[1] else "runs every item"
            card.row(name, size, split, rmse, ratio, share(covered, COVERAGE), when_stopped)


@dataclass(frozen=True)
class Decided:
    verdict: str
    n_items: int


def decided(baseline, candidate, seed, in_flight=1, **settings):
    """A wrong answer takes ten times as long as a right one."""
    comparison = SequentialComparison(pd.Series(baseline), seed, **settings)
    running, items, now = [], [], 0
    while True:
        while len(running) < in_flight and (item := comparison.next()) is not None:
            heapq.heappush(running, (now + (1 if candidate[int(item)] else 10), item))
            items.append(int(item))
        if not running:
            return Decided(comparison.verdict, len(items))
        now, item = heapq.heappop(running)
        comparison.record(item, candidate[int(item)])


def pairs_with_gap(scores, gap, random, count):
    means = scores.mean(1)
    is_near = np.abs(means - means[:, None] - gap) < (0.005 if gap else 1e-6)
    pairs = np.argwhere(is_near & ~np.eye(len(means), dtype=bool))
    return pairs[random.integers(len(pairs), size=count)]


def sequential(card):
    if table("swebench-verified") is None:
        return
    random = np.random.default_rng(18)
    scores = complete("swebench").scores.astype(float)
    card.header("real SWE-bench pairs", *(f"about {about}" for about in (MORE_ITEMS, THESE_ITEMS)))
    for gap, most in ((0.2, 60), (0.1, 150), (0.05, np.inf)):
        pairs = pairs_with_gap(scores, gap, random, RUNS)
        cells = []
        for about in (MORE_ITEMS, THESE_ITEMS):
            runs = [decided(scores[a], scores[b], seed, about=about) for seed, (a, b) in enumerate(pairs)]
            used = Figure(np.median([run.n_items for run in runs]), at_most(most), ".0f")
            cells.append((used, share([run.verdict == "better" for run in runs], Band(), ".0%")))
        card.row(f"A gap of {100 * gap:.0f} points: median items / decided", *cells)

    equal = [scores[pair] for pair in pairs_with_gap(scores, 0, random, RUNS)]
    swapped = [random.permuted(scores[random.choice(len(scores), 2, replace=False)], axis=0) for _ in range(RUNS)]
    for name, pairs, in_flight, of_these in [
        ("Equal totals: false verdicts", equal, 1, NOMINAL_SIZE),
        ("Equal totals, 50 in flight, wrong answers slower", equal, 50, NOMINAL_SIZE),
        # Luck is a real difference on these items, so there the verdict is not false, only misleading.
        ("Answers swapped at random, as in two runs of one model", swapped, 1, Band()),
        ("The same, 50 in flight, wrong answers slower", swapped, 50, Band()),
    ]:
        cells = [
            share(
                [decided(*pair, seed, in_flight, about=about).verdict != "open" for seed, pair in enumerate(pairs)],
                band,
            )
            for about, band in ((MORE_ITEMS, NOMINAL_SIZE), (THESE_ITEMS, of_these))
        ]
        card.row(name, *cells)


def random_items_needed(scores, width):
    """For a normal interval of that width, with the correction for a finite benchmark."""
    values = np.array(list(scores.values()))
    return 1 / ((width / 2 / 1.96) ** 2 / values.var(ddof=1) + 1 / len(values))


def savings(card):
    """Real models' own costs. The test knows only the other models' mean cost of each item."""
    if table("openhands-costs") is None:
        return
    random = np.random.default_rng(18)
    card.header("benchmark", "precision", "whole run", "random items", "adaptive", "adaptive, by cost", "covers")
    for name, source in (
        ("openhands-swe", "openhands_swe_bench"),
        ("openhands-swt", "openhands_swt_bench"),
        ("openhands-gaia", "openhands_gaia"),
    ):
        responses = complete(name)
        costs = table("openhands-costs", benchmark=source).pivot_table("cost", "model", "item", observed=True)
        costs = costs.reindex(index=responses.models, columns=responses.items)
        fits = [
            (fit, rows[costs.iloc[rows].notna().mean(axis=1) > 0.97])
            for fit, rows in held_out(responses, "at random", random)
        ]
        for half_width in (0.05, 0.03):
            spent, covered = [], []
            for seed, (fit, row) in enumerate(2 * [(fit, row) for fit, rows in fits for row in rows]):
                scores = dict(zip(responses.items, responses.scores[row].tolist(), strict=True))
                own = costs.iloc[row].fillna(costs.iloc[row].mean())
                needed = random_items_needed(scores, 2 * half_width) if any(scores.values()) else 0
                spent.append([len(own), own.sum(), needed, needed * own.mean()])
                for known in (None, costs.loc[fit.abilities["model"]].mean()):
                    test = AdaptiveTest(fit, seed, width=2 * half_width, costs=known)
                    found = finish(test, scores)
                    spent[-1] += [found.n_items, own[test.state["items"]].sum()]
                    covered.append(found.low - 1e-9 <= responses.model_means[row] <= found.high + 1e-9)
            cells = [f"{items:.0f} items, ${dollars:,.0f}" for items, dollars in np.mean(spent, axis=0).reshape(-1, 2)]
            card.row(name, f"± {100 * half_width:.0f} points", *cells, share(covered, at_least(0.93), ".0%"))
