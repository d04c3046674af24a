"""The chance that a cell is observed.

With model features u and item features v, each led by a constant, logit π = uᵀWv + s_m·v + u·t_i. W holds the
attributes and all their products. s_m gives each model its own coverage and leanings, and t_i each item likewise.
The three terms overlap, and normal priors about 0 share the fit out between them. No cells × features matrix is ever
built, and the arrays are float32.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy.stats import mannwhitneyu
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from itemlake.measure.core.optimisers import minimise
from itemlake.measure.missingness.features import Features

DRIVER_COLUMNS = ["model_attribute", "item_attribute", "logit_sd"]
_PRODUCT_SDS = (0.02, 0.1, 0.5)
_LEANING_SDS = (0.03, 0.25, 1.5)
_MAIN_EFFECT_SD = 2.0
_OWN_COVERAGE_SD = 0.7
# Gaps that follow the metadata of a real leaderboard closely take about 70.
_MOST_STEPS = 200
# The search ends when a step gains less log-likelihood than this.
_LEAST_GAIN = 0.05
_CELLS_FOR_AUC = 500_000


@dataclass(frozen=True)
class Penalty:
    """Prior SDs of the products of attributes, and of a model's or an item's own leanings."""

    products: float = 0.1
    model_leanings: float = 0.03
    item_leanings: float = 0.03


class Coefficients(NamedTuple):
    # W: (model features, item features)
    shared: Tensor
    # s: (models, item features)
    by_model: Tensor
    # t: (items, model features)
    by_item: Tensor

    def flattened(self) -> Tensor:
        return torch.cat([block.flatten() for block in self])


@dataclass(frozen=True)
class PropensityFit:
    coefficients: Coefficients
    converged: bool


class Propensity:
    """`observed`, and every mask of cells, is (models, items)."""

    def __init__(self, observed: np.ndarray, models: Features, items: Features, device: torch.device) -> None:
        self._observed = torch.as_tensor(observed, dtype=torch.float32, device=device)
        self._u = _led_by_constant(models, device)
        self._v = _led_by_constant(items, device)
        self._model_columns = _columns_by_attribute(models)
        self._item_columns = _columns_by_attribute(items)

    def logits(self, fitted: PropensityFit) -> np.ndarray:
        return self._logits(fitted.coefficients).cpu().numpy()

    def _logits(self, at: Coefficients) -> Tensor:
        return torch.addmm((self._u @ at.shared + at.by_model) @ self._v.T, self._u, at.by_item.T)

    def _unflattened(self, values: Tensor) -> Coefficients:
        n_models, n_model_features = self._u.shape
        n_items, n_item_features = self._v.shape
        sizes = [n_model_features * n_item_features, n_models * n_item_features, n_items * n_model_features]
        shared, by_model, by_item = values.split(sizes)
        return Coefficients(shared.view(n_model_features, -1), by_model.view(n_models, -1), by_item.view(n_items, -1))

    def _prior_sds(self, penalty: Penalty) -> Coefficients:
        """Whatever multiplies a constant is a main effect or a coverage, and is left fairly free."""
        n_models, n_model_features = self._u.shape
        n_items, n_item_features = self._v.shape
        shared = self._u.new_full((n_model_features, n_item_features), penalty.products)
        shared[0, :] = _MAIN_EFFECT_SD
        shared[:, 0] = _MAIN_EFFECT_SD
        by_model = self._u.new_full((n_models, n_item_features), penalty.model_leanings)
        by_model[:, 0] = _OWN_COVERAGE_SD
        by_item = self._u.new_full((n_items, n_model_features), penalty.item_leanings)
        by_item[:, 0] = _OWN_COVERAGE_SD
        return Coefficients(shared, by_model, by_item)

    def _rough_curvatures(self, in_training: Tensor) -> Coefficients:
        """Of the log-likelihood in each coefficient, if every cell had the same propensity."""
        coverage = float(self._observed.mean())
        of_cell = coverage * (1 - coverage) * in_training
        return Coefficients(self._u.T**2 @ of_cell @ self._v**2, of_cell @ self._v**2, of_cell.T @ self._u**2)

    def fit(self, train: np.ndarray, penalty: Penalty) -> PropensityFit:
        """The posterior mode, from the cells in `train` alone."""
        in_training = torch.as_tensor(train, dtype=torch.float32, device=self._u.device)
        precision = self._prior_sds(penalty).flattened() ** -2

        def objective(point: Tensor) -> tuple[Tensor, Tensor]:
            logits = self._logits(self._unflattened(point))
            loss = cross_entropy(logits, self._observed, in_training, reduction="none").sum(dtype=torch.float64)
            # In place, and without autograd, since each temporary is as large as the matrix.
            errors = logits.sigmoid_().sub_(self._observed).mul_(in_training)
            by_model = errors @ self._v
            gradient = Coefficients(self._u.T @ by_model, by_model, errors.T @ self._u).flattened()
            from_prior = precision * point
            return loss + (from_prior * point).sum() / 2, gradient + from_prior

        found = minimise(
            objective,
            torch.zeros_like(precision),
            units=(self._rough_curvatures(in_training).flattened() + precision).rsqrt(),
            least_gain=_LEAST_GAIN,
            most_steps=_MOST_STEPS,
            memory=12,
        )
        return PropensityFit(self._unflattened(found.point), found.settled)

    def choose_penalty(self, train: np.ndarray) -> Penalty:
        """By loss on the other cells, one prior at a time."""
        observed = self._observed.cpu().numpy()[~train]

        @cache
        def loss(penalty: Penalty) -> float:
            logits = self.logits(self.fit(train, penalty))[~train].astype(np.float64)
            return float((np.logaddexp(0, logits) - observed * logits).mean())

        best = Penalty()
        best = min([replace(best, products=sd) for sd in _PRODUCT_SDS], key=loss)
        best = min([replace(best, model_leanings=sd) for sd in _LEANING_SDS], key=loss)
        return min([replace(best, item_leanings=sd) for sd in _LEANING_SDS], key=loss)

    def drivers(self, fitted: PropensityFit) -> pd.DataFrame:
        """The SD over all cells of each term of the logit, largest first. A main effect names only one side."""
        shared, by_model, by_item = fitted.coefficients
        terms = []
        for model_attribute, rows in self._model_columns.items():
            for item_attribute, columns in self._item_columns.items():
                if model_attribute or item_attribute:
                    sd = _sd_of_product(self._u[:, rows] @ shared[rows][:, columns], self._v[:, columns])
                    terms.append((model_attribute, item_attribute, sd))
        for item_attribute, columns in self._item_columns.items():
            terms.append(("(each model)", item_attribute, _sd_of_product(by_model[:, columns], self._v[:, columns])))
        for model_attribute, columns in self._model_columns.items():
            terms.append((model_attribute, "(each item)", _sd_of_product(self._u[:, columns], by_item[:, columns])))
        table = pd.DataFrame(terms, columns=DRIVER_COLUMNS)
        return table.sort_values("logit_sd", ascending=False, ignore_index=True)


def _led_by_constant(features: Features, device: torch.device) -> Tensor:
    values = np.column_stack([np.ones(len(features.values)), features.values])
    return torch.as_tensor(values, dtype=torch.float32, device=device)


def _columns_by_attribute(features: Features) -> dict[str | None, list[int]]:
    """The constant, in column 0, belongs to None."""
    columns: dict[str | None, list[int]] = {None: [0]}
    for column, attribute in enumerate(features.sources, start=1):
        columns.setdefault(attribute or None, []).append(column)
    return columns


def _sd_of_product(left: Tensor, right: Tensor) -> float:
    """Over the entries of left·rightᵀ, without forming it."""
    mean_square = ((left.T @ left) * (right.T @ right)).sum() / (len(left) * len(right))
    mean = left.mean(0) @ right.mean(0)
    return float((mean_square - mean**2).clamp(min=0).sqrt())


def area_under_curve(observed: np.ndarray, propensity: np.ndarray) -> float:
    """The chance that an observed cell has a higher propensity than a missing one. A large matrix is sampled."""
    observed = observed.ravel()
    propensity = propensity.ravel()
    if observed.size > _CELLS_FOR_AUC:
        sample = np.random.default_rng(0).integers(observed.size, size=_CELLS_FOR_AUC)
        observed = observed[sample]
        propensity = propensity[sample]
    of_observed = propensity[observed]
    of_missing = propensity[~observed]
    n_pairs = len(of_observed) * len(of_missing)
    if not n_pairs:
        return float("nan")
    # scikit-learn's AUC would cost seconds to import.
    return float(mannwhitneyu(of_observed, of_missing, method="asymptotic").statistic / n_pairs)
