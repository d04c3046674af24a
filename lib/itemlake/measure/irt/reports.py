"""A fit's tables, in the units that users read."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Z95
from itemlake.measure.irt.categorical import Graded
from itemlake.measure.irt.families import flattening, logit_variance, logits
from itemlake.measure.irt.fitting import Fit
from itemlake.measure.irt.quadrature import Posterior

WHOLE_TEST = "(all)"
_CELLS_AT_ONCE = 2**21


def unit(result: Fit) -> float:
    """Reported ability per unit of the engine's. A Rasch fit moves its common slope into the abilities."""
    return float(result.solution.parameters[0, 0]) if result.model.kind == "rasch" else 1.0


def abilities(
    result: Fit, responses: Responses, posterior: Posterior, variance: Tensor, parts: np.ndarray, item_parts: np.ndarray
) -> pd.DataFrame:
    theta, se = posterior.mean.cpu().numpy() * unit(result), variance.sqrt().cpu().numpy() * abs(unit(result))
    solution, nodes = result.solution, posterior.grid.nodes
    logit = logits(solution.parameters, nodes) * flattening(logit_variance(solution.covariance, nodes))
    curves = solution.family.mean(solution.parameters, logit).cpu().numpy()
    by_part = np.zeros((item_parts.max() + 1, len(nodes)))
    for part in np.unique(parts):
        by_part[part] = curves[item_parts == part].mean(0)
    expected = (posterior.weights.cpu().numpy() * by_part[parts]).sum(1).clip(0, 1)
    return pd.DataFrame(
        {
            "model": responses.models,
            "theta": theta,
            "se": se,
            "low": theta - Z95 * se,
            "high": theta + Z95 * se,
            "observed_score": responses.scale.from_unit(responses.model_means),
            "expected_score": responses.scale.from_unit(expected),
            "n_items": responses.margins.model_counts.astype(np.int64),
            "component": parts,
        }
    )


def slope_and_difficulty(parameters: np.ndarray, covariance: np.ndarray) -> dict[str, np.ndarray]:
    """With errors by the delta method. Difficulty is −d / a, so it is poorly known where the slope is near zero."""
    slope, intercept = parameters[..., 0], parameters[..., 1]
    divisor = np.where(np.abs(slope) < 1e-6, 1e-6, slope)
    difficulty = -intercept / divisor
    spread = covariance[..., 0, 0] * difficulty**2 + 2 * covariance[..., 0, 1] * difficulty + covariance[..., 1, 1]
    return {
        "difficulty": difficulty,
        "difficulty_se": np.sqrt(spread) / np.abs(divisor),
        "discrimination": slope,
        "discrimination_se": np.sqrt(covariance[..., 0, 0]),
        "intercept": intercept,
        "intercept_se": np.sqrt(covariance[..., 1, 1]),
    }


def item_parameters(result: Fit) -> pd.DataFrame:
    parameters, covariance = (t.cpu().numpy().copy() for t in (result.solution.parameters, result.solution.covariance))
    kind = result.model.kind
    if kind == "rasch":
        parameters[:, 0], covariance[:, 0, :], covariance[:, :, 0] = 1, 0, 0
    columns = slope_and_difficulty(parameters, covariance)
    for name in ("difficulty", "discrimination"):
        margin = Z95 * columns[f"{name}_se"]
        columns |= {f"{name}_low": columns[name] - margin, f"{name}_high": columns[name] + margin}
    if kind == "3pl":
        floor = 1 / (1 + np.exp(-parameters[:, 2]))
        columns |= {"guessing": floor, "guessing_se": floor * (1 - floor) * np.sqrt(covariance[:, 2, 2])}
    if kind == "beta":
        precision = np.exp(parameters[:, 2])
        columns |= {"precision": precision, "precision_se": precision * np.sqrt(covariance[:, 2, 2])}
    counts = result.responses.margins.item_counts.astype(np.int64)
    return pd.DataFrame({"item": result.responses.items, **columns, "n_models": counts})


def thresholds(result: Fit) -> pd.DataFrame:
    if result.model.kind != "graded":
        return pd.DataFrame(columns=["item", "score", "difficulty", "difficulty_se"])
    parameters = result.solution.parameters

    def located(row: Tensor) -> Tensor:
        return (Graded.offsets(row[None])[0] - row[1]) / row[0]

    slopes = torch.func.vmap(torch.func.jacrev(located))(parameters)
    variance = torch.einsum("ikp,ipq,ikq->ik", slopes, result.solution.covariance, slopes)
    steps = result.model.levels - 1
    return pd.DataFrame(
        {
            "item": np.repeat(result.responses.items, steps),
            "score": np.tile(result.responses.scale.from_unit(np.arange(1, steps + 1) / steps), len(parameters)),
            "difficulty": torch.func.vmap(located)(parameters).flatten().cpu().numpy(),
            "difficulty_se": variance.sqrt().flatten().cpu().numpy(),
        }
    )


def information(result: Fit, subtasks: np.ndarray | None) -> pd.DataFrame:
    """For one response to every item. The subtasks' curves add up to that of the whole test."""
    solution = result.solution
    curves = (solution.parameters[:, :1] ** 2 * solution.unit_information[0][0]).cpu().numpy() / unit(result) ** 2
    theta = solution.posterior.grid.nodes.cpu().numpy() * unit(result)
    totals = pd.DataFrame([curves.sum(0)], index=[WHOLE_TEST], columns=theta)
    if subtasks is not None and pd.notna(subtasks).any():
        names = pd.Series(subtasks).fillna("(none)").astype(str).to_numpy()
        totals = pd.concat([totals, pd.DataFrame(curves, columns=theta).groupby(names).sum()])
    return totals.rename_axis(index="subtask", columns="theta").stack().rename("information").reset_index()


def item_fit(result: Fit) -> pd.DataFrame:
    """Infit and outfit: squared residuals over their expected size, so 1 is as the model expects."""
    responses, family, model = result.responses, result.solution.family, result.model
    sums = np.zeros((4, responses.shape[1]))
    for rows, columns, scores, attempts in responses.cells_in_blocks(_CELLS_AT_ONCE):
        parameters, logit = result.cell_logits(rows, columns)
        squared = (model.entered(scores, attempts) - family.mean(parameters, logit)[:, 0].cpu().numpy()) ** 2
        variance = family.variance(parameters, logit)[:, 0].cpu().numpy().clip(min=1e-12)
        weights = model.weights(attempts)
        variance = variance if weights is None else variance / weights
        for total, values in zip(sums, (squared, variance, squared / variance, None), strict=True):
            total += np.bincount(columns, values, len(total))
    with np.errstate(invalid="ignore"):
        return pd.DataFrame({"item": responses.items, "infit": sums[0] / sums[1], "outfit": sums[2] / sums[3]})
