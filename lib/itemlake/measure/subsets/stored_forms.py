"""Scoring new models on whichever items they ran, with the help of the forms that were chosen earlier.

A form outlives the panel that chose it. All that is kept of it is its items and their weights, its blend and its
margin; the panel is fitted again to today's known models. Items that match no stored form are validated as a form of
their own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from itemlake.measure.core.labels import Labels
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.subsets.estimates import Blend
from itemlake.measure.subsets.form import given_form
from itemlake.measure.subsets.panel import Panel
from itemlake.measure.subsets.scoring import Scorer
from itemlake.measure.subsets.selection import Selection

# Results count as a stored form's if the two share this much of their union.
_SAME_FORM = 0.8

_NO_FORM = "These items are not a stored form. The interval assumes that they were chosen blind."
_WHOLE_RUN = (
    "The interval is for the score on this benchmark's own items, so it has no width for a model that ran them all. "
    "For how the model would do on more items like these, calibrate the benchmark first."
)
_BEYOND_SAMPLE = "An extrapolated model may lie beyond all the known ones, so its interval rests on its own answers."
_BEYOND_PICKED = (
    "An extrapolated model may lie beyond all the known ones. This form's items were picked for those, so the "
    "estimate runs too moderate and the interval is wide. A form of the default strategy does better there."
)


@dataclass(frozen=True)
class StoredForm:
    """A `ShortForm`'s items, and some of its diagnostics. `margin` is on the metric's own scale."""

    items: frozenset[str]
    linear_share: float
    margin: float
    mean_share: float = 0.0
    # The share of the benchmark that each item stands for. None if the items were picked, and are no sample.
    weights: Mapping[str, float] | None = None

    def overlap(self, items: frozenset[str]) -> float:
        return len(self.items & items) / len(self.items | items)


@dataclass(frozen=True)
class NewScores:
    # A row for each model, as `ShortForm.score` gives.
    table: pd.DataFrame
    warnings: tuple[str, ...]


def score_new_models(
    results: pd.DataFrame,
    known: Responses,
    forms: Sequence[StoredForm],
    *,
    benchmark: str,
    items: pd.DataFrame | None = None,
    lineages: "Labels | None" = None,
) -> NewScores:
    """Estimates the full score of each model in the tidy frame `results`, from the `known` models' responses.

    A model that is in both is left out of the known ones. Of stored forms that match equally well, the first is used.
    """
    is_scored = np.isin(known.models, results["model"].unique())
    panel = Panel.of(known.select(~is_scored), items, device=None)
    known_items = frozenset(panel.responses.items)
    warnings = Warnings()
    unknown = sorted(set(results["item"]) - known_items)
    if unknown:
        warnings.add(f"{len(unknown):,} items are not in {benchmark} and were left out, such as {unknown[0]!r}.")

    # Validating a form takes many fits, so models that ran the same items share a scorer.
    scorers: dict[frozenset[str], Scorer] = {}
    tables = []
    for _, own_results in results.groupby("model"):
        met = known_items.intersection(own_results["item"])
        if met not in scorers:
            form = _matching_form(met, forms)
            if form is None:
                scorers[met] = _scorer_of_other_items(panel, met, forms, lineages)
                warnings.add(_WHOLE_RUN if met == known_items else _NO_FORM)
            else:
                scorers[met] = _scorer_of_form(panel, form)
        scored = scorers[met].score(own_results)
        if scored["extrapolated"].any():
            warnings.add(_BEYOND_SAMPLE if scorers[met].selection.is_sample else _BEYOND_PICKED)
        tables.append(scored)
    return NewScores(pd.concat(tables, ignore_index=True), tuple(warnings))


def _matching_form(met: frozenset[str], forms: Sequence[StoredForm]) -> StoredForm | None:
    matches = [form for form in forms if form.overlap(met) >= _SAME_FORM]
    return max(matches, key=lambda form: form.overlap(met), default=None)


def _scorer_of_form(panel: Panel, form: StoredForm) -> Scorer:
    columns = np.flatnonzero(pd.Index(panel.responses.items).isin(form.items))
    selection = Selection(columns)
    if form.weights is not None:
        selection = Selection(columns, np.array([form.weights[item] for item in panel.responses.items[columns]]))
    blend = Blend(form.linear_share, form.mean_share)
    return Scorer(panel, selection, blend, margin=form.margin / panel.responses.scale.width)


def _scorer_of_other_items(
    panel: Panel, met: frozenset[str], forms: Sequence[StoredForm], lineages: "Labels | None"
) -> Scorer:
    # Items that a stored form chose look better than they are on the models that chose them.
    parents = [form for form in forms if len(form.items & met) > len(met) / 2]
    is_sample = all(form.weights is not None for form in parents)
    scorer = given_form(panel, met, lineages, is_sample).scorer
    margins = [form.margin / panel.responses.scale.width for form in parents]
    return replace(scorer, margin=max([scorer.margin, *margins]))
