"""`repeat_sampling`: are more items or more samples of each the better buy?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import comb

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.responses import scored
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.tidy import coded, crossed, numbers, representatives, require_columns, require_one_benchmark

_MOST_ATTEMPTS, _LEAST_ITEMS = 50_000_000, 5
_REPEATS = (1, 2, 3, 4, 5, 8, 10, 16, 32, 64, 100)


@dataclass(frozen=True, eq=False, repr=False)
class RepeatSampling(Result):
    # A row for each model and condition.
    models: pd.DataFrame
    # A row for each of those and each count of repeats.
    repeats: pd.DataFrame


def one_row_an_attempt(rows: pd.DataFrame) -> pd.DataFrame:
    """A score with `attempts` becomes that many right and wrong rows, if it is a whole number of successes."""
    if "attempts" not in rows or not (attempts := np.nan_to_num(numbers(rows["attempts"]), nan=1)).max() > 1:
        return rows
    successes = rows["score"].to_numpy() * attempts
    if attempts.min() < 1 or attempts.sum() > _MOST_ATTEMPTS:
        raise BadInput(f"attempts must be 1 or more, and at most {_MOST_ATTEMPTS:,} in all.")
    # Rates are often saved to two or three decimals.
    if not (
        (np.abs(successes - successes.round()) <= 0.0051 * attempts)
        & (successes.round().clip(0, attempts) == successes.round())
    ).all():
        return rows
    source = np.repeat(np.arange(len(rows)), attempts.astype(np.int64))
    number = np.arange(len(source)) - np.searchsorted(source, source)
    return rows.drop(columns="attempts").iloc[source].assign(score=(number < successes.round()[source]) * 1.0)


def repeat_sampling(frame: pd.DataFrame, *, item_cost: float = 0.0, sample_cost: float = 1.0) -> RepeatSampling:
    """From repeated trials, or `attempts`. `item_cost` is what a new item costs before any sample of it is run."""
    require_columns(frame, ["model", "item", "score"])
    require_one_benchmark(frame)
    if item_cost < 0 or not sample_cost > 0:
        raise BadInput("item_cost should be 0 or more, and sample_cost above 0.")
    rows = scored(frame)
    rows = rows if "condition" in rows else rows.assign(condition="default")
    if "judge" in rows and rows["judge"].nunique() > 1:
        # Several judges of one answer are not several samples.
        keys = [name for name in ("model", "condition", "item", "trial") if name in rows]
        rows = rows.groupby(keys, observed=True, as_index=False)["score"].mean()
    rows = one_row_an_attempt(rows)
    (models, model_names), (conditions, condition_names) = coded(rows["model"]), coded(rows["condition"])
    cell, scores = crossed(models, conditions, coded(rows["item"])[0]), rows["score"].to_numpy()
    first, count, total = representatives(cell), np.bincount(cell), np.bincount(cell, scores)
    cells = pd.DataFrame(
        {
            "model": model_names[models[first]],
            "condition": condition_names[conditions[first]],
            "count": count,
            "total": total,
            "squares": np.bincount(cell, (scores - (total / count)[cell]) ** 2),
        }
    )
    is_binary, summaries, curves = bool(np.isin(scores, (0, 1)).all()), [], []
    for (model, condition), own in cells.groupby(["model", "condition"]):
        if (own["count"] > 1).sum() >= _LEAST_ITEMS:
            summaries.append(
                {"model": model, "condition": condition, **(facts := _variances(own, item_cost, sample_cost))}
            )
            curve = _curve(own, facts["between"], facts["within"], is_binary, item_cost, sample_cost)
            curves.append(curve.assign(model=model, condition=condition))
    if not summaries:
        raise InsufficientData(f"One trial cannot tell hard items from luck. Repeat {_LEAST_ITEMS} items or more.")
    table, repeats = pd.DataFrame(summaries), pd.concat(curves, ignore_index=True)
    repeats = repeats[["model", "condition", *repeats.columns[:-2]]]
    return RepeatSampling(Diagnostics(trial_correlation=table["correlation"].median()), table, repeats)


def _variances(cells: pd.DataFrame, item_cost: float, sample_cost: float) -> dict[str, float]:
    counts, means = cells["count"].to_numpy(), (cells["total"] / cells["count"]).to_numpy()
    within = cells["squares"].sum() / (counts - 1).sum()
    # Each item's share in the two estimates, whose spread gives the correlation's error.
    between_parts = (means - means.mean()) ** 2 * len(means) / (len(means) - 1) - within / counts
    within_parts = (cells["squares"].to_numpy() - (counts - 1) * within) / (counts - 1).mean()
    between = max(between_parts.mean(), 0)
    whole = between + within or np.nan
    influence = (within * (between_parts - within_parts * (1 / counts).mean()) - between * within_parts) / whole**2
    margin = Z95 * influence.std(ddof=1) / np.sqrt(len(means))
    low, high = np.clip(between / whole + np.array([-margin, margin]), 0, 1)
    best = np.sqrt(item_cost * within / (sample_cost * between)) if between else np.nan
    return {
        "n_items": len(means),
        "trials": counts.mean(),
        "mean_score": means.mean(),
        "between": between,
        "within": within,
        "correlation": between / whole,
        "correlation_low": low,
        "correlation_high": high,
        "cheapest_repeats": np.maximum(best, 1),
    }


def _curve(
    cells: pd.DataFrame, between: float, within: float, is_binary: bool, item_cost: float, sample_cost: float
) -> pd.DataFrame:
    repeats = np.array(_REPEATS)
    variance = between + within / repeats
    worth = (between + within) / np.where(variance > 0, variance, np.nan)
    table = pd.DataFrame(
        {
            "repeats": repeats,
            "worth": worth,
            "se": np.sqrt(variance / len(cells)),
            "efficiency": worth * (item_cost + sample_cost) / (item_cost + repeats * sample_cost),
        }
    )
    counts, right = cells["count"].to_numpy()[:, None], cells["total"].to_numpy()[:, None]
    # Items with fewer than k trials say nothing of k, and leaving out more than a few would change the benchmark.
    usable = (counts >= repeats) & ((counts >= repeats).mean(0) >= 0.9) & is_binary
    ways = np.where(usable, comb(counts, repeats), np.nan)
    rates = {"pass_at_k": 1 - comb(counts - right, repeats) / ways, "all_of_k": comb(right, repeats) / ways}
    for name, values in rates.items():
        table[name], table[f"{name}_se"] = pd.DataFrame(values).mean(), pd.DataFrame(values).sem()
    return table
