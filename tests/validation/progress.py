"""The six parts of progress: their errors and their intervals, on real data and on simulated truth."""

from itertools import pairwise

import numpy as np
import pandas as pd

import itemlake
from itemlake.measure.core.results import Z95
from tests import real
from tests import simulated_progress as simulated
from tests.validation.bands import COVERAGE_TARGET, NOMINAL_SIZE, Band, at_least, at_most, covers, mean, share

ANY = Band()
FOLDS = 10


def main(card):
    for section in (predictions, abilities, anchoring, forecasts, horizons, costs, factors, training):
        section(card)


def real_totals():
    """Each as a frame with an item for each benchmark, and its models."""
    for name in ("epoch-index", "epoch-sparse"):
        if (found := real.benchmark(name)) is not None:
            yield name, found.frame, found.models
    if (found := real.benchmark("openllm-v1")) is not None:
        chosen = found.frame["model"].drop_duplicates().sample(400, random_state=0)
        yield "openllm-v1, 400 models", found.frame[found.frame["model"].isin(chosen)], found.models
    if (frame := real.table("helm-lite")) is not None:
        means = frame.groupby(["model", "benchmark"], as_index=False, observed=True)["score"].mean()
        yield "helm-lite", means.rename(columns={"benchmark": "item"}), real.table("helm-lite", "models")


def predicted(frame, models, is_hidden):
    """The hidden rows that can be predicted, with the index's predictions and those of `calibrate`."""
    index = itemlake.capability_index(frame[~is_hidden], models)
    hidden = frame[is_hidden]
    hidden = hidden[hidden["model"].isin(index.abilities["model"]) & hidden["item"].isin(index.benchmarks["benchmark"])]
    plain = itemlake.calibrate(frame[~is_hidden], "beta").predict(hidden)
    return hidden.join(index.predict_intervals(hidden)).assign(plain=plain)


def predictions(card):
    card.header("hidden scores", "squared error", "of `calibrate`", "intervals cover")
    for name, frame, models in real_totals():
        folds = np.random.default_rng(1).permutation(len(frame)) % FOLDS
        cases = {name: [predicted(frame, models, folds == fold) for fold in range(FOLDS)]}
        if name == "epoch-index":
            cases["with no dates or families"] = [predicted(frame, None, folds == fold) for fold in range(FOLDS)]
            dates = pd.to_datetime(frame["model"].map(models.set_index("model")["released"]))
            is_new = (dates >= dates.quantile(0.8)).to_numpy()
            cases["half of the newest fifth's"] = [
                predicted(frame, models, is_new & (folds % 2 == half)) for half in (0, 1)
            ]
        for case, parts in cases.items():
            rows = pd.concat(parts)
            own, plain = (((rows[column] - rows["score"]) ** 2).mean() for column in ("predicted", "plain"))
            band = COVERAGE_TARGET.but(0.894) if "newest" in case else COVERAGE_TARGET
            covered = share([covers(part, part["score"]) for part in parts], band)
            card.row(case, mean([own], at_most(plain), ".4f"), f"{plain:.4f}", covered)


def halves_agree(frame, models, seed):
    """Whether each model's values from two halves of the benchmarks agree within their errors."""
    items = np.random.default_rng(seed).permutation(frame["item"].unique())
    halves = (frame[frame["item"].isin(items[start::2])] for start in (0, 1))
    first, second = (itemlake.capability_index(half, models).abilities.set_index("model") for half in halves)
    first, second = first.align(second, join="inner")
    unit = first["theta"].std() / second["theta"].std()
    gaps = first["theta"] - first["theta"].mean() - unit * (second["theta"] - second["theta"].mean())
    return gaps.abs() <= Z95 * np.hypot(first["se"], unit * second["se"])


def abilities(card):
    card.header("the index's intervals", "cover")
    for name, frame, models in real_totals():
        if frame["item"].nunique() >= 6:
            agreed = [halves_agree(frame, models, seed) for seed in range(8)]
            card.row(f"{name}, other benchmarks", share(agreed, COVERAGE_TARGET.but(0.999)))
    covered, trends = [], []
    for seed in range(40):
        world = simulated.totals(seed)
        index = itemlake.capability_index(world.frame, world.models, anchors=world.truth)
        covered.append(covers(index.abilities, world.truth[index.abilities["model"]].to_numpy()))
        trends.append(covers(index.trend.query("series == 'all'"), 1.0))
    card.row("simulated truth", share(covered, COVERAGE_TARGET))
    card.row("its trend", share(trends, COVERAGE_TARGET.but(1.0)))


