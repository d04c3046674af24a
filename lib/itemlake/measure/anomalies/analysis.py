"""`person_fit`: models whose pattern of right and wrong is odd, and successes that are hard to believe.

Real models all misfit an item response model, so the textbook cut-offs would flag most of them. A model is instead
called odd if it stands apart from trusted models of like ability.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.anomalies.cross_fitting import cross_fit
from itemlake.measure.anomalies.statistics import ht
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.warnings import Warnings

_LEAST_MODELS = 10
_LEAST_ITEMS = 20
_LEAST_PEERS = 5
# A model is flagged above this oddity.
_CUT_OFF = 3.0
# The side of each statistic on which odd patterns lie.
_DIRECTIONS = {"lz_star": -1, "ht": -1, "u3": 1}
# The Theil-Sen slope looks at every pair, so it is taken over at most this many models.
_MOST_TREND_MODELS = 1000
# A right answer is a surprise if its chance was below this.
_UNLIKELY = 0.05
_MOST_SURPRISES = 10_000
_LEAST_VARIANCE = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class PersonFit(Result):
    """For triage. An honest model with an unusual skill profile looks the same as one that holds back."""

    models: pd.DataFrame
    cells: pd.DataFrame
    items: pd.DataFrame
    _shown: ClassVar = {"person_fit": "models"}


@falls_back_to_cpu
def person_fit(
    data: pd.DataFrame | Responses, *, baseline: Collection[str] | None = None, seed: int = 0, device: str | None = None
) -> PersonFit:
    """lz*, HT and U3, each model being judged on items calibrated without it.

    `baseline` names trusted models, which then alone set the items and the cut-off. By default all do.
    """
    responses = replace(as_responses(data), answers=None).dense("Person fit", _LEAST_MODELS, _LEAST_ITEMS)
    if not responses.is_right_or_wrong:
        raise InsufficientData("Person fit needs right/wrong scores.")
    require_connected(responses)
    trusted = _trusted(responses.models, baseline)
    scores = responses.scores.astype(np.float64, copy=False)

    judged = cross_fit(responses, trusted, seed, resolve_device(device))
    chance = judged.chance
    filled = np.where(np.isnan(scores), chance, scores)
    met_enough = responses.margins.model_counts >= _LEAST_ITEMS
    models = pd.DataFrame(
        {
            "model": responses.models,
            "lz_star": np.where(met_enough, judged.lz_star, np.nan),
            "ht": np.where(met_enough, ht(scores, filled, trusted), np.nan),
            "u3": np.where(met_enough, judged.u3, np.nan),
        }
    )
    models["oddity"] = _oddity(models, filled.mean(1), trusted)
    models["flagged"] = models["oddity"] > _CUT_OFF

    unlikely = (chance < _UNLIKELY) & ~np.isnan(scores)
    surprising = unlikely & (scores > 0.5)
    models["surprises"] = surprising.sum(1)
    models["expected_surprises"] = (chance * unlikely).sum(1)
    residuals = (scores - chance) / np.sqrt(chance * (1 - chance) + _LEAST_VARIANCE)

    diagnostics = Diagnostics(
        converged=judged.converged,
        n_models=len(models),
        models_flagged=models["flagged"].sum(),
        flagged_by_chance=_flagged_by_chance(models["oddity"].count(), trusted.sum()),
        surprises=surprising.sum(),
        surprises_by_chance=models["expected_surprises"].sum(),
        warnings=_warnings(responses, judged.converged, met_enough, models["oddity"]),
    )
    return PersonFit(
        diagnostics,
        models=models,
        cells=_surprising_cells(responses, surprising, chance, residuals),
        items=_greatest_surprise_by_item(responses, residuals),
    )


def _trusted(models: np.ndarray, baseline: Collection[str] | None) -> np.ndarray:
    names = models if baseline is None else [str(name) for name in baseline]
    unknown = sorted(set(names) - set(models))
    if unknown:
        raise BadInput(f"The baseline model {unknown[0]!r} is not in the data.")
    if len(set(names)) < _LEAST_MODELS:
        raise InsufficientData(f"Person fit needs {_LEAST_MODELS} baseline models.")
    return np.isin(models, names)


def _oddity(models: pd.DataFrame, accuracy: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """The mean of the three statistics' z-scores, itself as a z-score."""
    z_scores = pd.DataFrame(
        {name: sign * _beside_peers(models[name].to_numpy(), trusted, accuracy) for name, sign in _DIRECTIONS.items()}
    )
    return _beside_peers(z_scores.mean(axis=1).to_numpy(), trusted)


def _beside_peers(values: np.ndarray, trusted: np.ndarray, accuracy: np.ndarray | None = None) -> np.ndarray:
    """Z-scores by the trusted models' median and MAD, after taking out their trend in `accuracy` if it is given."""
    peers = trusted & ~np.isnan(values)
    if peers.sum() < _LEAST_PEERS:
        return np.full(len(values), np.nan)
    if accuracy is not None:
        values = values - _trend(values[peers], accuracy[peers]) * accuracy
    spread = stats.median_abs_deviation(values[peers], scale="normal")
    return (values - np.median(values[peers])) / (spread or np.nan)


def _trend(values: np.ndarray, accuracy: np.ndarray) -> float:
    """The Theil-Sen slope, which the odd models cannot pull."""
    stride = 1 + len(values) // _MOST_TREND_MODELS
    if np.ptp(accuracy[::stride]) == 0:
        return 0.0
    return stats.theilslopes(values[::stride], accuracy[::stride]).slope


def _flagged_by_chance(n_judged: int, n_trusted: int) -> float:
    """The MAD is about as steady as an SD from a third as many models, which sets the degrees of freedom."""
    return n_judged * stats.t.sf(_CUT_OFF, n_trusted // 3)


def _surprising_cells(
    responses: Responses, surprising: np.ndarray, chance: np.ndarray, residuals: np.ndarray
) -> pd.DataFrame:
    rows, columns = np.nonzero(surprising)
    cells = pd.DataFrame(
        {
            "model": responses.models[rows],
            "item": responses.items[columns],
            "expected": chance[rows, columns],
            "surprise": residuals[rows, columns],
        }
    )
    return cells.nlargest(_MOST_SURPRISES, "surprise").reset_index(drop=True)


def _greatest_surprise_by_item(responses: Responses, residuals: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "item": responses.items,
            "surprise": np.nanmax(residuals, axis=0),
            "model": responses.models[np.nanargmax(residuals, axis=0)],
        }
    )


def _warnings(responses: Responses, converged: bool, met_enough: np.ndarray, oddity: pd.Series) -> Warnings:
    warnings = Warnings(responses.cautions)
    if not converged:
        warnings.add("A calibration of the items did not converge, so lz* and the surprises may be off.")
    if not met_enough.all():
        warnings.add(
            f"Models that met under {_LEAST_ITEMS} items are not judged: {(~met_enough).sum():,} of "
            f"{len(met_enough):,}, such as {responses.models[met_enough.argmin()]!r}."
        )
    if oddity.isna().all():
        warnings.add("Too few baseline models have patterns that differ, so no model has an oddity or can be flagged.")
    return warnings
