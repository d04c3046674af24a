"""`repeat_sampling`: are more items or more samples of each the better buy?

For one model under one condition, score = the item's true mean + luck, with the variances `between` and `within`, in
the squared units of the scores. The mean of k trials of each of n items then has the variance
(between + within / k) / n. Both are estimated by moments, so items may have unequal numbers of trials.
"""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from scipy.special import comb

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.ranks import correlations
from itemlake.measure.core.responses import scored
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.selection import with_setups_as_conditions
from itemlake.measure.core.tidy import (
    coded,
    crossed,
    numbers,
    representatives,
    require_columns,
    require_one_benchmark,
    some_names,
)
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.reliability.attempts import one_row_an_attempt
from itemlake.measure.reliability.temperatures import samples_worth_drawing, with_temperature_as_condition

_LEAST_ITEMS = 5
_REPEATS = np.array([1, 2, 3, 4, 5, 8, 10, 16, 32, 64, 100])
# The share of the items that must have k trials for a rate at k.
_LEAST_COVERAGE = 0.9
# Counts of trials follow the results if they correlate with the items' means by this much, and by this many errors.
_RETRY_CORRELATION = 0.3
_RETRY_ERRORS = 4


@dataclass(frozen=True, eq=False, repr=False)
class RepeatSampling(Result):
    # A row for each model and condition.
    models: pd.DataFrame
    # A row for each of those and each count of repeats.
    repeats: pd.DataFrame


@dataclass(frozen=True)
class _Summary:
    """One model under one condition. The fields are columns of `RepeatSampling.models`."""

    n_items: int
    trials: float
    mean_score: float
    between: float
    within: float
    correlation: float
    correlation_low: float
    correlation_high: float
    cheapest_repeats: float


def repeat_sampling(frame: pd.DataFrame, *, item_cost: float = 0.0, sample_cost: float = 1.0) -> RepeatSampling:
    """From repeated trials, or `attempts`. `item_cost` is what a new item costs before any sample of it is run.

    A temperature is read from a column of that name, or from a condition such as `temperature=0.7`.
    """
    require_columns(frame, ["model", "item", "score"])
    require_one_benchmark(frame)
    if item_cost < 0 or not sample_cost > 0:
        raise BadInput("item_cost should be 0 or more, and sample_cost above 0.")
    selection = with_setups_as_conditions(frame)
    warnings = Warnings(selection.notes)
    rows = with_temperature_as_condition(scored(selection.rows))
    rows = one_row_an_attempt(_one_row_an_answer(rows, warnings), warnings)
    is_binary = bool(np.isin(rows["score"].to_numpy(), (0, 1)).all())
    cells = _trials_by_item(rows)
    several_conditions = cells["condition"].nunique() > 1

    summaries = []
    curves = []
    left_out = []
    retried = []
    for (model, condition, _), items in cells.groupby(["model", "condition", "judge"]):
        if (items["count"] > 1).sum() < _LEAST_ITEMS:
            left_out.append(f"{model} ({condition})" if several_conditions else model)
            continue
        if _is_retried_by_result(items):
            retried.append(model)
        labels = {"model": model, "condition": condition}
        summary = _summary(items, item_cost, sample_cost)
        summaries.append(labels | asdict(summary))
        curves.append(pd.DataFrame(labels | _gains(summary, item_cost, sample_cost) | _pass_rates(items, is_binary)))
    if not summaries:
        raise InsufficientData(f"One trial cannot tell hard items from luck. Repeat {_LEAST_ITEMS} items or more.")
    if left_out:
        named = some_names(dict.fromkeys(left_out))
        warnings.add(f"Left out of repeat sampling, with under {_LEAST_ITEMS} repeated items: {named}.")
    if retried:
        warnings.add(
            "How often an item was tried depends on its results, as when failures are retried, which biases every "
            f"figure of repeat sampling for: {some_names(dict.fromkeys(retried))}."
        )

    # Where the judges were kept apart, this is the mean over them.
    models = pd.DataFrame(summaries).groupby(["model", "condition"], as_index=False).mean()
    models["n_items"] = models["n_items"].round().astype(np.int64)
    models = models.join(samples_worth_drawing(models))
    repeats = pd.concat(curves).groupby(["model", "condition", "repeats"], as_index=False).mean()
    diagnostics = Diagnostics(trial_correlation=models["correlation"].median(), warnings=warnings)
    return RepeatSampling(diagnostics, models, repeats)


def _one_row_an_answer(rows: pd.DataFrame, warnings: Warnings) -> pd.DataFrame:
    """Several judges of one answer are not several samples, so their ratings are averaged.

    Rates over `attempts` do not say which attempts the judges agreed on, so there each judge keeps its own rows.
    """
    if "condition" not in rows:
        rows = rows.assign(condition="default")
    if "judge" not in rows or rows["judge"].nunique() < 2:
        return rows.assign(judge=0)
    if "attempts" in rows and (numbers(rows["attempts"]) > 1).any():
        warnings.add("With attempts and several judges, repeat sampling gives the mean of each judge's own figures.")
        return rows.assign(judge=coded(rows["judge"])[0])
    _warn_of_changing_judges(warnings, rows)
    keys = [name for name in ("model", "condition", "item", "trial") if name in rows]
    return rows.groupby(keys, observed=True, as_index=False)["score"].mean().assign(judge=0)


