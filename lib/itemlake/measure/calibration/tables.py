"""A calibration's tables of models, items and thresholds, in the units that users read.

A part is a set of models and items that shared scores connect. Parts are numbered from 1.
"""

import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from torch import Tensor

from itemlake.measure.calibration.clusters import clustered_variance
from itemlake.measure.core.results import Z95
from itemlake.measure.irt import reports
from itemlake.measure.irt.categorical import Graded
from itemlake.measure.irt.families import flattening, logit_variance, logits
from itemlake.measure.irt.fitting import Fit
from itemlake.measure.irt.priors import KNEE

# An item that parts the models perfectly has an error so large that its sinh would overflow.
_WIDEST_REACH = 20


def abilities(fitted: Fit, model_parts: np.ndarray, item_parts: np.ndarray) -> pd.DataFrame:
    responses = fitted.responses
    unit = reports.unit(fitted)
    theta = fitted.theta * unit
    se = fitted.theta_variance.sqrt().cpu().numpy() * abs(unit)
    return pd.DataFrame(
        {
            "model": responses.models,
            "theta": theta,
            "se": se,
            "low": theta - Z95 * se,
            "high": theta + Z95 * se,
            "observed_score": responses.scale.from_unit(responses.model_means),
            "expected_score": responses.scale.from_unit(_expected_scores(fitted, model_parts, item_parts)),
            "n_items": responses.margins.model_counts.astype(np.int64),
            "component": model_parts,
        }
    )


def errors_across_clusters(fitted: Fit, clusters: np.ndarray | None) -> pd.DataFrame:
    """The columns `se`, `low` and `high` when whole clusters of items are sampled. NaN without `clusters`."""
    unit = reports.unit(fitted)
    theta = fitted.theta * unit
    se = np.nan if clusters is None else np.sqrt(clustered_variance(fitted, clusters)) * abs(unit)
    return pd.DataFrame({"se": se, "low": theta - Z95 * se, "high": theta + Z95 * se})


def _expected_scores(fitted: Fit, model_parts: np.ndarray, item_parts: np.ndarray) -> np.ndarray:
    """Each model's mean over all the items of its part, met or not, and over its posterior."""
    solution = fitted.solution
    nodes = solution.posterior.grid.nodes
    logit = logits(solution.parameters, nodes) * flattening(logit_variance(solution.covariance, nodes))
    item_curves = solution.family.mean(solution.parameters, logit).cpu().numpy()
    part_curves = np.zeros((item_parts.max() + 1, len(nodes)))
    for part in np.unique(model_parts):
        part_curves[part] = item_curves[item_parts == part].mean(0)
    weights = solution.posterior.weights.cpu().numpy()
    return (weights * part_curves[model_parts]).sum(1).clip(0, 1)


def item_parameters(fitted: Fit, item_parts: np.ndarray, design_effects: np.ndarray) -> pd.DataFrame:
    """`design_effects`, (items,), multiply the variances."""
    kind = fitted.model.kind
    parameters = fitted.solution.parameters.cpu().numpy().copy()
    covariance = fitted.solution.covariance.cpu().numpy() * design_effects[:, None, None]
    if kind == "rasch":
        # The common slope has gone into the abilities, which leaves exactly 1.
        parameters[:, 0] = 1
        covariance[:, 0, :] = 0
        covariance[:, :, 0] = 0

    table = pd.DataFrame({"item": fitted.responses.items, **reports.slope_and_difficulty(parameters, covariance)})
    n_models = fitted.responses.margins.item_counts.astype(np.int64)
    table["difficulty_low"] = table["difficulty"] - Z95 * table["difficulty_se"]
    table["difficulty_high"] = table["difficulty"] + Z95 * table["difficulty_se"]
    table = table.join(_slope_intervals(table, n_models, is_fixed=kind == "rasch"))
    # The engine holds these two as a logit and a logarithm. Their errors are by the delta method.
    if kind == "3pl":
        floor = expit(parameters[:, 2])
        table["guessing"] = floor
        table["guessing_se"] = floor * (1 - floor) * np.sqrt(covariance[:, 2, 2])
    if kind == "beta":
        precision = np.exp(parameters[:, 2])
        table["precision"] = precision
        table["precision_se"] = precision * np.sqrt(covariance[:, 2, 2])
    table["n_models"] = n_models
    table["component"] = item_parts
    return table


def _slope_intervals(items: pd.DataFrame, n_models: np.ndarray, is_fixed: bool) -> pd.DataFrame:
    """On the prior's scale, asinh, where a slope's error is nearly normal.

    Few models leave the prior itself uncertain, as they do their own SD, whose logarithm has a variance of 1 / 2n.
    """
    slope = items["discrimination"]
    if is_fixed:
        return pd.DataFrame({"discrimination_low": slope, "discrimination_high": slope})
    centre = np.arcsinh(slope / KNEE)
    variance = items["discrimination_se"] ** 2 / (slope**2 + KNEE**2) + 0.5 / n_models.clip(min=1)
    reach = (Z95 * np.sqrt(variance)).clip(upper=_WIDEST_REACH)
    low = KNEE * np.sinh(centre - reach)
    high = KNEE * np.sinh(centre + reach)
    return pd.DataFrame({"discrimination_low": low, "discrimination_high": high})


def thresholds(fitted: Fit, design_effects: np.ndarray | float) -> pd.DataFrame:
    """A row for each item and each level after the lowest, with errors by the delta method. Empty unless graded."""
    if fitted.model.kind != "graded":
        return pd.DataFrame(columns=["item", "score", "difficulty", "difficulty_se"])
    parameters = fitted.solution.parameters
    difficulty = torch.func.vmap(_thresholds_of_item)(parameters)
    # (items, thresholds, parameters)
    jacobian = torch.func.vmap(torch.func.jacrev(_thresholds_of_item))(parameters)
    variance = torch.einsum("ikp,ipq,ikq->ik", jacobian, fitted.solution.covariance, jacobian)
    n_items, n_thresholds = difficulty.shape
    scores = fitted.responses.scale.from_unit(np.arange(1, n_thresholds + 1) / n_thresholds)
    return pd.DataFrame(
        {
            "item": np.repeat(fitted.responses.items, n_thresholds),
            "score": np.tile(scores, n_items),
            "difficulty": difficulty.flatten().cpu().numpy(),
            "difficulty_se": np.sqrt(variance.T.cpu().numpy() * design_effects).T.flatten(),
        }
    )


def _thresholds_of_item(parameters: Tensor) -> Tensor:
    """The abilities at which aθ + d equals each offset."""
    slope = parameters[0]
    intercept = parameters[1]
    offsets = Graded.offsets(parameters[None])[0]
    return (offsets - intercept) / slope
