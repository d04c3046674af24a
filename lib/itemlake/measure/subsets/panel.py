"""What known models say of the items, and the full-benchmark score that it predicts from a few of them.

There are two predictions. One goes through an item response model, in which an item's expected score rises with one
ability, of mean 0 and SD 1 among the known models. The other goes through a linear model of many components. Their
errors differ, so a short form blends them. Scores here run from 0 to 1.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from itemlake.errors import InsufficientData
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.core.devices import resolve_device
from itemlake.measure.core.labels import aligned, subtasks_of
from itemlake.measure.core.responses import Responses
from itemlake.measure.irt.families import flattening, logit_variance, logits
from itemlake.measure.irt.fitting import Fit, Model, fit
from itemlake.measure.irt.selection import kind_by_type
from itemlake.measure.subsets.linear_model import LinearModel

# The abilities at which curves and posteriors are evaluated.
GRID = np.linspace(-4, 4, 81)
_LEAST_MODELS = 10
_LEAST_ITEMS = 3
# In standard errors. It is loose, since the panel is refitted for every fold.
_TOLERANCE = 0.3
_MOST_PASSES = 60
# Expected scores stay this far from 0 and 1, so that no one answer can rule an ability out.
_CURVE_MARGIN = 1e-4
# In logits. The infinite ends stand for a model that fails every item, and one that passes every item.
_SHIFTS = np.concatenate([[-np.inf], np.linspace(-10, 10, 41), [np.inf]])
_LEAST_VARIANCE = 1e-9


class Predictions(NamedTuple):
    """Of the mean score over all items: (models,) each."""

    by_curves: np.ndarray
    linear: np.ndarray


@dataclass(frozen=True)
class Panel:
    """The known models, and an item response model fitted to them."""

    fit: Fit
    # Each item's, or None if there are under two.
    subtasks: np.ndarray | None

    @classmethod
    def of(cls, responses: Responses, items: pd.DataFrame | None, device: str | None) -> "Panel":
        responses = replace(responses, answers=None).dense("A short form", _LEAST_MODELS, _LEAST_ITEMS)
        require_connected(responses)
        _require_differences(responses)
        subtasks = subtasks_of(aligned(items, "item", responses.items))
        kind, _ = kind_by_type(responses)
        if kind == "rasch":
            # Rasch items differ in nothing but difficulty, which leaves little to choose by.
            kind = "2pl"
        model = Model.suited_to(responses, kind)
        fitted = fit(responses, model, resolve_device(device), tolerance=_TOLERANCE, max_passes=_MOST_PASSES)
        return cls(fitted, subtasks)

    def among(self, models: np.ndarray) -> "Panel":
        """The panel refitted to the models of this mask."""
        device = self.fit.solution.parameters.device
        known = self.responses.select(models)
        refitted = fit(known, self.fit.model, device, start=self.fit, tolerance=_TOLERANCE, max_passes=_MOST_PASSES)
        return Panel(refitted, self.subtasks)

    @property
    def responses(self) -> Responses:
        return self.fit.responses

    @cached_property
    def filled(self) -> np.ndarray:
        """(models, items): the scores, with the fit's expectations in the gaps."""
        scores = self.responses.matrix().astype(np.float64, copy=False)
        if self.responses.is_complete:
            return scores
        return np.where(np.isnan(scores), self.fit.predict_matrix(), scores)

    @cached_property
    def full_scores(self) -> np.ndarray:
        """(models,): what a short form tries to predict."""
        return self.filled.mean(1)

    @cached_property
    def edges(self) -> tuple[float, float]:
        """The lowest and highest full scores, each fenced in so that one stray run cannot stretch the panel."""
        scores = self.full_scores
        lowest, low = np.quantile(scores, [0.05, 0.2], method="higher")
        high, highest = np.quantile(scores, [0.8, 0.95], method="lower")
        return max(scores.min(), 2 * lowest - low), min(scores.max(), 2 * highest - high)

    @cached_property
    def pass_rates(self) -> np.ndarray:
        """(items,)"""
        return self.filled.mean(0)

    @cached_property
    def difficulties(self) -> np.ndarray:
        """(items,): the log-odds of failing. A flat item's 2PL difficulty can lie anywhere, so that is not used."""
        pass_rates = (self.filled.sum(0) + 0.5) / (len(self.filled) + 1)
        return np.log((1 - pass_rates) / pass_rates)

    @cached_property
    def shifted_rates(self) -> np.ndarray:
        """(items, shifts): the pass rates of ever stronger models, were every item to get easier alike."""
        return expit(_SHIFTS - self.difficulties[:, None])

    @cached_property
    def shifted_scores(self) -> np.ndarray:
        """(shifts,): those models' full scores."""
        return self.shifted_rates.mean(0)

    @cached_property
    def residual_variances(self) -> np.ndarray:
        """(items,): the variance of each item's scores about their line on the full score."""
        centred = self.full_scores - self.full_scores.mean()
        covariances = centred @ self.filled / len(centred)
        residual = self.filled.var(0) - covariances**2 / max(centred.var(), _LEAST_VARIANCE)
        # A filled gap has no noise, so only the observed cells have added to it.
        observed_share = self.responses.margins.item_counts.clip(min=1) / len(centred)
        return (residual / observed_share).clip(min=_LEAST_VARIANCE)

    @cached_property
    def linear_model(self) -> LinearModel:
        return LinearModel.of(self.filled)

    @cached_property
    def curves(self) -> np.ndarray:
        """(items, GRID): expected scores, drawn in for the items' own errors."""
        solution = self.fit.solution
        abilities = solution.parameters.new_tensor(GRID)
        logit = logits(solution.parameters, abilities) * flattening(logit_variance(solution.covariance, abilities))
        expected = solution.family.mean(solution.parameters, logit).cpu().numpy()
        return expected.clip(_CURVE_MARGIN, 1 - _CURVE_MARGIN)

    @cached_property
    def information(self) -> np.ndarray:
        """(items, GRID): p′² / pq, which is a²pq for the 2PL. An item on which stronger models do worse has none."""
        slopes = np.gradient(self.curves, GRID, axis=1).clip(min=0)
        return slopes**2 / (self.curves * (1 - self.curves))

    def posterior(self, columns: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """(models, GRID), under a N(0, 1) prior. `scores` is (models, columns), with NaN for a gap."""
        curves = self.curves[columns]
        log_likelihood = np.nan_to_num(scores) @ np.log(curves) + np.nan_to_num(1 - scores) @ np.log1p(-curves)
        return softmax(log_likelihood - GRID**2 / 2, axis=1)

    def predict(self, columns: np.ndarray, scores: np.ndarray) -> Predictions:
        """`scores` is (models, columns), with NaN for a gap."""
        posterior = self.posterior(columns, scores)
        form_curves = self.curves[columns]
        form_scores = np.where(np.isnan(scores), posterior @ form_curves.T, scores)
        expected_on_rest = posterior @ (self.curves.sum(0) - form_curves.sum(0))
        return Predictions(
            by_curves=(form_scores.sum(1) + expected_on_rest) / len(self.curves),
            linear=self.linear_model.predict(columns, form_scores).clip(0, 1),
        )


def _require_differences(responses: Responses) -> None:
    scores = responses.matrix()
    if (np.nanmin(scores, axis=0) == np.nanmax(scores, axis=0)).all():
        raise InsufficientData(
            "The models agree on every item, so nothing shows which items tell models apart. "
            "A short form needs models whose results differ."
        )
