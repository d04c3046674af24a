"""Does a feature that ought not to matter, such as length, sway a judge among answers of the same human verdict?

The model is a cumulative probit, for a standardised feature x:

    P(rating above category k) = Φ(d·(good − ½) − c_k − criterion shift·x)

The judge's impression has a standard deviation of 1 among like answers, which fixes the scale. A second fit adds
sensitivity shift·(good − ½)·x, to ask whether the feature also changes d.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy import stats
from scipy.special import ndtri
from torch import Tensor
from torch.special import ndtr

from itemlake.measure.core.splits import folds_of_clusters
from itemlake.measure.judges.estimation import Estimate, fit_penalised

_MOST_CATEGORIES = 10
# Stands for the infinite cuts below the lowest category and above the highest.
_BEYOND = 50.0
_PRIOR_SD = 10.0
_LEAST_CHANCE = 1e-14


@dataclass(frozen=True)
class Nuisance:
    # A row for each feature.
    effects: pd.DataFrame
    # (ratings,): the judge's impression, with the features taken out.
    calibrated: np.ndarray
    converged: bool


def nuisance(
    scores: np.ndarray, good: np.ndarray, labelled: np.ndarray, features: pd.DataFrame, items: np.ndarray, seed: int
) -> Nuisance:
    """Each argument has a row for each of one judge's ratings. The fits use those that a human `labelled`."""
    # scikit-learn takes seconds to import, and most reports have no features.
    from sklearn.metrics import roc_auc_score

    categories, n_categories = _categories(scores, labelled)
    x = features.to_numpy()
    verdict = (good - 0.5)[:, None]
    main_design = np.hstack([verdict, -x])
    varying_design = np.hstack([main_design, verdict * x])
    criterion_shifts = slice(1, main_design.shape[1])
    sensitivity_shifts = slice(main_design.shape[1], varying_design.shape[1])

    def fitted(design: np.ndarray, rows: np.ndarray) -> Estimate:
        return _probit(categories[rows], n_categories, design[rows], items[rows])

    main = fitted(main_design, labelled)
    varying = fitted(varying_design, labelled)
    converged = main.converged and varying.converged

    # Each half of the items is calibrated by a fit to the other, so that the gain in AUC is not flattered.
    halves = folds_of_clusters(items, 2, np.random.default_rng(seed))
    held_out = np.zeros(len(scores))
    for half in (0, 1):
        judged = halves == half
        training = labelled & ~judged
        # With one labelled item there is no other half to learn from.
        fit = fitted(main_design, training) if training.any() else main
        held_out[judged] = _impressions(fit, categories[judged], x[judged])
        converged = converged and fit.converged

    effects = pd.DataFrame(
        {
            "feature": features.columns,
            **main.columns("criterion_shift", lambda point: point[criterion_shifts]),
            **varying.columns("sensitivity_shift", lambda point: point[sensitivity_shifts]),
        }
    )
    for name in ("criterion_shift", "sensitivity_shift"):
        se = effects.pop(f"{name}_se")
        effects[f"{name}_p_value"] = 2 * stats.norm.sf(np.abs(effects[name] / se))
    effects["auc_before"] = roc_auc_score(good[labelled], scores[labelled])
    effects["auc_after"] = roc_auc_score(good[labelled], held_out[labelled])
    return Nuisance(effects, _impressions(main, categories, x), converged)


def _categories(scores: np.ndarray, labelled: np.ndarray) -> tuple[np.ndarray, int]:
    """Each rating's category, and their count. Where the labelled ratings take many values, they are cut at deciles."""
    tops = np.unique(scores[labelled])
    if len(tops) > _MOST_CATEGORIES:
        shares = np.linspace(0, 1, _MOST_CATEGORIES + 1)[1:]
        tops = np.unique(np.quantile(scores[labelled], shares, method="lower"))
    return np.searchsorted(tops, scores).clip(max=len(tops) - 1), len(tops)


def _probit(categories: np.ndarray, n_categories: int, design: np.ndarray, items: np.ndarray) -> Estimate:
    """`design` is (ratings, columns). A point has its coefficients, the first cut, and the logs of the gaps in cuts."""
    n_columns = design.shape[1]
    predictors = torch.as_tensor(design)
    reported = torch.as_tensor(categories)

    def log_likelihoods(point: Tensor) -> Tensor:
        cuts = _cuts(point[n_columns:])
        mean = predictors @ point[:n_columns]
        return (ndtr(cuts[reported + 1] - mean) - ndtr(cuts[reported] - mean) + _LEAST_CHANCE).log()

    def penalty(point: Tensor) -> Tensor:
        return (point / _PRIOR_SD).square().sum() / 2

    padded_counts = np.bincount(categories, minlength=n_categories) + 0.5
    first_cuts = ndtri(padded_counts.cumsum()[:-1] / padded_counts.sum())
    start = torch.as_tensor(np.concatenate([np.zeros(n_columns), first_cuts[:1], np.log(np.diff(first_cuts))]))
    rough_errors = torch.full_like(start, 2 * len(categories) ** -0.5)
    return fit_penalised(log_likelihoods, penalty, start, rough_errors, items)


def _cuts(steps: Tensor) -> Tensor:
    """(categories + 1,), from the first cut and the logs of the gaps. Category k lies between cuts k and k + 1."""
    beyond = steps.new_full((1,), _BEYOND)
    between = torch.cat([steps[:1], steps[1:].exp()]).cumsum(0)
    return torch.cat([-beyond, between, beyond])


def _impressions(fit: Estimate, categories: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The mean impression that gives this rating at these features, were good and bad answers equally common.

    The impressions of such a mixture are taken as normal, so this is the mean of a normal cut to the rating's interval.
    """
    n_columns = 1 + x.shape[1]
    d_prime = fit.values[0]
    shift = x @ fit.values[1:n_columns]
    cuts = _cuts(torch.as_tensor(fit.values[n_columns:])).numpy()
    spread = np.sqrt(1 + d_prime**2 / 4)
    lower = (cuts[categories] + shift) / spread
    upper = (cuts[categories + 1] + shift) / spread
    mass = stats.norm.cdf(upper) - stats.norm.cdf(lower)
    mean = (stats.norm.pdf(lower) - stats.norm.pdf(upper)) / np.maximum(mass, 1e-12)
    return spread * mean.clip(lower, upper)