def anchoring(card):
    card.header("a month's models added: move ÷ interval", "median", "95th percentile", "`calibrate`'s median")
    for name, frame, models in list(real_totals())[:2]:
        dates = pd.to_datetime(frame["model"].map(models.set_index("model")["released"]))
        months = [frame[dates < month] for month in pd.date_range("2024-12-01", "2025-12-01", freq="MS")]
        own = moves([itemlake.capability_index(month, models).abilities for month in months])
        plain = moves([itemlake.calibrate(month, "beta").abilities for month in months])
        card.row(name, mean([own.median()], at_most(0.05), ".1%"), f"{own.quantile(0.95):.0%}", f"{plain.median():.1%}")


def moves(tables):
    tables = [table.set_index("model") for table in tables]
    pairs = pairwise(tables)
    return pd.concat((new["theta"] - old["theta"]).abs() / (old["high"] - old["low"]) for old, new in pairs).dropna()


def forecasts(card):
    card.header("best score", "backtests", "forecast's error", "no change", "line", "no new record", "else in the band")
    names = ["epoch-sparse", "swebench", "ifeval", "arc", "math-hard", "musr", "openllm-v1", "bbh-subtasks"]
    for name in [*names, "openhands-swe", "openhands-swt", "openhands-gaia"]:
        if (found := real.benchmark(name)) is None:
            continue
        tested = itemlake.benchmark_life(found.frame, found.models).backtests
        errors = 100 * tested[["forecast", "no_change", "line"]].sub(tested["observed"], axis=0).abs().mean()
        moved = tested[tested["observed"] > tested["no_change"]]
        stood = 1 - len(moved) / len(tested)
        in_band = covers(moved, moved["observed"]).mean()
        card.row(name, len(tested), *(f"{error:.1f}" for error in errors), f"{stood:.0%}", f"{in_band:.0%}")
    errors = []
    for seed in range(40):
        world = simulated.rising(seed)
        date = itemlake.benchmark_life(world.frame, world.models).summary["saturates_on"].iloc[0]
        errors.append(abs(date.year + date.dayofyear / 365.25 - world.truth))
    card.sentence(
        "On a simulated steady rise, three years ahead, the date erred by this many years:", mean(errors, at_most(0.7))
    )


def horizons(card):
    card.header("simulated horizons", "cover", "error in doublings", "METR's recipe", "doubling time covered")
    for case, share_timed in (("all items timed", 1.0), ("a quarter timed", 0.25)):
        covered, errors, trends = [], {"standard": [], "metr": []}, []
        for seed in range(60):
            world = simulated.timed(seed)
            is_timed = np.random.default_rng(seed).random(len(world.items)) < share_timed
            items = world.items.assign(human_minutes=world.items["human_minutes"].where(is_timed))
            for mode in ("metr", "standard"):
                found = itemlake.time_horizons(world.frame, items, world.models, mode)
                truth = world.truth[found.horizons["model"]].to_numpy()
                errors[mode].append(np.log2(found.horizons["minutes_50"] / truth).abs().mean())
            covered.append(covers(found.horizons.fillna({"high": np.inf}), truth))
            trends.append(covers(found.trend.query("series == 'all'"), 365.25 / 2))
        rival = np.mean(errors["metr"])
        own = mean(errors["standard"], at_most(rival), ".2f")
        card.row(case, share(covered, COVERAGE_TARGET.but(0.992)), own, f"{rival:.2f}", share(trends, at_least(0.92)))
    if (frame := real.table("swebench-horizons")) is not None:
        agreed = [repositories_agree(frame, real.table("swebench-horizons", "items"), seed) for seed in range(20)]
        card.sentence("Horizons from two halves of SWE-bench's repositories agreed:", share(agreed, COVERAGE_TARGET))


def repositories_agree(frame, items, seed):
    subtasks = np.random.default_rng(seed).permutation(items["subtask"].unique())
    halves = (frame[frame["item"].isin(items["item"][items["subtask"].isin(subtasks[at::2])])] for at in (0, 1))
    first, second = (itemlake.time_horizons(half, items).horizons for half in halves)
    inside = ~first["extrapolated"] & ~second["extrapolated"]
    first, second = (
        np.log(table[["minutes_50", "low", "high"]][inside].clip(1e-9).fillna(1e9)) for table in (first, second)
    )
    gap = first["minutes_50"] - second["minutes_50"]
    below = np.hypot(first["minutes_50"] - first["low"], second["high"] - second["minutes_50"])
    above = np.hypot(first["high"] - first["minutes_50"], second["minutes_50"] - second["low"])
    return (-above <= gap) & (gap <= below)


