"""The gate of `compare`, what it plans, what a few models show, and where a new one lands."""

from itertools import product

import numpy as np
import pandas as pd

from itemlake import Responses, calibrate, compare, compare_models, plan_comparison
from itemlake.measure.calibration import Newcomer
from tests.real import benchmark, table
from tests.simulated import tidy
from tests.validation.bands import NOMINAL_COVERAGE, NOMINAL_SIZE, Band, at_least, covers, mean, share

RUNS = 1000
# Few differing items make the intervals cautious.
AT_LEAST_NOMINAL = at_least(0.95)


def simulated(random, sizes, differing, difference, candidates=1):
    """Each candidate differs from the baseline, "0", on a share of the items, and by `difference` on average."""
    frames = []
    for number, size in enumerate(sizes):
        baseline = random.random(size) < 0.5
        chances = np.where(baseline, differing - difference, differing + difference)
        scores = [baseline, *(baseline ^ (random.random(size) < chances) for _ in range(candidates))]
        frames.append(tidy(np.array(scores, dtype=float)).assign(benchmark=str(number)))
    return pd.concat(frames)


def compared(frame):
    return compare(frame, "0", sorted(set(frame["model"].astype(str)) - {"0"}))


def null_row(card, name, frames, coverage=NOMINAL_COVERAGE):
    results = [(result.regressed, covers(result.overall, 0)) for result in map(compared, frames)]
    failed, covered = zip(*results, strict=True)
    card.row(name, share(failed, NOMINAL_SIZE), share(covered, coverage))


def simulated_nulls(card, random):
    for name, sizes, differing, candidates, coverage in [
        ("1 × 40 items, 10% differing", [40], 0.1, 1, AT_LEAST_NOMINAL),
        ("1 × 500, 20%", [500], 0.2, 1, NOMINAL_COVERAGE),
        ("5 × 1,000, 15%", [1000] * 5, 0.15, 1, NOMINAL_COVERAGE),
        ("15, 30 and 2,000, 15%", [15, 30, 2000], 0.15, 1, AT_LEAST_NOMINAL),
        ("3 × 300, 30%, three candidates", [300] * 3, 0.3, 3, NOMINAL_COVERAGE),
    ]:
        frames = (simulated(random, sizes, differing, 0, candidates) for _ in range(RUNS))
        null_row(card, f"Simulated: {name}", frames, coverage)


def two_models(rows, random):
    """Two real models at random, as a frame of `a` and `b` by benchmark and item."""
    wide = rows.pivot_table("score", ["benchmark", "item"], "model", observed=True)
    while True:
        yield wide[random.choice(wide.columns, 2, replace=False)].dropna().set_axis(["a", "b"], axis=1)


def as_frame(pairs):
    return (
        pairs.set_axis(["0", "1"], axis=1)
        .reset_index()
        .melt(["benchmark", "item"], var_name="model", value_name="score")
    )


def swapped(pairs, random):
    """Each item's two answers change sides at random, which keeps how often they differ."""
    is_swapped = pd.Series(random.random(len(pairs)) < 0.5, pairs.index)
    return as_frame(pairs.mask(is_swapped, pairs[["b", "a"]].set_axis(["a", "b"], axis=1), axis=0))


def levelled(pairs, random):
    """Items drawn again from real ratings whose means are made equal, which keeps the differences' skew."""
    gaps = (pairs["b"] - pairs["a"]).groupby("benchmark").transform("mean")
    drawn = pairs.assign(b=pairs["b"] - gaps).groupby("benchmark").sample(frac=1, replace=True, random_state=random)
    drawn.index = pd.MultiIndex.from_arrays(
        [drawn.index.get_level_values(0), range(len(drawn))], names=pairs.index.names
    )
    return as_frame((drawn + 4) / 14)


def real_nulls(card, random):
    for name, folder in (("HELM Lite", "helm-lite"), ("OpenHands", "openhands-costs")):
        pairs = two_models(table(folder), random)
        null_row(
            card, f"{name}: two models' answers swapped at random", (swapped(next(pairs), random) for _ in range(RUNS))
        )

    ratings = table("hanna-judges", judge="ChatGPT", condition="prompt-1")
    pairs = two_models(ratings.assign(benchmark=ratings["metric"].astype(str)), random)
    null_row(
        card, "HANNA: six ratings of two writers, made level", (levelled(next(pairs), random) for _ in range(RUNS))
    )

    tau = table("tau-bench-airline")
    shuffled = (tau.sample(frac=1, random_state=random) for _ in range(RUNS))
    halves = (rows.assign(model=(rows.groupby("item", observed=True).cumcount() % 2).astype(str)) for rows in shuffled)
    null_row(card, "τ-bench: one model's four trials, dealt two and two", halves)


