"""The hierarchical rater model.

Each answer has an ideal category ξ, which a perfect judge would report. It follows a partial-credit model of the
model's ability θ and the item's difficulty b. A judge then reports a category k near it:

    P(ξ)      ∝ exp((θ − b)·ξ + ease_ξ)
    P(k | ξ)  ∝ exp(−(k − ξ − bias − shifts·x)² / 2ψ²)

Each judge has its bias, its noise ψ, and a shift for each feature x of the answer. The likelihood sums over ξ.

The categories are the unit of the bias and the noise. The biases and shifts of the reference judges average zero, and
normal priors about zero place θ and b. The errors of the judges' parameters take θ and b as known.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from itemlake.measure.core.tidy import crossed, representatives
from itemlake.measure.judges.estimation import Estimate, find_minimum, sandwich
from itemlake.measure.judges.ratings import Ratings

# Features are rounded to this many steps in a standard deviation.
_FEATURE_STEPS = 4
# The normal priors. Those of the log noise, the shifts and the difficulties have an SD of 1.
_BIAS_SD = 2.0
_LOG_NOISE_CENTRE = -0.5
_EASE_SD = 5.0
_ABILITY_SD = 2.0


@dataclass(frozen=True)
class RaterFit:
    by_judge: pd.DataFrame
    # A row for each judge and feature.
    by_feature: pd.DataFrame
    by_model: pd.DataFrame
    converged: bool


@dataclass(frozen=True)
class _Parameters:
    # (judges,)
    biases: Tensor
    noises: Tensor
    # (judges, features)
    shifts: Tensor
    # (categories,)
    ease: Tensor


def rater_model(
    ratings: Ratings, lowest: int, n_categories: int, reference: np.ndarray, device: torch.device
) -> RaterFit:
    """The categories are the whole numbers from `lowest`. `reference` is a mask of the judges."""
    model = _RaterModel(ratings, lowest, n_categories, reference, device)
    rough_errors = torch.as_tensor(_rough_errors(ratings, n_categories), device=device)
    point, converged = find_minimum(model.loss, torch.zeros_like(rough_errors), rough_errors)
    structural, abilities, difficulties = point.split(model.parts)

    def log_likelihoods(structural: Tensor) -> Tensor:
        return model.log_joint(structural, abilities, difficulties).logsumexp(1)

    covariance = sandwich(log_likelihoods, model.penalty, structural, ratings.item)
    estimate = Estimate(structural.cpu().numpy(), covariance, converged)
    posterior = model.log_joint(structural, abilities, difficulties).softmax(1)
    ideal_scores = lowest + (posterior @ model.categories).cpu().numpy()
    return RaterFit(
        by_judge=_by_judge(model, estimate),
        by_feature=_by_feature(ratings, model, estimate),
        by_model=_by_model(ratings, abilities.cpu().numpy(), ideal_scores),
        converged=converged,
    )


class _RaterModel:
    """A point holds the structural parameters, then the abilities, then the difficulties.

    The structural parameters are the biases, the logs of the noises, the shifts and the categories' ease.
    """

    def __init__(
        self, ratings: Ratings, lowest: int, n_categories: int, reference: np.ndarray, device: torch.device
    ) -> None:
        def tensor(values: np.ndarray) -> Tensor:
            return torch.as_tensor(values, device=device)

        self._n_judges = ratings.n_judges
        self._n_features = len(ratings.features.columns)
        self._structural_parts = [self._n_judges, self._n_judges, self._n_judges * self._n_features, n_categories]
        self.parts = [sum(self._structural_parts), len(ratings.models), len(ratings.items)]
        self.categories = torch.arange(n_categories, dtype=torch.float64, device=device)
        self._reference_weights = tensor(reference / reference.sum())

        # A situation is a judge and the rounded features of an answer. All its ratings share one table of P(k | ξ),
        # so few tables serve many ratings.
        steps = (ratings.standard_features().to_numpy() * _FEATURE_STEPS).round().astype(np.int64)[ratings.answer]
        situations = crossed(ratings.judge, *(column - column.min() for column in steps.T))
        examples = representatives(situations)
        self._situation_judges = tensor(ratings.judge[examples])
        self._situation_features = tensor(steps[examples] / _FEATURE_STEPS)

        # For each rating: its row in those tables laid end to end, its answer, and its weight.
        reported = (np.floor(ratings.score + 0.5) - lowest).astype(np.int64)
        self._table_rows = tensor(situations * n_categories + reported)
        self._answers = tensor(ratings.answer)
        # A judge's repeats share its view of the answer, so together they count as one rating.
        self._weights = tensor(1 / ratings.counts[ratings.answer, ratings.judge])

        # For each answer.
        self._models = tensor(ratings.model)
        self._items = tensor(ratings.item)

    def unpacked(self, structural: Tensor) -> _Parameters:
        biases, log_noises, shifts, ease = structural.split(self._structural_parts)
        shifts = shifts.view(self._n_judges, self._n_features)
        # The delta method calls this on the CPU, wherever the fit ran.
        reference = self._reference_weights.to(structural.device)
        # Only the judges' differences from one another can be seen.
        return _Parameters(biases - reference @ biases, log_noises.exp(), shifts - reference @ shifts, ease)

    def loss(self, point: Tensor) -> Tensor:
        structural, abilities, difficulties = point.split(self.parts)
        log_likelihood = self.log_joint(structural, abilities, difficulties).logsumexp(1).sum()
        ability_penalty = (abilities / _ABILITY_SD).square().sum() / 2
        difficulty_penalty = difficulties.square().sum() / 2
        return self.penalty(structural) + ability_penalty + difficulty_penalty - log_likelihood

    def penalty(self, structural: Tensor) -> Tensor:
        biases, log_noises, shifts, ease = structural.split(self._structural_parts)
        standardised = [biases / _BIAS_SD, log_noises - _LOG_NOISE_CENTRE, shifts, ease / _EASE_SD]
        return torch.cat(standardised).square().sum() / 2

    def log_joint(self, structural: Tensor, abilities: Tensor, difficulties: Tensor) -> Tensor:
        """(answers, categories): the log chance of this ideal category together with the answer's ratings."""
        parameters = self.unpacked(structural)
        log_ideal = self._log_ideal(parameters.ease, abilities, difficulties)
        tables = self._log_reports(parameters).flatten(0, 1)
        log_ratings = self._weights[:, None] * tables.index_select(0, self._table_rows)
        return log_ideal.index_add(0, self._answers, log_ratings)

    def _log_ideal(self, ease: Tensor, abilities: Tensor, difficulties: Tensor) -> Tensor:
        """log P(ξ), as (answers, categories)."""
        advantage = abilities[self._models] - difficulties[self._items]
        return (advantage[:, None] * (self.categories - self.categories.mean()) + ease).log_softmax(1)

    def _log_reports(self, parameters: _Parameters) -> Tensor:
        """log P(k | ξ), as (situations, reported categories, ideal categories)."""
        judges = self._situation_judges
        lean = parameters.biases[judges] + (parameters.shifts[judges] * self._situation_features).sum(1)
        aim = lean[:, None, None] + self.categories
        miss = (self.categories[:, None] - aim) / parameters.noises[judges, None, None]
        return (-(miss**2) / 2).log_softmax(1)