def costs(card):
    found = [
        (itemlake.cost_frontier((world := simulated.priced(seed)).frame).models, world.truth) for seed in range(200)
    ]
    for column in ("cost", "cost_per_solved"):
        covered = [covers(table, truth[column], f"{column}_") for table, truth in found]
        card.sentence(f"On simulated costs, the intervals of `{column}` covered", share(covered, COVERAGE_TARGET))
    if (frame := real.table("openhands-costs")) is None:
        return
    pairs = []
    for _, own in frame.groupby("benchmark"):
        for seed in range(20):
            is_first = own["item"].isin(own["item"].drop_duplicates().sample(frac=0.5, random_state=seed))
            first, second = (itemlake.cost_frontier(half).models for half in (own[is_first], own[~is_first]))
            pairs.append(
                first[["model", "frontier_probability"]].merge(second[second["compared"]][["model", "on_frontier"]])
            )
    pairs = pd.concat(pairs)
    card.header("stated chance, from half of the items", "mean", "on the other half's frontier", "cases")
    for chances, own in pairs.groupby(pd.cut(pairs["frontier_probability"], [-1, 0.1, 0.5, 0.9, 1]), observed=True):
        stated = own["frontier_probability"].mean()
        observed = mean([own["on_frontier"].mean()], Band(stated - 0.2, stated + 0.2), ".0%")
        card.row(f"{max(chances.left, 0):.0%} to {chances.right:.0%}", f"{stated:.0%}", observed, len(own))


def left_out_pairs(frame, models):
    """Each pair's score, what a fit without its rows predicts, and the mean of its LLM's other pairs."""
    described = models.set_index("model").assign(score=frame.groupby("model")["score"].mean()).dropna(subset="score")
    rows = []
    for (llm, scaffold), own in described.groupby(["llm", "scaffold"]):
        rest = described.drop(own.index)
        if llm in set(rest["llm"]) and scaffold in set(rest["scaffold"]):
            fit = itemlake.explain_ability(frame[frame["model"].isin(rest.index)], models, ["llm", "scaffold"])
            rows.append(own.assign(predicted=fit.predict(own), plain=rest["score"][rest["llm"] == llm].mean()))
    return pd.concat(rows)


def factors(card):
    card.header("pairs left out", "pairs", "error in points", "of the LLM's mean", "runs with a false flag")
    for name in ("terminal-bench", "openhands-swe", "openhands-swt", "openhands-gaia"):
        if (found := real.benchmark(name)) is None:
            continue
        rows = left_out_pairs(found.frame, found.models)
        own, plain = (100 * np.sqrt(((rows[column] - rows["score"]) ** 2).mean()) for column in ("predicted", "plain"))
        flagged = []
        for seed in range(40):
            items = found.items.assign(fake=np.random.default_rng(seed).integers(5, size=len(found.items)))
            fit = itemlake.explain_ability(found.frame, found.models, ["llm", "scaffold"], items=items, features="fake")
            flagged.append(fit.features["flagged"].any())
        error = mean([own], at_most(plain) if name == "terminal-bench" else ANY, ".1f")
        card.row(name, len(rows), error, f"{plain:.1f}", share(flagged, NOMINAL_SIZE, ".0%"))
    covered, gifts = {"llm": [], "scaffold": []}, []
    for seed in range(100):
        world = simulated.agents(seed)
        effects = itemlake.explain_ability(world.frame, world.models, list(covered)).effects
        for factor, own in effects.groupby("factor"):
            truth = world.truth[own["level"]].to_numpy()
            covered[factor].append(covers(own, truth - truth.mean()))
        world = simulated.agents(seed, gift=1.0)
        fit = itemlake.explain_ability(world.frame, world.models, "scaffold", items=world.items, features="language")
        gifts.append(fit.features.query("level == 's0' and value == 'a'")["flagged"])
    for factor, found in covered.items():
        card.sentence(
            f"On simulated agents, the intervals of the {factor}'s effects covered", share(found, COVERAGE_TARGET)
        )
    card.sentence("A scaffold's gift of one logit on 30 items was found in", share(gifts, at_least(0.8)))


def training(card):
    card.header("simulated runs", "said to differ")
    for case, gap, band in (("equal but for their seeds", 0, NOMINAL_SIZE), ("6 points apart", 0.5, at_least(0.735))):
        worlds = (simulated.training(seed, final=(0, gap)) for seed in range(200))
        differ = [itemlake.training_signal(world.frame, world.models).differences["differ"] for world in worlds]
        card.row(case, share(differ, band))
    if (found := real.benchmark("pythia")) is None:
        return
    result = itemlake.training_signal(found.frame, found.models)
    is_twin = result.differences["run_b"] == result.differences["run_a"] + "-deduped"
    card.row("Pythia, one size with and without duplicates", f"{result.differences['differ'][is_twin].sum()} of 8")
    card.row("Pythia, two sizes", f"{result.differences['differ'][~is_twin].sum()} of {(~is_twin).sum()}")
    falls = result.abilities.query("step >= 1000").groupby("lineage")[["theta", "score"]].diff().dropna().lt(0).mean()
    card.sentence(
        f"The mean falls at {falls['score']:.0%} of Pythia's checkpoints, and ability at",
        mean([falls["theta"]], at_most(falls["score"]), ".0%"),
    )
