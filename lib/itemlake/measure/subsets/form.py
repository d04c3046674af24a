"""`select_items`: a short form of a benchmark.

Strategies are compared on held-out models. The one that is taken then chooses the form's items from all the models,
and its held-out errors become the form's intervals.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.calibration import Calibration
from itemlake.measure.core.devices import falls_back_to_cpu
from itemlake.measure.core.labels import Labels, items_in, lineage_codes
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.subsets.panel import Panel
from itemlake.measure.subsets.scoring import Scorer
from itemlake.measure.subsets.strategies import STRATEGIES, Strategy
from itemlake.measure.subsets.validation import compare_strategies

_LEAST_ITEMS = 2
_FEW_MODELS = 30
# Below this share of observed cells, the full scores themselves are in doubt.
_WELL_OBSERVED = 0.8


@dataclass(frozen=True, eq=False, repr=False)
class ShortForm(Result):
    items: pd.DataFrame
    strategies: pd.DataFrame
    scorer: Scorer = field(compare=False)
    _shown: ClassVar = {"subset_strategies": "strategies"}

    def score(self, data: pd.DataFrame | Responses) -> pd.DataFrame:
        """Each model's estimated score on the whole benchmark, and its rank among the models that chose the form."""
        return self.scorer.score(data)


@falls_back_to_cpu
def select_items(
    fit: Calibration | pd.DataFrame | Responses,
    size: int | float,
    strategy: str = "auto",
    *,
    items: pd.DataFrame | None = None,
    lineages: "Labels | None" = None,
    seed: int = 0,
    device: str | None = None,
) -> ShortForm:
    """`size` is a count of items, or a share such as 0.05. `lineages` keeps near-copies on one side of each trial."""
    if strategy not in ("auto", *STRATEGIES):
        raise BadInput(f"strategy={strategy!r} is not known. Choose from auto, {', '.join(STRATEGIES)}.")
    panel = _panel_of(fit, items, device)
    n_models, n_items = panel.responses.shape
    count = _count_of(size, n_items)

    if strategy != "auto":
        tried = {"random": STRATEGIES["random"], strategy: STRATEGIES[strategy]}
        return _validated_form(panel, tried, count, lineages, seed, taken=strategy)
    if n_models < _FEW_MODELS:
        # With few models, selection mostly fits their noise, and so would the choice between strategies.
        return _validated_form(panel, STRATEGIES, count, lineages, seed, taken="stratified")
    return _validated_form(panel, STRATEGIES, count, lineages, seed, taken=None)


def given_form(panel: Panel, ids: Collection[str], lineages: "Labels | None" = None) -> ShortForm:
    """A form of items chosen elsewhere. Its errors are too small if these models' results were used to choose them."""
    columns = np.flatnonzero(np.isin(panel.responses.items, list(ids)))
    if len(columns) < _LEAST_ITEMS:
        raise InsufficientData(f"Only {len(columns)} of these items are in the benchmark. Check the ids.")

    def given(panel: Panel, size: int, random: np.random.Generator) -> np.ndarray:
        return columns

    return _validated_form(panel, {"given": given}, len(columns), lineages, seed=0, taken="given")


def _panel_of(fit: Calibration | pd.DataFrame | Responses, items: pd.DataFrame | None, device: str | None) -> Panel:
    if not isinstance(fit, Calibration):
        return Panel.of(as_responses(fit), items_in(fit, items), device)
    responses = fit.engine.responses
    if items is None and fit.subtasks is not None:
        items = pd.DataFrame({"item": responses.items, "subtask": fit.subtasks})
    return Panel.of(responses, items, device)


def _count_of(size: int | float, n_items: int) -> int:
    if 0 < size < 1:
        return max(_LEAST_ITEMS, round(size * n_items))
    if not (size >= _LEAST_ITEMS and float(size).is_integer()):
        raise BadInput(f"size={size} should be a count of {_LEAST_ITEMS} items or more, or a share such as 0.05.")
    if size > n_items:
        raise InsufficientData(f"A form of {int(size):,} items cannot be drawn from {n_items:,}.")
    return int(size)


def _validated_form(
    panel: Panel, tried: Mapping[str, Strategy], size: int, lineages: "Labels | None", seed: int, taken: str | None
) -> ShortForm:
    """`taken` names the strategy that makes the form. None takes the one with the least held-out error."""
    responses = panel.responses
    n_models = responses.shape[0]
    clusters = lineage_codes(responses.models, lineages)
    one_lineage_dominates = np.bincount(clusters).max() > n_models / 3
    if one_lineage_dominates:
        clusters = np.arange(n_models)

    comparison = compare_strategies(panel, tried, size, clusters, seed)
    if taken is None:
        taken = str(comparison.table.loc[list(tried), "mean_error"].idxmin())
    columns = tried[taken](panel, size, np.random.default_rng(seed))
    held_out = comparison.table.loc[taken]
    scorer = Scorer(panel, columns, linear_share=held_out["linear_share"], margin=held_out["margin"])
    converged = panel.fit.solution.converged and comparison.converged

    warnings = Warnings(responses.cautions)
    if one_lineage_dominates:
        warnings.add(
            "One lineage holds over a third of the models, so it was not held out whole and the errors run small."
        )
    if held_out["error_ratio"] >= 1:
        warnings.add("On held-out models this form does no better than the plain mean of random items.")
    if responses.coverage < _WELL_OBSERVED:
        warnings.add("Many cells are missing, so the errors are measured against partly fitted scores.")
    if not converged:
        warnings.add("A calibration of the items did not converge, so the form or its errors may be off.")

    # People read errors on the metric's own scale.
    table = comparison.table.copy()
    table[["mean_error", "mean_error_se", "margin"]] *= responses.scale.width
    return ShortForm(
        Diagnostics(converged=converged, strategy=taken, size=size, **table.loc[taken].to_dict(), warnings=warnings),
        items=pd.DataFrame({"item": responses.items[columns], "position": np.arange(1, size + 1)}),
        strategies=table.assign(chosen=table.index == taken).reset_index(),
        scorer=scorer,
    )
