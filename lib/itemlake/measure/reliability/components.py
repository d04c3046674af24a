"""Variance components: the choice of an estimator, and the table of what it found."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from itemlake.errors import InsufficientData
from itemlake.measure.reliability.blocking import Blocking
from itemlake.measure.reliability.intervals import Interval
from itemlake.measure.reliability.latent import LatentFit, fit_latent
from itemlake.measure.reliability.layout import Layout, Term
from itemlake.measure.reliability.levelling import Levelled
from itemlake.measure.reliability.moments import freedom, plausible_values, sampling_covariance
from itemlake.measure.reliability.panel import Panel
from itemlake.measure.reliability.reml import reml

_MOST_CATEGORIES = 21
# In `Blocking.size`: what `auto` takes on, and what fits in about 3 GB.
_EASY_SIZE = 2.5e7
_LARGEST_SIZE = 6e7
# With fewer scores a level, the Laplace approximation understates a component by more than its sampling error.
_LEAST_SCORES_A_LEVEL = 10


@dataclass(frozen=True)
class Components:
    # (identified terms,), none below zero.
    variances: np.ndarray
    # (draws, identified terms): plausible values, which may be negative.
    draws: np.ndarray
    # Henderson's estimates before clipping. NaN on the logit scale.
    raw: np.ndarray
    method: str
    converged: bool
    latent: LatentFit | None = None

    @property
    def scale(self) -> str:
        return "observed" if self.latent is None else "logit"

    @property
    def lacks_correction(self) -> bool:
        """Whether the draws share the bias of the Laplace approximation."""
        return self.latent is not None and self.latent.neglected_slopes is None

    def understated(self, layout: Layout) -> list[Term]:
        """The terms whose estimates run low by about their sampling error, or more."""
        if self.latent is None:
            return []
        return [term for term in layout.effects if layout.size < _LEAST_SCORES_A_LEVEL * layout.levels(term)]

    def table(self, layout: Layout) -> pd.DataFrame:
        """A row for every term. One that is not identified has a note in place of numbers."""
        interval = Interval.from_draws(self.variances, self.draws.clip(0))
        is_withheld = [self.lacks_correction and term in self.understated(layout) for term in layout.identified]
        estimates = pd.DataFrame(
            {
                "variance": self.variances,
                "share": self.variances / self.variances.sum(),
                "low": np.where(is_withheld, np.nan, interval.low),
                "high": np.where(is_withheld, np.nan, interval.high),
                "raw_variance": self.raw,
                "freedom": freedom(layout),
            },
            index=[layout.name(term) for term in layout.identified],
        )
        all_names = pd.Index([layout.name(term) for term in layout.terms], name="component")
        table = estimates.reindex(all_names).reset_index()
        notes = [None if term in layout.identified else layout.confounding(term) for term in layout.terms]
        return table.assign(identified=table["variance"].notna(), note=notes, scale=self.scale)


def linear_components(
    layout: Layout, scores: np.ndarray, raw: np.ndarray, method: str, panel: Panel, device: torch.device
) -> Components:
    """On the scores' own scale. `auto` takes REML where the design is unbalanced and small enough.

    `raw` has the components by Henderson's first method.
    """
    blocking = _blocking_for_reml(layout, method)
    if blocking is None:
        draws = plausible_values(layout, raw, panel)
        # Henderson's method is one linear solve, and has no search that could stop short.
        return Components(raw.clip(0), draws, raw, method="henderson", converged=True)
    fit = reml(layout, blocking, scores, raw, device)
    draws = plausible_values(layout, fit.variances, panel)
    return Components(fit.variances, draws, raw, method="reml", converged=fit.converged)


def levelled_components(layout: Layout, fit: Levelled, panel: Panel) -> Components:
    draws = plausible_values(layout, fit.variances, panel)
    return Components(fit.variances.clip(0), draws, fit.variances, method="levelled", converged=fit.converged)


def _blocking_for_reml(layout: Layout, method: str) -> Blocking | None:
    """None where Henderson's method is to be used."""
    if method == "henderson" or (method == "auto" and layout.is_balanced):
        return None
    blocking = Blocking.cheapest(layout)
    if method == "auto" and blocking.size > _EASY_SIZE:
        return None
    _require_room(blocking, "method='henderson'")
    return blocking


def latent_components(
    layout: Layout,
    scores: np.ndarray,
    linear: Components,
    likelihood: str,
    panel: Panel,
    device: torch.device,
) -> Components:
    """On the logit scale, with each distinct score as a category."""
    categories, values = pd.factorize(scores, sort=True)
    most = 2 if likelihood == "binomial" else _MOST_CATEGORIES
    if len(values) > most:
        raise InsufficientData(
            f"The {likelihood} likelihood takes up to {most} distinct scores, and these have {len(values):,}. "
            "Round them, or use the linear one."
        )
    blocking = Blocking.cheapest(layout)
    _require_room(blocking, "the linear one")
    raters = layout.codes["judge"] if likelihood == "ordinal-by-judge" else np.zeros(len(scores), dtype=np.int64)
    fit = fit_latent(layout, blocking, categories, raters, linear.variances, device, blocking.size <= _EASY_SIZE)

    # The other components are as uncertain as in a linear model with this much noise. The residual is not drawn.
    draws = plausible_values(layout, _corrected(layout, fit), panel)
    draws[:, -1] = fit.variances[-1]
    raw = np.full(len(fit.variances), np.nan)
    return Components(fit.variances, draws, raw, method="laplace", converged=fit.converged, latent=fit)


def _corrected(layout: Layout, fit: LatentFit) -> np.ndarray:
    """The effects' variances after one Newton step on the second-order likelihood, and then the noise."""
    variances = np.append(fit.variances[:-1], fit.noise)
    if fit.neglected_slopes is None:
        return variances
    covariance = sampling_covariance(layout, variances)
    # The logistic noise is known, so the others' covariance is that given it.
    with_noise = covariance[:-1, -1]
    given_noise = covariance[:-1, :-1] - np.outer(with_noise, with_noise) / covariance[-1, -1]
    variances[:-1] = (variances[:-1] + given_noise @ fit.neglected_slopes).clip(0)
    return variances


def _require_room(blocking: Blocking, remedy: str) -> None:
    if blocking.size > _LARGEST_SIZE:
        raise InsufficientData(
            f"This design is too large for a likelihood fit. Use {remedy}, or a sample of the items."
        )
