"""What a new model is scored against: a benchmark in a lake, or a saved calibration or short form."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.analyses.base import Inputs
from itemlake.lake.results import FitRecord, all_fits, failed_backtests, newest, results_of
from itemlake.lake.store import Store
from itemlake.measure.core.contents import changed_items, content_hashes
from itemlake.measure.core.responses import Responses
from itemlake.runner.forms import stored_forms

# The statistics load torch, which takes seconds and which a run with no new model does not need.
if TYPE_CHECKING:
    from itemlake.measure.calibration import FrozenItems
    from itemlake.measure.subsets import NewScores


@dataclass(frozen=True)
class Reference:
    name: str
    known: Responses
    # The items, and each calibrated model's `expected_score`. None without a calibration on one scale.
    frozen: "FrozenItems | None"
    abilities: pd.DataFrame
    # Estimates whole scores from the tidy results of short runs.
    score_short_runs: Callable[[pd.DataFrame], "NewScores"]
    # From a frame of results, warnings of items that are no longer the same.
    changed_items: Callable[[pd.DataFrame], list[str]]
    # By item, where they are known.
    texts: pd.Series


def calibrations(store: Store) -> dict[tuple[str, str], FitRecord]:
    """By benchmark and metric."""
    current = newest(all_fits(store), "ok").values()
    return {(fit.benchmark, fit.metric): fit for fit in current if fit.analysis == "calibration"}


def in_lake(store: Store, inputs: Inputs) -> Reference:
    from itemlake.measure.calibration import FrozenItems

    frozen = None
    abilities = pd.DataFrame()
    if fit := calibrations(store).get((inputs.name, inputs.parts[0].source.metric)):
        stored = results_of(store, [fit], ["abilities", "frozen_calibrations"])[fit.fit_id]
        abilities = stored["abilities"]
        if abilities["component"].max() == 1:
            frozen = FrozenItems.from_bytes(stored["frozen_calibrations"]["content"].iloc[0])
    items = inputs.items
    changed = partial(changed_items, items["item"].to_numpy(), content_hashes(items))
    scoring = partial(_by_stored_forms, store, inputs)
    return Reference(
        inputs.name, inputs.responses, frozen, abilities, scoring, changed, items.set_index("item")["text"]
    )


def _by_stored_forms(store: Store, inputs: Inputs, results: pd.DataFrame) -> "NewScores":
    from itemlake.measure.subsets import NewScores, score_new_models

    metric = inputs.parts[0].source.metric
    forms = stored_forms(store, inputs.name, metric)
    lineages = inputs.known("lineage")
    scored = score_new_models(
        results, inputs.responses, forms, benchmark=inputs.name, items=inputs.items, lineages=lineages
    )
    return NewScores(scored.table, (*scored.warnings, *failed_backtests(store, inputs.name, metric, "subsets")))


def in_file(path: Path) -> Reference:
    from itemlake.measure.calibration import Calibration, FrozenItems
    from itemlake.measure.subsets import NewScores, load, score_new_models

    saved = load(path)
    no_texts = pd.Series(dtype=object)
    if isinstance(saved, Calibration):
        known = saved.engine.responses
        items = None if saved.subtasks is None else pd.DataFrame({"item": known.items, "subtask": saved.subtasks})
        scoring = partial(score_new_models, known=known, forms=[], benchmark=path.stem, items=items)
        frozen = saved.frozen if saved.abilities["component"].max() == 1 else None
        return Reference(path.stem, known, frozen, saved.abilities, scoring, saved.changed_items, no_texts)

    panel = saved.scorer.panel
    known = panel.responses
    abilities = pd.DataFrame({"model": known.models, "expected_score": known.scale.from_unit(panel.full_scores)})

    def by_the_form(results: pd.DataFrame) -> NewScores:
        return NewScores(saved.scorer.score(results), ())

    return Reference(
        path.stem, known, FrozenItems.alone(panel.fit), abilities, by_the_form, saved.changed_items, no_texts
    )
