"""`cost_frontier`: the models than which no other is both cheaper and better."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.intervals import score_intervals
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.selection import selected
from itemlake.measure.core.standings import standings_of_scores
from itemlake.measure.core.tidy import require_columns, some_names
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.progress.facts import finished_models
from itemlake.measure.progress.spending import spending_of
from itemlake.wording import counted

_REPLICATES = 1000
_REPLICATES_AT_ONCE = 100
_MOST_LEFT_OUT = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class CostFrontier(Result):
    """Scores run from 0 (worst) to 1 (best). A cost is the mean for one item, in the unit that `spent` names."""

    models: pd.DataFrame
    _shown: ClassVar = {"cost_frontier": "models"}


def cost_frontier(
    data: pd.DataFrame,
    cost: str = "cost",
    *,
    models: pd.DataFrame | None = None,
    mode: str = "standard",
    least_coverage: float = 0.9,
    seed: int = 0,
) -> CostFrontier:
    """Find the frontier of score against cost, each model's chance of being on it, and what a solved item costs.

    `cost` is a column, such as `cost` in dollars or `seconds`; or `tokens`, which adds those in and out; or `auto`, the
    first of those three that two models have. `models` may give `input_price` and `output_price`, in dollars a million
    tokens, for the responses with no cost. A model is compared if over `least_coverage` of its costs are known.

    `mode="openhands"` counts an item with no result as failed, as the OpenHands Index does.
    """
    require_columns(data, ["model", "item", "score"])
    if mode not in ("standard", "openhands"):
        raise BadInput(f"mode={mode!r} is not known. Choose standard or openhands.")
    if not 0 <= least_coverage < 1:
        raise BadInput(f"least_coverage={least_coverage} should be a share below 1, such as 0.9.")
    responses = Responses.from_frame(data).dense("A frontier", least_models=2, least_items=2)
    warnings = Warnings(responses.cautions)
    responses = finished_models(responses, models, warnings)
    if mode == "standard":
        responses = _on_common_items(responses, warnings)
    spent, costs = spending_of(selected(data).rows, responses, cost, models, warnings)

    met = responses.margins.model_counts
    coverage = np.isfinite(costs).sum(1) / met
    if mode == "openhands":
        responses = replace(responses, scores=np.nan_to_num(responses.scores), attempts=None, answers=None)
    met_enough = responses.margins.model_counts >= (1 - _MOST_LEFT_OUT) * responses.shape[1]
    is_compared = (coverage > least_coverage) & met_enough
    for is_out, reason in (
        (coverage <= least_coverage, "too few of their costs are known"),
        (~met_enough, "they met too few items"),
    ):
        if is_out.any():
            warnings.add(f"Not compared, since {reason}: {some_names(responses.models[is_out])}.")
    if is_compared.sum() < 2:
        raise InsufficientData(
            f"A frontier needs two models with over {least_coverage:.0%} of their costs. {' '.join(warnings)}"
        )

    scores = responses.matrix()
    resampled = _Resampled.of(scores, costs, np.random.default_rng(seed))
    table = _described(responses, costs, resampled).assign(cost_coverage=coverage, spent=spent, compared=is_compared)
    table = table.join(_frontier(table[is_compared], resampled, is_compared))
    table[["on_frontier", "on_hull"]] = table[["on_frontier", "on_hull"]].eq(True)
    table = table.join(_against_the_best(responses, table, met_enough))
    diagnostics = Diagnostics(
        converged=True,
        mode=mode,
        spent=spent,
        n_models=len(table),
        n_compared=is_compared.sum(),
        n_on_frontier=table["on_frontier"].sum(),
        warnings=warnings,
    )
    return CostFrontier(diagnostics, table)


def _on_common_items(responses: Responses, warnings: Warnings) -> Responses:
    """A few models' extra items would leave all the others looking incomplete."""
    counts = responses.margins.item_counts
    is_common = counts > counts.max() / 2
    if is_common.all():
        return responses
    warnings.add(f"Left out: {counted((~is_common).sum(), 'item')} that half of the models or fewer met.")
    return responses.select(columns=is_common).dense("A frontier", least_models=2, least_items=2)