def power(card, random):
    card.header(
        "five benchmarks of 1,000 simulated items, 15% differing",
        "the gate fails",
        "some benchmark is worse",
        "interval covers",
    )
    results = [compared(simulated(random, [1000] * 5, 0.15, -0.017)) for _ in range(RUNS)]
    card.row(
        "A fall of 1.7 points on each",
        share([result.regressed for result in results], at_least(0.8)),
        share([(result.benchmarks["verdict"] == "worse").any() for result in results], Band()),
        share([covers(result.overall, -0.017) for result in results], NOMINAL_COVERAGE),
    )


def with_trials(random, items, trials, fall):
    easiness = random.uniform(0.2, 0.8, items)
    chances = np.array([easiness, easiness - fall + random.uniform(-0.15, 0.15, items)])
    return tidy(random.binomial(trials, chances) / trials).assign(attempts=trials)


def plans(card, random):
    card.header("a plan for 4 points, from 400 simulated items × 3 trials", "finds them")
    found = {"more items": [], "more trials": []}
    for _ in range(RUNS // 2):
        for plan in plan_comparison(with_trials(random, 400, 3, 0), "0", "1", 0.04).plans[1:].itertuples():
            found[plan.plan].append(compared(with_trials(random, plan.items, plan.trials, 0.04)).regressed)
    for name, outcomes in found.items():
        card.row(name, share(outcomes, at_least(0.8)))


def few_models(card, random):
    redux = benchmark("mmlu-redux")
    flawed = redux.items.set_index("item")["error_type"] != "ok"
    models = redux.frame["model"].unique()
    print(f"\nPeople labelled {flawed.mean():.1%} of mmlu-redux's items as flawed.")
    card.header(
        "models", "items that all fail", "flawed", "with one answer", "flawed", "runs with a false subtask flag"
    )
    for count in (2, 3, 5, 10):
        failed, agreed, false_flags = [], [], []
        for _ in range(100):
            rows = redux.frame[redux.frame["model"].isin(random.choice(models, count, replace=False))]
            result = compare_models(rows, redux.items.assign(subtask=random.permutation(redux.items["subtask"])))
            failed.append(flawed[result.items["item"]])
            agreed.append(flawed[result.items["item"][result.items["agree"]]])
            false_flags.append(result.subtasks["stands_out"].notna().any())
        cells = [
            (mean(list(map(len, found)), Band(), ".0f"), share(found, at_least(0.2), ".0%"))
            for found in (failed, agreed)
        ]
        card.row(count, *cells[0], *cells[1], share(false_flags, NOMINAL_SIZE))


def placements(card, random):
    card.header(
        "a fifth of the models, placed on half of the items", "score covered", "rank covered", "surprises / expected"
    )
    for name, split in product(("swebench", "ifeval", "mmlu-pro"), ("at random", "the strongest")):
        whole = Responses.from_frame(benchmark(name).frame)
        merit = whole.model_means if split == "the strongest" else random.random(whole.shape[0])
        is_new = merit > np.quantile(merit, 0.8)
        scores, ranks, surprises = [], [], []
        for _ in range(12):
            # Drawn with replacement, so that the whole benchmark is the truth about more items like these.
            drawn = whole.scores[:, random.integers(whole.shape[1], size=min(whole.shape[1] // 2, 1000))]
            everyone = Responses.from_matrix(drawn)
            fit = calibrate(everyone.select(~is_new))
            scores.append([])
            for row in random.permutation(np.flatnonzero(is_new))[:12]:
                newcomer = Newcomer.of(everyone.models[row], everyone, fit.frozen, fit.abilities)
                standing = newcomer.standing()
                truth = whole.model_means[row]
                scores[-1].append(standing.low <= truth <= standing.high)
                ranks.append(standing.rank_low <= 1 + (whole.model_means[~is_new] > truth).sum() <= standing.rank_high)
                surprises.append(newcomer.count_surprises())
        observed, expected = np.mean(surprises, axis=0)
        card.row(
            f"{name}, {split}",
            share(scores, at_least(0.92)),
            share(ranks, AT_LEAST_NOMINAL),
            f"{observed:.1f} / {expected:.1f}",
        )


def main(card):
    random = np.random.default_rng(17)
    has_real_data = table("helm-lite") is not None
    card.header("no true change", "the gate fails", "the overall interval covers")
    simulated_nulls(card, random)
    if has_real_data:
        real_nulls(card, random)
    power(card, random)
    plans(card, random)
    if has_real_data:
        few_models(card, random)
        placements(card, random)