def _warn_of_changing_judges(warnings: Warnings, rows: pd.DataFrame) -> None:
    """A judge's severity passes for an item's difficulty, or for a trial's luck, unless it rated them all."""
    setups = crossed(coded(rows["model"])[0], coded(rows["condition"])[0])
    answers = crossed(setups, *(coded(rows[name])[0] for name in ("item", "trial") if name in rows))
    judges = coded(rows["judge"])[0]

    def count_by_setup(codes: np.ndarray) -> np.ndarray:
        return np.bincount(setups[representatives(codes)])

    if_all_rated_all = count_by_setup(answers) * count_by_setup(crossed(setups, judges))
    if (count_by_setup(crossed(answers, judges)) < _LEAST_COVERAGE * if_all_rated_all).any():
        warnings.add("A model's answers had different judges, so repeat sampling counts their severity as variation.")


def _is_retried_by_result(items: pd.DataFrame) -> bool:
    counts = items["count"].to_numpy(dtype=float)
    correlation = abs(correlations(counts[:, None], (items["total"].to_numpy() / counts)[:, None]).item())
    return correlation > max(_RETRY_CORRELATION, _RETRY_ERRORS / np.sqrt(len(items)))


def _trials_by_item(rows: pd.DataFrame) -> pd.DataFrame:
    """For each model, condition, judge and item: its count of trials, their total, and their squares about the mean."""
    models, model_names = coded(rows["model"])
    conditions, condition_names = coded(rows["condition"])
    items, _ = coded(rows["item"])
    cells = crossed(models, conditions, rows["judge"].to_numpy(), items)
    scores = rows["score"].to_numpy()
    counts = np.bincount(cells)
    totals = np.bincount(cells, scores)
    examples = representatives(cells)
    return pd.DataFrame(
        {
            "model": model_names[models[examples]],
            "condition": condition_names[conditions[examples]],
            "judge": rows["judge"].to_numpy()[examples],
            "count": counts,
            "total": totals,
            "squares": np.bincount(cells, (scores - (totals / counts)[cells]) ** 2),
        }
    )


def _summary(items: pd.DataFrame, item_cost: float, sample_cost: float) -> _Summary:
    n_items = len(items)
    counts = items["count"].to_numpy()
    means = items["total"].to_numpy() / counts
    squares = items["squares"].to_numpy()

    within = squares.sum() / (counts - 1).sum()
    # The spread of the items' means, less the part of it that is luck.
    between_parts = (means - means.mean()) ** 2 * n_items / (n_items - 1) - within / counts
    between = max(between_parts.mean(), 0)
    total = between + within if between + within > 0 else np.nan
    correlation = between / total

    # By the delta method, from each item's influence on the two estimates.
    on_within = (squares - (counts - 1) * within) / (counts - 1).mean()
    on_between = between_parts - on_within * (1 / counts).mean()
    on_correlation = (within * on_between - between * on_within) / total**2
    margin = Z95 * on_correlation.std(ddof=1) / np.sqrt(n_items)

    # The k that minimises (between + within / k) × (item cost + k × sample cost).
    best_repeats = np.sqrt(item_cost * within / (sample_cost * between)) if between else np.nan
    return _Summary(
        n_items=n_items,
        trials=counts.mean(),
        mean_score=means.mean(),
        between=between,
        within=within,
        correlation=correlation,
        correlation_low=np.clip(correlation - margin, 0, 1),
        correlation_high=np.clip(correlation + margin, 0, 1),
        cheapest_repeats=np.maximum(best_repeats, 1),
    )


def _gains(summary: _Summary, item_cost: float, sample_cost: float) -> dict[str, np.ndarray]:
    """For each count of repeats: how many items tried once one item is worth, and that worth for its cost."""
    variance = summary.between + summary.within / _REPEATS
    worth = (summary.between + summary.within) / np.where(variance > 0, variance, np.nan)
    return {
        "repeats": _REPEATS,
        "worth": worth,
        "se": np.sqrt(variance / summary.n_items),
        "efficiency": worth * (item_cost + sample_cost) / (item_cost + _REPEATS * sample_cost),
    }


def _pass_rates(items: pd.DataFrame, is_binary: bool) -> dict[str, pd.Series]:
    """The chances that any and that all of k trials succeed, over every way to choose k of an item's trials."""
    counts = items["count"].to_numpy()[:, None]
    right = items["total"].to_numpy()[:, None]
    # Items with fewer than k trials say nothing of k, and leaving out more than a few would change the benchmark.
    has_enough = counts >= _REPEATS
    usable = has_enough & (has_enough.mean(0) >= _LEAST_COVERAGE) & is_binary
    ways = np.where(usable, comb(counts, _REPEATS), np.nan)
    any_right = pd.DataFrame(1 - comb(counts - right, _REPEATS) / ways)
    all_right = pd.DataFrame(comb(right, _REPEATS) / ways)
    return {
        "pass_at_k": any_right.mean(),
        "pass_at_k_se": any_right.sem(),
        "all_of_k": all_right.mean(),
        "all_of_k_se": all_right.sem(),
    }
