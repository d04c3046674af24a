"""`select_items`: a short form of a benchmark.

The strategies are tried on held-out models. The one that is taken then chooses the form's items from all the models,
and its held-out errors become the form's intervals.

`auto` does not take the strategy with the least held-out error. That error is for models like the panel, the winner
would often be a matter of the seed, and the next model to be scored is usually stronger than the panel.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import ClassVar
from warnings import warn

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.calibration import Calibration, calibration_in, fit_in, put_fit
from itemlake.measure.core.archives import Archive, opened
from itemlake.measure.core.contents import changed_items, content_hashes
from itemlake.measure.core.devices import falls_back_to_cpu
from itemlake.measure.core.labels import Labels, aligned, items_in
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.selection import selection_notes
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.lineages import relatives_of
from itemlake.measure.subsets.estimates import Blend
from itemlake.measure.subsets.panel import Panel
from itemlake.measure.subsets.scoring import Scorer
from itemlake.measure.subsets.selection import Selection
from itemlake.measure.subsets.strategies import STRATEGIES, Strategy
from itemlake.measure.subsets.validation import compare_strategies

KIND = "short form"
_LEAST_ITEMS = 2
# Below this share of observed cells, the full scores themselves are in doubt.
_WELL_OBSERVED = 0.8


@dataclass(frozen=True, eq=False, repr=False)
class ShortForm(Result):
    items: pd.DataFrame
    strategies: pd.DataFrame
    scorer: Scorer = field(compare=False)
    # Of the text and key of each of the benchmark's items, where those were given.
    content_hashes: np.ndarray | None = None
    _shown: ClassVar = {"subset_strategies": "strategies"}

    def score(self, data: pd.DataFrame | Responses) -> pd.DataFrame:
        """Each model's estimated score on the whole benchmark, and its rank among the models that chose the form."""
        for note in (*selection_notes(data), *(self.changed_items(data) if isinstance(data, pd.DataFrame) else ())):
            warn(note, stacklevel=2)
        return self.scorer.score(data)

    def changed_items(self, items: pd.DataFrame) -> list[str]:
        """A warning if the `text` or `key` of any `item` in this frame is not what the form was chosen from."""
        return changed_items(self.scorer.panel.responses.items, self.content_hashes, items)

    def save(self, path: str | PathLike[str]) -> None:
        """For `itemlake.load`. The file has the models' names and scores, and no item's text."""
        scorer = self.scorer
        archive = Archive(KIND)
        put_fit(archive, scorer.panel.fit)
        archive.put_diagnostics(self.diagnostics)
        archive.put_table("items", self.items)
        archive.put_table("strategies", self.strategies)
        archive.put("subtasks", scorer.panel.subtasks)
        archive.put("content_hashes", self.content_hashes)
        archive.put("columns", scorer.selection.columns)
        archive.put("weights", scorer.selection.weights)
        archive.put("blend", [scorer.blend.linear_share, scorer.blend.mean_share])
        archive.put("margin", scorer.margin)
        archive.write(path)


def load(path: str | PathLike[str]) -> Calibration | ShortForm:
    """The calibration or short form that its `save` wrote, in this release or any earlier one."""
    with opened(path) as archive:
        if archive.kind != KIND:
            return calibration_in(archive)
        scorer = Scorer(
            Panel(fit_in(archive), archive.get("subtasks")),
            Selection(archive.arrays["columns"], archive.get("weights")),
            Blend(*archive.arrays["blend"].tolist()),
            float(archive.arrays["margin"]),
        )
        tables = archive.table("items"), archive.table("strategies")
        return ShortForm(archive.diagnostics(), *tables, scorer, archive.get("content_hashes"))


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
    """`size` is a count of items, or a share such as 0.05.

    `lineages` keeps near-copies on one side of each trial. Without it they are inferred from the responses.
    """
    taken = strategy_named(strategy)
    panel = _panel_of(fit, items, device)
    count = count_of(size, panel.responses.shape[1])
    tried = STRATEGIES if strategy == "auto" else {name: STRATEGIES[name] for name in ("random", taken)}
    form = validated_form(panel, tried, taken, count, lineages, seed)
    return replace(form, content_hashes=_hashes_of(fit, items, panel.responses.items))


