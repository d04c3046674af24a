"""The index's scale. The engine's own has mean 0 over all the models, so it would slide with every stronger one."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.irt.fitting import Fit
from itemlake.measure.progress.engine import slopes_and_intercepts

_ANCHOR_MODELS = 20
_WELL_MEASURED = 3
# On the engine's scale. Anchors that are more alike than this would make the unit mostly noise.
_LEAST_SPREAD = 0.1


@dataclass(frozen=True)
class Anchoring:
    """index = origin + unit × the engine's ability."""

    origin: float
    unit: float
    # Marks the models that fix it.
    is_anchor: np.ndarray
    description: str

    def on_index(self, abilities: np.ndarray) -> np.ndarray:
        return self.origin + self.unit * abilities


def anchored(
    fitted: Fit, names: np.ndarray, years: np.ndarray, stated: Mapping[str, float] | None, warnings: Warnings
) -> Anchoring:
    if stated is not None and len(stated):
        return _on_stated_values(fitted.theta, names, stated)
    is_candidate = np.isfinite(years) & (fitted.responses.margins.model_counts >= _WELL_MEASURED)
    candidates = np.flatnonzero(is_candidate)
    earliest = candidates[np.argsort(years[candidates], kind="stable")[:_ANCHOR_MODELS]]
    if len(earliest) == _ANCHOR_MODELS and fitted.theta[earliest].std() >= _LEAST_SPREAD:
        unit = 1 / fitted.theta[earliest].std()
        description = f"the {_ANCHOR_MODELS} earliest models have mean 0 and SD 1"
        return Anchoring(
            -unit * fitted.theta[earliest].mean(), unit, np.isin(np.arange(len(names)), earliest), description
        )
    warnings.add(
        f"Without {_ANCHOR_MODELS} dated models the scale rests on the benchmarks, and moves when one is added. "
        "Name two models as anchors to hold it."
    )
    return _on_benchmarks(fitted)


def _on_stated_values(abilities: np.ndarray, names: np.ndarray, stated: Mapping[str, float]) -> Anchoring:
    """The anchors get the mean and the SD of their stated values, so two get exactly those values."""
    if not isinstance(stated, Mapping | pd.Series):
        raise BadInput("anchors should give two or more models their values, such as {'gpt-4': 100, 'gpt-5': 150}.")
    values = pd.to_numeric(pd.Series(stated), errors="coerce").reindex(names).to_numpy(dtype=float)
    is_anchor = np.isfinite(values)
    if len(np.unique(values[is_anchor])) < 2:
        raise BadInput(f"anchors should give different numbers to two models of the index, such as {names[0]!r}.")
    own = abilities[is_anchor]
    if np.cov(own, values[is_anchor])[0, 1] <= 0:
        raise BadInput("The anchors' values run against their scores. Give the stronger model the higher value.")
    unit = values[is_anchor].std() / own.std()
    origin = values[is_anchor].mean() - unit * own.mean()
    return Anchoring(origin, unit, is_anchor, f"the {is_anchor.sum():,} anchors keep their stated values")


def _on_benchmarks(fitted: Fit) -> Anchoring:
    """A model's mean logit on the benchmarks, of which those that most models ran count most."""
    slopes, intercepts = slopes_and_intercepts(fitted)
    weights = fitted.responses.margins.item_counts.astype(float) ** 2
    return Anchoring(
        origin=float(np.average(intercepts, weights=weights)),
        unit=float(np.average(np.abs(slopes), weights=weights)),
        is_anchor=np.zeros(len(fitted.theta), dtype=bool),
        description="0 is a score of 50% on the typical benchmark",
    )
