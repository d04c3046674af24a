"""`person_fit`: models whose pattern of right and wrong is odd, and successes that are hard to believe.

Real models all misfit an item response model, so the textbook cut-offs would flag most of them. A model is instead
called odd if it stands apart from trusted models of like ability.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.errors import InsufficientData
from itemlake.measure.anomalies.cross_fitting import LEAST_WITNESSES, cross_fit
from itemlake.measure.anomalies.peers import LEAST_MODELS, Peers, peers_of
from itemlake.measure.anomalies.statistics import as_if_on_all_items, ht
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.labels import Labels
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.warnings import Warnings

_LEAST_ITEMS = 20
# A model is flagged above this oddity.
_CUT_OFF = 3.0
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
    data: pd.DataFrame | Responses,
    *,
    baseline: Collection[str] | None = None,
    lineages: "Labels | None" = None,
    seed: int = 0,
    device: str | None = None,
) -> PersonFit:
    """lz*, HT and U3, each model being judged on items calibrated without it and its relatives.

    `baseline` names trusted models, which then alone set the items and the cut-off. By default all do. `lineages` maps
    models to sets of relatives, which are otherwise inferred. Nothing is drawn at random, so `seed` has no effect.
    """
    responses = replace(as_responses(data), answers=None).dense("Person fit", LEAST_MODELS, _LEAST_ITEMS)
    if not responses.is_right_or_wrong:
        raise InsufficientData("Person fit needs right/wrong scores.")
    require_connected(responses)
    peers = peers_of(responses, baseline, lineages)

    judged = cross_fit(responses, peers, resolve_device(device))
    scores = judged.scores
    chance = judged.chance
    filled = np.where(np.isnan(responses.scores), chance, responses.scores)
    n_items = (~np.isnan(scores)).sum(1)
    met_enough = n_items >= _LEAST_ITEMS
    agreement = as_if_on_all_items(partial(ht, filled=filled, peers=peers), scores, chance)
    models = pd.DataFrame(
        {
            "model": responses.models,
            "lz_star": np.where(met_enough, judged.lz_star, np.nan),
            "ht": np.where(met_enough, agreement, np.nan),
            "u3": np.where(met_enough, judged.u3, np.nan),
        }
    )
    models["oddity"] = _oddity(models, filled.mean(1), n_items, peers)
    models["flagged"] = models["oddity"] > _CUT_OFF

    unlikely = (chance < _UNLIKELY) & ~np.isnan(scores)
    surprising = unlikely & (scores > 0.5)
    models["surprises"] = surprising.sum(1)
    models["expected_surprises"] = (chance * unlikely).sum(1)
    residuals = (responses.scores - chance) / np.sqrt(chance * (1 - chance) + _LEAST_VARIANCE)

    diagnostics = Diagnostics(
        converged=judged.converged,
        n_models=len(models),
        n_peers=peers.mask.sum(),
        models_flagged=models["flagged"].sum(),
        flagged_by_chance=_flagged_by_chance(models["oddity"].count(), peers.n_lineages),
        surprises=surprising.sum(),
        surprises_by_chance=models["expected_surprises"].sum(),
        warnings=Warnings(_warnings(responses, judged.converged, met_enough, models["oddity"]), peers.notes),
    )
    return PersonFit(
        diagnostics,
        models=models,
        cells=_surprising_cells(responses, surprising, chance, residuals),
        items=_greatest_surprise_by_item(responses, residuals),
    )


def _oddity(models: pd.DataFrame, accuracy: np.ndarray, n_items: np.ndarray, peers: Peers) -> np.ndarray:
    """The mean of the three statistics' z-scores, itself as a z-score.

    Meeting fewer items than the peers makes HT and U3 noisier, and meeting more makes the same misfit a larger lz*.
    Either grows as the root of the ratio at most, and is scaled back by that.
    """
    root_ratio = np.sqrt(np.maximum(n_items, 1) / max(np.median(n_items[peers.mask]), 1))
    z_scores = pd.DataFrame(
        {
            "lz_star": -peers.z_scores(models["lz_star"].to_numpy(), accuracy) / np.maximum(root_ratio, 1),
            "ht": -peers.z_scores(models["ht"].to_numpy(), accuracy) * np.minimum(root_ratio, 1),
            "u3": peers.z_scores(models["u3"].to_numpy(), accuracy) * np.minimum(root_ratio, 1),
        }
    )
    return peers.z_scores(z_scores.mean(axis=1).to_numpy())


def _flagged_by_chance(n_judged: int, n_lineages: int) -> float:
    """The MAD is about as steady as an SD from a third as many lineages, which sets the degrees of freedom."""
    return n_judged * stats.t.sf(_CUT_OFF, n_lineages // 3)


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
            f"A model is judged only if it met {_LEAST_ITEMS} items that {LEAST_WITNESSES} unrelated baseline models "
            f"met too. Not judged: {(~met_enough).sum():,} of {len(met_enough):,}, such as "
            f"{responses.models[met_enough.argmin()]!r}."
        )
    if oddity.isna().all():
        warnings.add("Too few baseline models have patterns that differ, so no model has an oddity or can be flagged.")
    return warnings
