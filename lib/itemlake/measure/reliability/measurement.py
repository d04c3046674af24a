"""From rows to variance components on the scores' own scale: what `generalizability` and its backtest share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from itemlake.errors import InsufficientData
from itemlake.measure.core.labels import Labels, lineage_codes
from itemlake.measure.core.outliers import find_outliers
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.tidy import coded
from itemlake.measure.lineages import Relatives, relatives_of
from itemlake.measure.reliability.components import Components, levelled_components, linear_components
from itemlake.measure.reliability.layout import Layout, Term
from itemlake.measure.reliability.levelling import levelled
from itemlake.measure.reliability.moments import freedom, henderson
from itemlake.measure.reliability.overlap import require_overlap
from itemlake.measure.reliability.panel import Panel, responses_of
from itemlake.measure.reliability.planning import Study

# Two objects have one gap between them, which says nothing of how gaps vary.
_LEAST_OBJECTS = 3
# With fewer degrees of freedom than this, scores in categories can show no noise by chance.
_LEAST_FREEDOM_FOR_NO_NOISE = 30
_NO_NOISE = 1e-9


@dataclass(frozen=True)
class Scores:
    """The scores with their design, less the runs that were set aside."""

    layout: Layout
    # (scores,) and (objects,)
    values: np.ndarray
    names: np.ndarray
    # Each model's mean on each item, where the objects are models.
    responses: Responses | None
    # What was set aside.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Measurement:
    study: Study
    # (scores,), less the effects of whatever the study adjusts for.
    scores: np.ndarray
    relatives: Relatives
    panel: Panel
    linear: Components


def read_scores(rows: pd.DataFrame, target: str, facets: Sequence[str], nested: Mapping[str, Term]) -> Scores:
    every = _as_given(rows, target, facets, nested)
    if every.responses is None:
        return every
    outliers = find_outliers(every.responses)
    if not outliers.mask.any():
        return every
    is_kept = ~outliers.mask[every.layout.groups(every.layout.object)]
    kept = _as_given(rows[is_kept], target, facets, nested)
    return Scores(kept.layout, kept.values, kept.names, kept.responses, outliers.notes)


def _as_given(rows: pd.DataFrame, target: str, facets: Sequence[str], nested: Mapping[str, Term]) -> Scores:
    values = rows["score"].to_numpy()
    target_codes, target_names = coded(rows[target])
    layout = Layout({target: target_codes} | {name: coded(rows[name])[0] for name in facets}, nested)
    if layout.levels(layout.object) < _LEAST_OBJECTS:
        raise InsufficientData(
            f"Reliability is about how {target}s differ, so it needs {_LEAST_OBJECTS} of them or more. "
            "For two models, use compare."
        )
    if np.ptp(values) == 0:
        raise InsufficientData("Reliability needs scores that are not all equal.")
    # A target that is nested in another facet may reuse a name for several objects.
    names = target_names[layout.within(layout.object, frozenset([target]))]
    require_overlap(layout, names)
    if layout.object not in layout.effects:
        raise InsufficientData(
            f"The variance between {target}s cannot be estimated. {layout.confounding(layout.object)}"
        )
    return Scores(layout, values, names, responses_of(layout, values, names))


def measure(scores: Scores, fixed: Term, method: str, lineages: "Labels | None", device: torch.device) -> Measurement:
    layout = scores.layout
    raw = henderson(layout, scores.values)
    _require_noise(scores, raw)
    if scores.responses is None:
        relatives = Relatives(lineage_codes(scores.names, lineages), inferred=False)
    else:
        relatives = relatives_of(scores.responses, lineages)

    fit = levelled(layout, scores.values, raw)
    if fit is None:
        panel = Panel.of(layout, scores.values, relatives.codes)
        linear = linear_components(layout, scores.values, raw, method, panel, device)
        return Measurement(Study(layout, fixed), scores.values, relatives, panel, linear)
    panel = Panel.of(layout, fit.scores, relatives.codes)
    study = Study(layout, fixed, fit.adjustment)
    return Measurement(study, fit.scores, relatives, panel, levelled_components(layout, fit, panel))


def _require_noise(scores: Scores, raw: np.ndarray) -> None:
    """A few ratings that happen to agree would give a coefficient of 1, with an interval of no width."""
    layout = scores.layout
    is_noise = [layout.object < term for term in layout.identified]
    is_noiseless = np.abs(raw[is_noise]).sum() < _NO_NOISE * scores.values.var()
    if is_noiseless and freedom(layout)[is_noise].sum() < _LEAST_FREEDOM_FOR_NO_NOISE:
        raise InsufficientData("These few scores show no noise, so its size is unknown. Add items or ratings.")
