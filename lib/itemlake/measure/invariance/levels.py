"""Configural, metric, scalar and partial invariance of two groups."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy import stats

from itemlake.measure.invariance.panel import Panel
from itemlake.measure.irt import em
from itemlake.measure.irt.families import Family, logits
from itemlake.measure.irt.fitting import Model, fit
from itemlake.measure.irt.multigroup import GroupFit, fit_groups

# Each level is tested against the one named here.
_LOOSER = {"metric": "configural", "scalar": "metric", "partial": "configural"}
# A likelihood ratio on k degrees of freedom runs high by about √k / models standard deviations.
_MODELS_PER_ROOT_DEGREE = 20


@dataclass(frozen=True)
class Levels:
    table: pd.DataFrame
    converged: bool
    supported: str
    # The focal group's expected mean score less the reference group's, where that is largest.
    curve_gap: float
    curve_gap_at: float


def invariance_levels(
    panel: Panel,
    flagged: np.ndarray,
    flag: Callable[[Panel], np.ndarray],
    seed: int,
    device: torch.device,
    priors: bool = True,
) -> Levels:
    """The partial level frees the flagged items. `flag` finds them afresh in half of the models."""
    responses = panel.responses
    kind = "2pl" if responses.is_right_or_wrong else "beta"
    pooled = fit(responses, Model.suited_to(responses, kind), device, tolerance=1.0, max_passes=30)
    start = pooled.solution.parameters
    free = _free_parameters(start, flagged)

    def families(rows: np.ndarray) -> tuple[Family, Family]:
        reference, focal = (
            pooled.model.family(responses.select(rows & side), device) for side in (~panel.focal, panel.focal)
        )
        return reference, focal

    whole = families(np.ones(len(panel.focal), dtype=bool))
    fits = {level: fit_groups(whole, start, mask, priors, 0.1 if priors else 0.002) for level, mask in free.items()}
    losses = {level: np.zeros(len(panel.focal)) for level in free}
    half = _halves(panel, seed)
    # Half of a small group overfits without end if it is let run, so its passes are few.
    passes = min(60, panel.smaller_group // 2)
    for train in (half, ~half):
        learning, testing = families(train), families(~train)
        # Flags found on all the models would let the partial level see those that test it.
        honest = _free_parameters(start, flag(panel.only(train))) if "partial" in free else free
        for level in free:
            trained = fit_groups(learning, start, honest.get(level, honest["scalar"]), tolerance=1.0, max_passes=passes)
            for group, side in enumerate((~panel.focal, panel.focal)):
                losses[level][~train & side] = -trained.evidence(testing[group], group).cpu().numpy()

    table = _table(panel, fits, free, losses)
    # The strictest level that predicts unseen lineages about as well as the best does.
    supported = next(
        name for name in ("scalar", "partial", "metric", "configural") if name in fits and table.loc[name, "adequate"]
    )
    gap, at = _largest_curve_gap(whole, fits["configural"], fits.get("partial", fits["scalar"]))
    per_unit = responses.scale.from_unit(1) - responses.scale.from_unit(0)
    table = table.drop(columns="adequate").reset_index(names="level")
    return Levels(table, all(one.converged for one in fits.values()), supported, gap * per_unit, at)


def _free_parameters(start: torch.Tensor, flagged: np.ndarray) -> dict[str, torch.Tensor]:
    # A Beta's precision is a residual variance, which no level here asks to be equal.
    scalar = torch.arange(start.shape[1], device=start.device).expand(len(start), -1) >= 2
    metric = scalar.clone()
    metric[:, 1] = True
    free = {"configural": torch.ones_like(scalar), "metric": metric, "scalar": scalar}
    if flagged.any() and (~flagged).sum() >= 2:
        free["partial"] = scalar | torch.as_tensor(flagged, device=start.device)[:, None]
    return free


def _halves(panel: Panel, seed: int) -> np.ndarray:
    """Half of each group, keeping its lineages whole."""
    half = np.zeros(len(panel.focal), dtype=bool)
    random = np.random.default_rng(seed)
    for side in (panel.focal, ~panel.focal):
        _, codes, sizes = np.unique(panel.lineages[side], return_inverse=True, return_counts=True)
        loads, goes = [0, 0], np.zeros(len(sizes), dtype=bool)
        for lineage in np.lexsort((random.random(len(sizes)), -sizes)):
            goes[lineage] = loads[1] < loads[0]
            loads[int(goes[lineage])] += sizes[lineage]
        half[side] = goes[codes]
    return half


def _table(
    panel: Panel, fits: dict[str, GroupFit], free: dict[str, torch.Tensor], losses: dict[str, np.ndarray]
) -> pd.DataFrame:
    counts = {level: mask.numel() + int(mask.sum()) + int((~mask[:, :2]).any(0).sum()) for level, mask in free.items()}
    cells, clusters = panel.responses.margins.model_counts.sum(), panel.clusters
    best = min(losses.values(), key=np.sum)
    rows = {}
    for level, one in fits.items():
        excess = np.bincount(clusters.codes, losses[level] - best)
        centred = excess - excess.sum() * np.bincount(clusters.codes) / len(best)
        excess_se = np.sqrt((centred**2).sum() * clusters.count / (clusters.count - 1))
        rows[level] = {
            "log_likelihood": one.log_likelihood,
            "n_parameters": counts[level],
            "bic": -2 * one.log_likelihood + counts[level] * np.log(len(best)),
            "holdout_loss": losses[level].sum() / cells,
            "holdout_excess_se": excess_se / cells,
            "adequate": excess.sum() <= stats.t.ppf(0.975, clusters.degrees_of_freedom) * excess_se,
            "focal_mean": float(one.focal_mean),
            "focal_sd": float(one.focal_sd),
        }
        if level in _LOOSER:
            ratio = max(0.0, 2 * (fits[_LOOSER[level]].log_likelihood - one.log_likelihood))
            freedom = counts[_LOOSER[level]] - counts[level]
            trusted = (
                level != "partial"
                and not panel.has_lineages
                and panel.smaller_group >= _MODELS_PER_ROOT_DEGREE * np.sqrt(freedom)
            )
            rows[level] |= {
                "chi_square": ratio,
                "df": freedom,
                "p_value": stats.chi2.sf(ratio, freedom) if trusted else np.nan,
            }
    return pd.DataFrame.from_dict(rows, orient="index")


def _largest_curve_gap(families: tuple[Family, Family], separate: GroupFit, linked: GroupFit) -> tuple[float, float]:
    """Each group's own curve, put on one scale by the anchored fit, over the abilities that both groups have."""
    mean, sd = float(linked.focal_mean), float(linked.focal_sd)
    abilities = [em.posterior_of(*own).mean.cpu().numpy() for own in zip(families, separate.parameters, strict=True)]
    ends = np.array([np.quantile(one, [0.1, 0.9]) for one in (abilities[0], mean + sd * abilities[1])])
    low, high = ends[:, 0].max(), ends[:, 1].min()
    if low >= high:
        return float("nan"), float("nan")
    theta = torch.linspace(low, high, 41, dtype=torch.float64, device=separate.parameters.device)
    groups = separate.parameters[0], em.rescaled(separate.parameters[1], -mean / sd, 1 / sd)
    reference, focal = (families[0].mean(parameters, logits(parameters, theta)).mean(0) for parameters in groups)
    at = (focal - reference).abs().argmax()
    return float((focal - reference)[at]), float(theta[at])
