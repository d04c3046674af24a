"""`select_items`, and the scores of new models on the items chosen."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.calibration import Calibration
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.labels import Labels, aligned, items_in, lineage_codes, subtasks_of
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.subsets.panel import Panel
from itemlake.measure.subsets.strategies import STRATEGIES
from itemlake.measure.subsets.validation import Chooser, Estimator, compare

_LEAST_MODELS, _FEW_MODELS, _LEAST_ITEMS = 10, 30, 2


@dataclass(frozen=True)
class Scorer:
    panel: Panel
    columns: np.ndarray
    estimator: Estimator

    def score(self, data: pd.DataFrame | Responses) -> pd.DataFrame:
        known = self.panel.fit.responses
        new = Responses.from_frame(data, known.scale) if isinstance(data, pd.DataFrame) else as_responses(data)
        scores = pd.DataFrame(new.matrix(), columns=new.items).reindex(columns=known.items[self.columns]).to_numpy()
        answered = (~np.isnan(scores)).sum(1)
        if answered.min() < len(self.columns) / 2:
            raise InsufficientData(
                f"{new.models[answered.argmin()]!r} has scores for {answered.min()} of the form's {len(self.columns)} "
                f"items (such as {known.items[self.columns[0]]!r}). It needs half of them."
            )
        estimate = self.estimator.estimate(self.panel.estimates(self.columns, scores))
        width = self.estimator.half_width(estimate) * np.sqrt(len(self.columns) / answered)
        low, high, totals = (estimate - width).clip(0, 1), (estimate + width).clip(0, 1), self.panel.filled.mean(1)
        ranks = {"rank": estimate, "rank_low": high, "rank_high": low}
        return pd.DataFrame(
            {
                "model": new.models,
                "estimate": known.scale.from_unit(estimate),
                **dict(zip(("low", "high"), known.scale.interval(low, high), strict=True)),
                **{name: 1 + (totals > at[:, None] + 1e-9).sum(1) for name, at in ranks.items()},
                "ranked_among": len(totals) + 1,
                "n_items": answered,
                "extrapolated": (high > totals.max() + width / 2) | (low < totals.min() - width / 2),
            }
        )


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
    panel = panel_of(fit, items, device)
    models, available = panel.fit.responses.shape
    if not (0 < size < 1 or (size >= _LEAST_ITEMS and float(size).is_integer())):
        raise BadInput(f"size={size} should be a count of {_LEAST_ITEMS} items or more, or a share such as 0.05.")
    count = max(_LEAST_ITEMS, round(size * available)) if size < 1 else int(size)
    if count > available:
        raise InsufficientData(f"A form of {count:,} items cannot be drawn from {available:,}.")
    names = list(STRATEGIES) if strategy == "auto" else ["random", strategy]
    # With few models, selection mostly fits their noise, and so would the choice between strategies.
    fixed = strategy if strategy != "auto" else "stratified" if models < _FEW_MODELS else None
    return _form(panel, {name: partial(_chosen, name, count) for name in names}, fixed, count, lineages, seed)


def _chosen(strategy: str, size: int, panel: Panel, random: np.random.Generator) -> np.ndarray:
    return STRATEGIES[strategy](panel, size, random)


def given_form(panel: Panel, ids: Collection[str], lineages: "Labels | None" = None) -> ShortForm:
    """Its errors are too small if these models' results were used to choose the items."""
    columns = np.flatnonzero(np.isin(panel.fit.responses.items, list(ids)))
    if len(columns) < _LEAST_ITEMS:
        raise InsufficientData(f"Only {len(columns)} of these items are in the benchmark. Check the ids.")
    return _form(panel, {"given": lambda panel, random: columns}, "given", len(columns), lineages, 0)


def panel_of(fit: Calibration | pd.DataFrame | Responses, items: pd.DataFrame | None, device: str | None) -> Panel:
    data = fit.engine.responses if isinstance(fit, Calibration) else as_responses(fit)
    responses = replace(data, answers=None).dense("A short form", _LEAST_MODELS, 3)
    require_connected(responses)
    if items is None and isinstance(fit, Calibration) and fit.subtasks is not None:
        items = pd.DataFrame({"item": data.items, "subtask": fit.subtasks})
    subtasks = subtasks_of(aligned(items_in(fit, items), "item", responses.items))
    return Panel.of(responses, subtasks, resolve_device(device))


def _form(
    panel: Panel, choosers: Mapping[str, Chooser], fixed: str | None, size: int, lineages: "Labels | None", seed: int
) -> ShortForm:
    responses = panel.fit.responses
    codes = lineage_codes(responses.models, lineages)
    crowded = np.bincount(codes).max() > len(codes) / 3
    table = compare(panel, choosers, size, np.arange(len(codes)) if crowded else codes, seed).set_index("strategy")
    name = fixed or table["mean_error"][list(choosers)].idxmin()
    columns, best = choosers[name](panel, np.random.default_rng(seed)), table.loc[name]
    scorer = Scorer(panel, columns, Estimator(best["linear_share"], best["margin"]))
    table[["mean_error", "mean_error_se", "margin"]] *= responses.scale.width
    conditions = {
        "One lineage holds over a third of the models, so it was not held out whole and the errors run small.": crowded,
        "On held-out models this form does no better than the plain mean of random items.": best["error_ratio"] >= 1,
        "Many cells are missing, so the errors are measured against partly fitted scores.": responses.coverage < 0.8,
    }
    diagnostics = Diagnostics(
        converged=panel.fit.solution.converged,
        strategy=name,
        size=size,
        **table.loc[name].to_dict(),
        warnings=[*responses.cautions, *(warning for warning, holds in conditions.items() if holds)],
    )
    items = pd.DataFrame({"item": responses.items[columns], "position": np.arange(1, size + 1)})
    return ShortForm(diagnostics, items, table.assign(chosen=table.index == name).reset_index(), scorer)
