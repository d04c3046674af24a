"""Configural, metric, scalar and partial invariance of two groups.

In each group, an item's expected score is σ(a·θ + d), in a 2PL or a Beta-2PL. The levels differ in what they share:

    configural   nothing
    metric       the slopes a
    scalar       the slopes and the intercepts d
    partial      both, but for the flagged items

The reference group's ability is N(0, 1). The focal group's SD is estimated where slopes are shared and its mean where
intercepts are; otherwise they are 1 and 0. A likelihood ratio can seldom be trusted on these data, so each level also
says how well it predicts lineages that it was not fitted to. That rests on one random split, and favours the strictest
level wherever the lineages are few. It describes the fits, and `spread` gives the verdict.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from scipy import stats
from torch import Tensor

from itemlake.measure.core.splits import balanced_halves
from itemlake.measure.invariance.panel import Panel
from itemlake.measure.invariance.rows import table_of
from itemlake.measure.irt import em
from itemlake.measure.irt.families import Family, logits
from itemlake.measure.irt.fitting import Model, fit
from itemlake.measure.irt.multigroup import GroupFit, fit_groups

# Each level is tested against the one named here.
_LOOSER = {"metric": "configural", "scalar": "metric", "partial": "configural"}
# A likelihood ratio on k degrees of freedom runs high by about √k / models standard deviations.
_MODELS_PER_ROOT_DEGREE = 20
_LEAST_SHARED_ITEMS = 2
_CURVE_POINTS = 41

# Tolerances are in standard errors. A fit without priors is for comparing with other programs, to several digits.
_TOLERANCE = 0.1
_TOLERANCE_WITHOUT_PRIORS = 0.002
_ROUGH_TOLERANCE = 1.0
# Two kinds of fit are cut short on purpose, and do not count towards `converged`. The pooled fit is only a start. Half
# of a small group overfits without end if it is let run, so a half gets at most a pass for each of its models.
_POOLED_PASSES = 30
_MOST_HALF_PASSES = 60


@dataclass(frozen=True)
class Levels:
    table: pd.DataFrame
    converged: bool
    # The focal group's expected mean score less the reference group's, where that is largest.
    curve_gap: float
    curve_gap_at: float


@dataclass(frozen=True)
class _LevelRow:
    level: str
    log_likelihood: float
    n_parameters: int
    bic: float
    holdout_loss: float
    holdout_excess_se: float
    focal_mean: float
    focal_sd: float
    # The test against the looser level, where there is one.
    chi_square: float | None = None
    df: int | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class _Holdout:
    """A level's negative log-likelihood of the held-out models, and the error of its excess over the best level's."""

    loss: float
    excess_se: float


@dataclass(frozen=True)
class _Problem:
    """What all the fits share. `start` is (items, parameters), from one fit to both groups."""

    panel: Panel
    model: Model
    start: Tensor
    device: torch.device

    def families(self, rows: np.ndarray) -> tuple[Family, Family]:
        """The reference and the focal models among `rows`."""
        responses = self.panel.responses
        reference = self.model.family(responses.select(rows & self.panel.reference), self.device)
        focal = self.model.family(responses.select(rows & self.panel.focal), self.device)
        return reference, focal


def invariance_levels(
    panel: Panel,
    flagged: np.ndarray,
    flag: Callable[[Panel], np.ndarray],
    seed: int,
    device: torch.device,
    priors: bool = True,
) -> Levels:
    """The partial level frees the items that `flagged` marks. `flag` finds them afresh in half of the models."""
    problem = _problem(panel, device)
    free = _free_parameters(problem.start, flagged)
    families = problem.families(np.ones(panel.n_models, dtype=bool))
    tolerance = _TOLERANCE if priors else _TOLERANCE_WITHOUT_PRIORS
    fits = {level: fit_groups(families, problem.start, mask, priors, tolerance) for level, mask in free.items()}

    holdouts = _against_the_best(panel, _held_out_losses(problem, free, flag, seed))
    anchored = fits.get("partial", fits["scalar"])
    gap, at = _largest_curve_gap(families, fits["configural"], anchored)
    return Levels(
        table=_table(panel, fits, free, holdouts),
        converged=all(level_fit.converged for level_fit in fits.values()),
        curve_gap=gap * panel.points_per_unit,
        curve_gap_at=at,
    )


def _problem(panel: Panel, device: torch.device) -> _Problem:
    responses = panel.responses
    model = Model.suited_to(responses, "2pl" if responses.is_right_or_wrong else "beta")
    pooled = fit(responses, model, device, tolerance=_ROUGH_TOLERANCE, max_passes=_POOLED_PASSES)
    return _Problem(panel, pooled.model, pooled.solution.parameters, device)


def _free_parameters(start: Tensor, flagged: np.ndarray) -> dict[str, Tensor]:
    """For each level, a mask shaped like `start`: where the focal group has a value of its own."""
    scalar = torch.zeros_like(start, dtype=torch.bool)
    # A Beta's precision is a residual variance, which no level here asks to be equal.
    scalar[:, 2:] = True
    metric = scalar.clone()
    metric[:, 1] = True
    free = {"configural": torch.ones_like(scalar), "metric": metric, "scalar": scalar}
    if flagged.any() and (~flagged).sum() >= _LEAST_SHARED_ITEMS:
        free["partial"] = scalar | torch.as_tensor(flagged, device=start.device)[:, None]
    return free


def _held_out_losses(
    problem: _Problem, free: dict[str, Tensor], flag: Callable[[Panel], np.ndarray], seed: int
) -> dict[str, np.ndarray]:
    """For each level, every model's negative log-likelihood under a fit to the half that it is not in."""
    panel = problem.panel
    half = balanced_halves([panel.focal, panel.reference], panel.lineages, np.random.default_rng(seed))
    passes = min(_MOST_HALF_PASSES, panel.smaller_group // 2)
    losses = {level: np.zeros(panel.n_models) for level in free}
    for train in (half, ~half):
        learning = problem.families(train)
        testing = problem.families(~train)
        masks = dict(free)
        if "partial" in free:
            # Flags found on all the models would let the partial level see those that test it.
            afresh = _free_parameters(problem.start, flag(panel.only(train)))
            masks["partial"] = afresh.get("partial", afresh["scalar"])
        for level, mask in masks.items():
            trained = fit_groups(learning, problem.start, mask, tolerance=_ROUGH_TOLERANCE, max_passes=passes)
            for group, members in enumerate([panel.reference, panel.focal]):
                losses[level][~train & members] = -trained.evidence(testing[group], group).cpu().numpy()
    return losses


def _against_the_best(panel: Panel, losses: dict[str, np.ndarray]) -> dict[str, _Holdout]:
    """The error of a level's excess takes the clusters as the sampled units."""
    clusters = panel.clusters
    best = min(losses.values(), key=np.sum)
    holdouts = {}
    for level, loss in losses.items():
        by_cluster = np.bincount(clusters.codes, loss - best)
        excess = by_cluster.sum()
        centred = by_cluster - excess * np.bincount(clusters.codes) / panel.n_models
        excess_se = np.sqrt((centred**2).sum() * clusters.count / (clusters.count - 1))
        holdouts[level] = _Holdout(loss.sum(), excess_se)
    return holdouts


def _table(
    panel: Panel, fits: dict[str, GroupFit], free: dict[str, Tensor], holdouts: dict[str, _Holdout]
) -> pd.DataFrame:
    n_cells = panel.responses.margins.model_counts.sum()
    rows: dict[str, _LevelRow] = {}
    for level, level_fit in fits.items():
        n_parameters = _count_parameters(free[level])
        rows[level] = _LevelRow(
            level=level,
            log_likelihood=level_fit.log_likelihood,
            n_parameters=n_parameters,
            bic=-2 * level_fit.log_likelihood + n_parameters * np.log(panel.n_models),
            holdout_loss=holdouts[level].loss / n_cells,
            holdout_excess_se=holdouts[level].excess_se / n_cells,
            focal_mean=float(level_fit.focal_mean),
            focal_sd=float(level_fit.focal_sd),
        )
        if level in _LOOSER:
            rows[level] = _tested_against(rows[level], rows[_LOOSER[level]], panel)
    return table_of(rows.values())


def _count_parameters(free: Tensor) -> int:
    """The reference group's, the focal group's own, its SD if any slope is shared, and its mean if any intercept is."""
    any_shared = (~free[:, :2]).any(dim=0)
    return free.numel() + int(free.sum()) + int(any_shared.sum())


def _tested_against(row: _LevelRow, looser: _LevelRow, panel: Panel) -> _LevelRow:
    """A p-value needs many independent models, and a level that was not chosen by looking at the same data."""
    chi_square = max(0.0, 2 * (looser.log_likelihood - row.log_likelihood))
    freedom = looser.n_parameters - row.n_parameters
    p_value = np.nan
    independent = not panel.has_lineages
    if row.level != "partial" and independent and panel.smaller_group >= _MODELS_PER_ROOT_DEGREE * np.sqrt(freedom):
        p_value = stats.chi2.sf(chi_square, freedom)
    return replace(row, chi_square=chi_square, df=freedom, p_value=p_value)


def _largest_curve_gap(families: tuple[Family, Family], separate: GroupFit, anchored: GroupFit) -> tuple[float, float]:
    """The gap between the groups' own curves of expected score, and the ability at which it is largest.

    The anchored fit puts the focal curve on the reference group's scale. The search covers the abilities that lie in
    the middle 80% of both groups, and gives NaN if there are none.
    """
    mean = float(anchored.focal_mean)
    sd = float(anchored.focal_sd)
    reference_items, focal_items = separate.parameters
    reference_ends = _middle_abilities(families[0], reference_items)
    focal_ends = mean + sd * _middle_abilities(families[1], focal_items)
    low = max(reference_ends[0], focal_ends[0])
    high = min(reference_ends[1], focal_ends[1])
    if low >= high:
        return float("nan"), float("nan")

    theta = torch.linspace(low, high, _CURVE_POINTS, dtype=torch.float64, device=reference_items.device)
    focal_items = em.rescaled(focal_items, -mean / sd, 1 / sd)
    gaps = _mean_curve(families[0], focal_items, theta) - _mean_curve(families[0], reference_items, theta)
    largest = gaps.abs().argmax()
    return float(gaps[largest]), float(theta[largest])


def _middle_abilities(family: Family, parameters: Tensor) -> np.ndarray:
    return np.quantile(em.posterior_of(family, parameters).mean.cpu().numpy(), [0.1, 0.9])


def _mean_curve(family: Family, parameters: Tensor, theta: Tensor) -> Tensor:
    return family.mean(parameters, logits(parameters, theta)).mean(dim=0)