def _hashes_of(
    fit: Calibration | pd.DataFrame | Responses, items: pd.DataFrame | None, names: np.ndarray
) -> np.ndarray | None:
    hashes = content_hashes(aligned(items_in(fit, items), "item", names))
    if hashes is None and isinstance(fit, Calibration) and fit.content_hashes is not None:
        return pd.Series(fit.content_hashes, fit.engine.responses.items)[names].to_numpy()
    return hashes


def strategy_named(strategy: str) -> str:
    """The key in `STRATEGIES`."""
    if strategy not in ("auto", *STRATEGIES):
        raise BadInput(f"strategy={strategy!r} is not known. Choose from auto, {', '.join(STRATEGIES)}.")
    return "balanced" if strategy == "auto" else strategy


def given_form(panel: Panel, ids: Collection[str], lineages: "Labels | None", is_sample: bool) -> ShortForm:
    """A form of items chosen elsewhere. Its errors are too small if these models' results were used to choose them."""
    columns = np.flatnonzero(pd.Index(panel.responses.items).isin(ids))
    if len(columns) < _LEAST_ITEMS:
        raise InsufficientData(f"Only {len(columns)} of these items are in the benchmark. Check the ids.")

    def given(panel: Panel, size: int, random: np.random.Generator) -> Selection:
        return Selection.even_sample(columns) if is_sample else Selection(columns)

    return validated_form(panel, {"given": given}, "given", len(columns), lineages, seed=0)


def _panel_of(fit: Calibration | pd.DataFrame | Responses, items: pd.DataFrame | None, device: str | None) -> Panel:
    if not isinstance(fit, Calibration):
        return Panel.of(as_responses(fit), items_in(fit, items), device)
    responses = fit.engine.responses
    if items is None and fit.subtasks is not None:
        items = pd.DataFrame({"item": responses.items, "subtask": fit.subtasks})
    return Panel.of(responses, items, device)


def count_of(size: int | float, n_items: int) -> int:
    if 0 < size < 1:
        return max(_LEAST_ITEMS, round(size * n_items))
    if not (size >= _LEAST_ITEMS and float(size).is_integer()):
        raise BadInput(f"size={size} should be a count of {_LEAST_ITEMS} items or more, or a share such as 0.05.")
    if size > n_items:
        raise InsufficientData(f"A form of {int(size):,} items cannot be drawn from {n_items:,}.")
    return int(size)


def validated_form(
    panel: Panel, tried: Mapping[str, Strategy], taken: str, size: int, lineages: "Labels | None", seed: int
) -> ShortForm:
    """`taken` names the one of the `tried` strategies that makes the form."""
    responses = panel.responses
    n_models = responses.shape[0]
    relatives = relatives_of(responses, lineages)
    clusters = relatives.codes
    one_lineage_dominates = np.bincount(clusters).max() > n_models / 3
    if one_lineage_dominates:
        clusters = np.arange(n_models)

    comparison = compare_strategies(panel, tried, size, clusters, seed)
    selection = tried[taken](panel, size, np.random.default_rng(seed))
    held_out = comparison.table.loc[taken]
    scorer = Scorer(panel, selection, Blend(held_out["linear_share"], held_out["mean_share"]), held_out["margin"])
    converged = panel.fit.solution.converged and comparison.converged

    warnings = Warnings(responses.cautions, relatives.notes)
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
    facts = {"strategy": taken, "size": size, **table.loc[taken], "effective_models": relatives.effective_models}
    return ShortForm(
        Diagnostics(converged=converged, **facts, warnings=warnings),
        items=_listed(panel, selection),
        strategies=table.assign(chosen=table.index == taken).reset_index(),
        scorer=scorer,
    )


def _listed(panel: Panel, selection: Selection) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "item": panel.responses.items[selection.columns],
            "position": np.arange(1, len(selection.columns) + 1),
            "weight": np.nan if selection.weights is None else selection.weights,
        }
    )
