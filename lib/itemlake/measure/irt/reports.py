"""What several analyses report of a fit, in the units that users read."""

import numpy as np
import pandas as pd

from itemlake.measure.irt.fitting import Fit

WHOLE_TEST = "(all)"
_CELLS_AT_ONCE = 2**21
# A slope nearer to zero counts as this, so that its item's difficulty is finite.
_FLATTEST_SLOPE = 1e-6


def unit(result: Fit) -> float:
    """Reported ability per unit of the engine's. A Rasch fit moves its common slope into the abilities."""
    return float(result.solution.parameters[0, 0]) if result.model.kind == "rasch" else 1.0


def slope_and_difficulty(parameters: np.ndarray, covariance: np.ndarray) -> dict[str, np.ndarray]:
    """Columns for a table of items, from arrays of (..., parameters) and (..., parameters, parameters).

    Difficulty is −d / a, with its error by the delta method, so it is poorly known where the slope is near zero.
    """
    slope = parameters[..., 0]
    intercept = parameters[..., 1]
    slope_variance = covariance[..., 0, 0]
    intercept_variance = covariance[..., 1, 1]
    divisor = np.where(np.abs(slope) < _FLATTEST_SLOPE, _FLATTEST_SLOPE, slope)
    difficulty = -intercept / divisor
    logit_variance = slope_variance * difficulty**2 + 2 * covariance[..., 0, 1] * difficulty + intercept_variance
    return {
        "difficulty": difficulty,
        "difficulty_se": np.sqrt(logit_variance) / np.abs(divisor),
        "discrimination": slope,
        "discrimination_se": np.sqrt(slope_variance),
        "intercept": intercept,
        "intercept_se": np.sqrt(intercept_variance),
    }


def information(result: Fit, subtasks: np.ndarray | None) -> pd.DataFrame:
    """About ability, from one response to every item. The subtasks' curves add up to that of the whole test."""
    solution = result.solution
    about_logit = solution.unit_information[0][0]
    curves = (solution.parameters[:, :1] ** 2 * about_logit).cpu().numpy() / unit(result) ** 2
    theta = solution.posterior.grid.nodes.cpu().numpy() * unit(result)
    totals = pd.DataFrame([curves.sum(0)], index=[WHOLE_TEST], columns=theta)
    if subtasks is not None and pd.notna(subtasks).any():
        names = pd.Series(subtasks).fillna("(none)").astype(str).to_numpy()
        by_subtask = pd.DataFrame(curves, columns=theta).groupby(names).sum()
        totals = pd.concat([totals, by_subtask])
    return totals.rename_axis(index="subtask", columns="theta").stack().rename("information").reset_index()


def item_fit(result: Fit) -> pd.DataFrame:
    """Squared residuals over their expected size, so 1 is as the model expects.

    With r a cell's residual and v its variance, infit is Σ r² / Σ v and outfit is the mean of r² / v.
    """
    responses = result.responses
    family = result.solution.family
    n_items = responses.shape[1]
    squares = np.zeros(n_items)
    variances = np.zeros(n_items)
    ratios = np.zeros(n_items)
    for rows, columns, scores, attempts in responses.cells_in_blocks(_CELLS_AT_ONCE):
        parameters, logit = result.cell_logits(rows, columns)
        square = (result.model.entered(scores, attempts) - family.mean(parameters, logit)[:, 0].cpu().numpy()) ** 2
        variance = family.variance(parameters, logit)[:, 0].cpu().numpy().clip(min=1e-12)
        weights = result.model.weights(attempts)
        if weights is not None:
            variance /= weights
        squares += np.bincount(columns, square, n_items)
        variances += np.bincount(columns, variance, n_items)
        ratios += np.bincount(columns, square / variance, n_items)
    # An item with no scores gets NaN.
    with np.errstate(invalid="ignore"):
        infit = squares / variances
        outfit = ratios / responses.margins.item_counts
    return pd.DataFrame({"item": responses.items, "infit": infit, "outfit": outfit})
