"""From predictions and propensities to each model's adjusted mean and its intervals, on the scale from 0 to 1.

Weighting can stand in for a missing cell only if the model met others like it. The remaining cells rest on the item
response model, whose error joins the interval. So the variance of a mean has three parts: that of the weighted
residuals, that of the predictions for those cells, and that of the model's leaning towards their subtasks.
"""

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.measure.core.responses import Responses
from itemlake.measure.irt.families import logit_variance, logits
from itemlake.measure.irt.fitting import Fit
from itemlake.measure.missingness.cross_fitting import CrossFit
from itemlake.measure.missingness.estimators import block_variance, doubly_robust, shifted_by

ESTIMATES = ("naive", "ipw", "irt", "dr")
INTERVALS = (("low", "high"), ("sensitivity_low", "sensitivity_high"), ("worst_low", "worst_high"))
_PROPENSITY_FLOOR = 0.05
# In a thin matrix every propensity is small, so the floor follows each model's coverage down, at this share of it.
_FLOOR_PER_COVERAGE = 0.2
# With fewer effective items, weighting a handful of residuals adds more error than it removes.
_LEAST_EFFECTIVE_ITEMS = 10
# A model that would by luck have met more of a subtask's items than this, and met none, did not miss it by luck.
_MOST_MISSED_BY_LUCK = 5
_MOST_UNSUPPORTED = 0.1


def complete_scores(responses: Responses) -> pd.DataFrame:
    """With no gaps, every estimate and every end of an interval is the plain mean."""
    table = pd.DataFrame(dict.fromkeys(ESTIMATES, responses.model_means))
    for low, high in INTERVALS:
        table[low] = responses.model_means
        table[high] = responses.model_means
    n_items = float(responses.shape[1])
    return table.assign(dr_se=0.0, exposure_bias=0.0, unsupported=0.0, extrapolated=False, effective_items=n_items)


def adjusted_scores(
    whole: Fit, predicted: np.ndarray, held_out: CrossFit, items: pd.DataFrame, sensitivity: float, exposure: np.ndarray
) -> pd.DataFrame:
    """A row for each model. `predicted` is (models, items), from a fit to all the cells."""
    scores = whole.responses.matrix().astype(np.float64)
    missing = np.isnan(scores)
    coverage = (~missing).mean(1, keepdims=True)
    floor = np.minimum(_PROPENSITY_FLOOR, _FLOOR_PER_COVERAGE * coverage)
    weighted = doubly_robust(scores, held_out.predicted, np.maximum(held_out.propensity, floor))

    blocks = _block_codes(items)
    unsupported = missing & ((held_out.propensity < floor) | _in_unmet_block(missing, coverage, blocks))
    met_few = (weighted.effective_items < _LEAST_EFFECTIVE_ITEMS) & missing.any(1)
    modelled = np.where(met_few[:, None], missing, unsupported)

    variance = np.where(met_few, 0, weighted.dr_variance)
    variance += max(1.0, held_out.error_ratio) * _prediction_variance(whole, modelled)
    variance += _leaning_variance(scores - held_out.predicted, modelled, blocks)
    se = np.sqrt(variance)
    reach = se * stats.t.ppf(0.975, np.maximum(weighted.effective_items, _LEAST_EFFECTIVE_ITEMS) - 1)

    irt = np.where(missing, predicted, scores).mean(1)
    worst_low = np.where(missing, 0, scores).mean(1)
    worst_high = np.where(missing, 1, scores).mean(1)

    def possible(means: np.ndarray) -> np.ndarray:
        return means.clip(worst_low, worst_high)

    dr = possible(np.where(met_few, irt, weighted.dr))
    return pd.DataFrame(
        {
            "naive": whole.responses.model_means,
            "ipw": weighted.ipw,
            "irt": irt,
            "dr": dr,
            "dr_se": se,
            "low": possible(dr - reach),
            "high": possible(dr + reach),
            "sensitivity_low": possible(dr - reach + shifted_by(-sensitivity, scores, predicted)),
            "sensitivity_high": possible(dr + reach + shifted_by(sensitivity, scores, predicted)),
            "worst_low": worst_low,
            "worst_high": worst_high,
            "exposure_bias": exposure,
            "effective_items": weighted.effective_items,
            "unsupported": unsupported.mean(1),
            "extrapolated": met_few | (unsupported.mean(1) > _MOST_UNSUPPORTED),
        }
    )


def _block_codes(items: pd.DataFrame) -> np.ndarray:
    """Each item's subtask. Those with none share block 0."""
    if "subtask" not in items:
        return np.zeros(len(items), dtype=np.int64)
    return pd.factorize(items["subtask"])[0] + 1


def _cells_by_block(cells: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """(models, blocks): how many cells a mask marks."""
    return cells @ np.eye(blocks.max() + 1, dtype=np.float32)[blocks]


def _in_unmet_block(missing: np.ndarray, coverage: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """A whole subtask that a model never met is beyond its data, unless the subtask is small enough to miss by luck."""
    met_none = _cells_by_block(~missing, blocks) == 0
    met_by_luck = np.bincount(blocks) * coverage
    return (met_none & (met_by_luck > _MOST_MISSED_BY_LUCK))[:, blocks]


def _leaning_variance(residuals: np.ndarray, modelled: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """A model's leaning moves all of a subtask's `modelled` cells together, so it does not average out among them."""
    return block_variance(residuals, blocks) * (_cells_by_block(modelled, blocks) ** 2).sum(1) / len(blocks) ** 2


def _prediction_variance(whole: Fit, modelled: np.ndarray) -> np.ndarray:
    """Of the part of each mean that is predicted for the `modelled` cells: errors of ability and items, and noise."""
    solution = whole.solution
    family = solution.family
    parameters = solution.parameters
    nodes = solution.posterior.grid.nodes

    # (items, nodes): each item's mean and variance at each ability.
    logit = logits(parameters, nodes)
    logit_se = logit_variance(solution.covariance, nodes).sqrt()
    mean = family.mean(parameters, logit)
    from_item = (family.mean(parameters, logit + logit_se) - family.mean(parameters, logit - logit_se)) ** 2 / 4
    variance = family.variance(parameters, logit) + from_item

    # (models, nodes): the same for the total of each model's cells, and the posterior weight of each ability.
    total = modelled @ mean.cpu().numpy()
    total_variance = modelled @ variance.cpu().numpy()
    weights = solution.posterior.weights.cpu().numpy()
    from_ability = (weights * total**2).sum(1) - (weights * total).sum(1) ** 2
    given_ability = (weights * total_variance).sum(1)
    return np.maximum(from_ability + given_ability, 0) / modelled.shape[1] ** 2