def _rough_errors(ratings: Ratings, n_categories: int) -> np.ndarray:
    """For each entry of a point, from a rough count of the information in the answers that bear on it."""
    n_rated = (ratings.counts > 0).sum(0)
    information = [
        n_rated,  # biases
        n_rated,  # log noises
        np.repeat(n_rated, len(ratings.features.columns)),  # shifts
        np.full(n_categories, ratings.n_answers / 20),  # ease
        np.bincount(ratings.model) / 2,  # abilities
        np.bincount(ratings.item) / 2,  # difficulties
    ]
    return (1 + np.concatenate(information)) ** -0.5


def _by_judge(model: _RaterModel, estimate: Estimate) -> pd.DataFrame:
    bias = estimate.columns("hrm_bias", lambda structural: model.unpacked(structural).biases)
    noise = estimate.columns("hrm_noise", lambda structural: model.unpacked(structural).noises)
    return pd.DataFrame(bias | noise)


def _by_feature(ratings: Ratings, model: _RaterModel, estimate: Estimate) -> pd.DataFrame:
    features = ratings.features.columns
    table = pd.DataFrame(
        {"judge": np.repeat(ratings.judges, len(features)), "feature": np.tile(features, ratings.n_judges)}
    )
    if features.empty:
        return table
    return table.assign(**estimate.columns("hrm_shift", lambda structural: model.unpacked(structural).shifts.ravel()))


def _by_model(ratings: Ratings, abilities: np.ndarray, ideal_scores: np.ndarray) -> pd.DataFrame:
    """`ideal_scores` has each answer's expected ideal category, given its ratings."""
    ideal = pd.Series(ideal_scores).groupby(ratings.model)
    all_judges = np.ones(ratings.n_judges, dtype=bool)
    observed = pd.Series(ratings.mean_of(all_judges)).groupby(ratings.model)
    return pd.DataFrame(
        {
            "model": ratings.models,
            "theta": abilities,
            "ideal_score": ideal.mean(),
            "ideal_score_se": ideal.sem(),
            "observed_score": observed.mean(),
        }
    )