@dataclass(frozen=True)
class _Resampled:
    """Means over resampled items, the same for all models. Each is (replicates, models)."""

    scores: np.ndarray
    costs: np.ndarray
    # On the items whose cost is known.
    priced_scores: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, costs: np.ndarray, random: np.random.Generator) -> "_Resampled":
        layers = np.vstack([scores, costs, _where_priced(scores, costs)]).T
        values = np.nan_to_num(layers)
        is_known = np.isfinite(layers) * 1.0
        even = np.full(len(layers), 1 / len(layers))
        means = []
        for _ in range(_REPLICATES // _REPLICATES_AT_ONCE):
            counts = random.multinomial(len(layers), even, _REPLICATES_AT_ONCE).astype(float)
            means.append(_ratio(counts @ values, counts @ is_known))
        return cls(*np.hsplit(np.vstack(means), 3))


def _described(responses: Responses, costs: np.ndarray, resampled: _Resampled) -> pd.DataFrame:
    scores = responses.matrix()
    priced = _where_priced(scores, costs)
    score_low, score_high = score_intervals(responses)
    cost_low, cost_high = np.quantile(resampled.costs, [0.025, 0.975], axis=0)
    # Taken of what a unit of cost buys, which stays finite when a resample has no success.
    most, least = np.quantile(_ratio(resampled.priced_scores, resampled.costs), [0.975, 0.025], axis=0)
    return pd.DataFrame(
        {
            "model": responses.models,
            "score": responses.model_means,
            "score_low": score_low,
            "score_high": score_high,
            "cost": _ratio(np.nansum(costs, axis=1), np.isfinite(costs).sum(1)),
            "cost_low": cost_low,
            "cost_high": cost_high,
            "cost_per_solved": _ratio(np.nansum(costs, axis=1), np.nansum(priced, axis=1)),
            "cost_per_solved_low": _ratio(np.ones_like(most), most),
            "cost_per_solved_high": _ratio(np.ones_like(least), least),
            "cost_of_success": _ratio(np.nansum(costs * scores, axis=1), np.nansum(priced, axis=1)),
            "cost_of_failure": _ratio(np.nansum(costs * (1 - scores), axis=1), np.nansum(1 - priced, axis=1)),
        }
    )


def _frontier(compared: pd.DataFrame, resampled: _Resampled, is_compared: np.ndarray) -> pd.DataFrame:
    costs = compared["cost"].to_numpy()
    scores = compared["score"].to_numpy()
    is_best_buy = _undominated(costs, scores)
    replicates = map(_undominated, resampled.costs[:, is_compared], resampled.scores[:, is_compared])
    return pd.DataFrame(
        {
            "on_frontier": is_best_buy,
            "frontier_probability": np.mean(list(replicates), axis=0),
            "on_hull": _on_hull(costs, scores, is_best_buy),
        },
        index=compared.index,
    )


def _undominated(costs: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """A model is dominated by one that is as cheap and as good, and strictly better in one of the two."""
    # Rounding keeps sums in another order from breaking a tie.
    points, point_of_model = np.unique(np.column_stack([costs, -scores]).round(12), axis=0, return_inverse=True)
    best_among_cheaper = np.maximum.accumulate(np.append(-np.inf, -points[:, 1]))[:-1]
    return (-points[:, 1] > best_among_cheaper)[point_of_model.ravel()]


def _on_hull(costs: np.ndarray, scores: np.ndarray, on_frontier: np.ndarray) -> np.ndarray:
    """The frontier's models that no random mix of two others beats at the same cost."""
    hull: list[int] = []
    for new in sorted(np.flatnonzero(on_frontier).tolist(), key=costs.__getitem__):
        while len(hull) > 1:
            ends = [hull[-2], new]
            if scores[hull[-1]] >= np.interp(costs[hull[-1]], costs[ends], scores[ends]):
                break
            hull.pop()
        hull.append(new)
    return np.isin(np.arange(len(costs)), hull)


def _against_the_best(responses: Responses, table: pd.DataFrame, met_enough: np.ndarray) -> pd.DataFrame:
    """The best model need not have a cost. Ties are those of the leaderboard's test."""
    field = responses.select(met_enough)
    standings = standings_of_scores(field).set_axis(table.index[met_enough])
    scores = field.matrix()
    gaps = scores[standings["rank"].argmin()] - scores
    behind = np.nanmean(gaps, axis=1)
    se = np.nanstd(gaps, axis=1, ddof=1) / np.sqrt(np.isfinite(gaps).sum(1))
    found = standings[["rank"]].assign(behind_best=behind, behind_best_high=behind + Z95 * se).reindex(table.index)
    found["tied_with_best"] = standings["tied_with_leader"].reindex(table.index).eq(True)
    candidates = table["cost"].where(found["tied_with_best"] & table["compared"])
    return found.assign(cheapest_tied=candidates == candidates.min())


def _where_priced(scores: np.ndarray, costs: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(costs), np.nan, scores)


def _ratio(tops: np.ndarray, bottoms: np.ndarray) -> np.ndarray:
    return tops / np.where(bottoms > 0, bottoms, np.nan)
