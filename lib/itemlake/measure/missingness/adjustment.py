"""From predictions and propensities to each model's adjusted mean and its intervals, on the scale from 0 to 1.

Weighting can stand in for a missing cell only if the model met many others like it. The remaining cells rest on the
item response model, or on the complete models where whole blocks were skipped. Each model's score passes smoothly
between the three, so that no two models are ranked apart because one of them crossed a threshold.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.measure.core.responses import Responses
from itemlake.measure.irt.families import logit_variance, logits
from itemlake.measure.irt.fitting import Fit
from itemlake.measure.missingness.blocks import Blocks
from itemlake.measure.missingness.cross_fitting import CrossFit
from itemlake.measure.missingness.estimators import doubly_robust, shifted_by
from itemlake.measure.missingness.imitation import imitate

ESTIMATES = ("naive", "ipw", "irt", "dr")
INTERVALS = (("low", "high"), ("sensitivity_low", "sensitivity_high"), ("worst_low", "worst_high"))
_PROPENSITY_FLOOR = 0.05
# In a thin matrix every propensity is small, so the floor follows each model's coverage down, at this share of it.
_FLOOR_PER_COVERAGE = 0.2
# Weighting a handful of residuals adds more error than it removes. It counts for nothing up to the first number of
# effective items, and in full from the second.
_ITEMS_FOR_WEIGHTING = (20, 60)
_FEW_ITEMS = 10
_MOST_UNSUPPORTED = 0.1


@dataclass(frozen=True)
class _Estimate:
    """Each is (models,). `reach` is the half-width of the 95% interval."""

    mean: np.ndarray
    se: np.ndarray
    reach: np.ndarray

    def towards(self, other: "_Estimate", weight: np.ndarray) -> "_Estimate":
        """Both err on the same cells, so their errors blend as their means do."""
        return _Estimate(
            mean=self.mean + weight * (other.mean - self.mean),
            se=self.se + weight * (other.se - self.se),
            reach=self.reach + weight * (other.reach - self.reach),
        )


def complete_scores(responses: Responses) -> pd.DataFrame:
    """With no gaps, every estimate and every end of an interval is the plain mean."""
    table = pd.DataFrame(dict.fromkeys(ESTIMATES, responses.model_means))
    for low, high in INTERVALS:
        table[low] = responses.model_means
        table[high] = responses.model_means
    n_items = float(responses.shape[1])
    table = table.assign(dr_se=0.0, exposure_bias=0.0, unsupported=0.0, extrapolated=False, effective_items=n_items)
    return table.assign(skipped=0.0, unlike_complete=False)


def adjusted_scores(
    whole: Fit, predicted: np.ndarray, held_out: CrossFit, items: pd.DataFrame, sensitivity: float, exposure: np.ndarray
) -> pd.DataFrame:
    """A row for each model. `predicted` is (models, items), from a fit to all the cells."""
    scores = whole.responses.matrix().astype(np.float64)
    missing = np.isnan(scores)
    coverage = (~missing).mean(1, keepdims=True)
    floor = np.minimum(_PROPENSITY_FLOOR, _FLOOR_PER_COVERAGE * coverage)
    weighted = doubly_robust(scores, held_out.predicted, np.maximum(held_out.propensity, floor))

    blocks = Blocks.of(missing, items)
    skipped = blocks.skipped(missing)
    unsupported = skipped | (missing & (held_out.propensity < floor))
    multiplier = stats.t.ppf(0.975, np.maximum(weighted.effective_items, _FEW_ITEMS) - 1)
    of_a_leaning = blocks.variance_of_a_leaning(scores - held_out.predicted)

    def guessing(cells: np.ndarray, mean: np.ndarray, other_variance: np.ndarray | float) -> _Estimate:
        variance = other_variance + max(1.0, held_out.error_ratio) * _prediction_variance(whole, cells)
        se = np.sqrt(variance + of_a_leaning * blocks.exposure_to_leanings(missing, cells))
        return _Estimate(mean, se, multiplier * se)

    irt = np.where(missing, predicted, scores).mean(1)
    by_weighting = guessing(unsupported, weighted.dr, weighted.dr_variance)
    trust = np.interp(weighted.effective_items, _ITEMS_FOR_WEIGHTING, [0, 1])
    estimate = guessing(missing, irt, 0.0).towards(by_weighting, trust)

    imitated = imitate(scores, predicted, _curves(whole), blocks, skipped)
    share_skipped = skipped.sum(1) / np.maximum(missing.sum(1), 1)
    estimate = estimate.towards(_Estimate(imitated.mean, imitated.se, imitated.reach), imitated.trust * share_skipped)

    worst_low = np.where(missing, 0, scores).mean(1)
    worst_high = np.where(missing, 1, scores).mean(1)

    def possible(means: np.ndarray) -> np.ndarray:
        return means.clip(worst_low, worst_high)

    dr = possible(estimate.mean)
    reach = estimate.reach
    met_few = (weighted.effective_items < _FEW_ITEMS) & missing.any(1)
    return pd.DataFrame(
        {
            "naive": whole.responses.model_means,
            "ipw": weighted.ipw,
            "irt": irt,
            "dr": dr,
            "dr_se": estimate.se,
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
            "skipped": skipped.mean(1),
            "unlike_complete": imitated.unlike,
        }
    )


def _curves(whole: Fit) -> np.ndarray:
    """(items, nodes): each item's mean at rising abilities."""
    parameters = whole.solution.parameters
    logit = logits(parameters, whole.solution.posterior.grid.nodes)
    return whole.solution.family.mean(parameters, logit).cpu().numpy()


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
