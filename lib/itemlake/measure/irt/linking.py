"""Stocking-Lord linking: putting a new fit on an old one's scale, by the items that both have.

The link is θ_old = slope·θ_new + shift. It minimises ∫ (T_new((θ − shift) / slope) − T_old(θ))² φ(θ) dθ, where T is
the anchors' mean expected score. Between two Rasch fits the slope is 1. Its errors come from resampling the anchors.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
import torch
from scipy.optimize import least_squares

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.setups import setup_warnings
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.irt import em, reports
from itemlake.measure.irt.families import logits
from itemlake.measure.irt.fitting import Fit

# Abilities on the old fit's reported scale, and their weights in the integral.
_NODES = np.linspace(-4, 4, 41)
_DENSITY = scipy.special.softmax(-(_NODES**2) / 2)
_LEAST_ANCHORS = 3
_ADVISED_ANCHORS = 20
_REPLICATES = 100
_SCREENING_ROUNDS = 3
# An anchor is dropped when its gap lies this many robust SDs from the others'.
_OUTLYING = 3.0
# A normal's SD, in median absolute deviations.
_SD_PER_MAD = 1.4826


@dataclass(frozen=True, eq=False, repr=False)
class Link(Result):
    """The link, and the new fit's abilities and items on the old one's scale."""

    slope: float
    shift: float
    slope_se: float
    shift_se: float
    abilities: pd.DataFrame
    items: pd.DataFrame


@dataclass(frozen=True)
class _Line:
    slope: float
    shift: float


def stocking_lord(
    new: Fit, old: Fit, abilities: pd.DataFrame, items: pd.DataFrame, anchors: Iterable[str] | None, seed: int
) -> Link:
    """`abilities` and `items` are the new fit's tables. With no `anchors`, the shared items that look stable serve."""
    names = _anchor_names(new, old, anchors)
    criterion = _Criterion(new, old, names)
    kept = np.ones(len(names), dtype=bool)
    line = criterion.best_line(kept, start=_Line(slope=1.0, shift=0.0))
    if anchors is None:
        for _ in range(_SCREENING_ROUNDS):
            kept = criterion.stable_anchors(line)
            line = criterion.best_line(kept, start=line)
    covariance = _resampled_covariance(criterion, kept, line, seed)

    warnings = Warnings(setup_warnings(old.responses.setups, new.responses.setups))
    if kept.sum() < _ADVISED_ANCHORS:
        warnings.add(f"Only {kept.sum()} anchors; {_ADVISED_ANCHORS} or more are advised.")
    return Link(
        diagnostics=Diagnostics(anchors=kept.sum(), dropped=(~kept).sum(), warnings=warnings),
        slope=line.slope,
        shift=line.shift,
        slope_se=float(np.sqrt(covariance[0, 0])),
        shift_se=float(np.sqrt(covariance[1, 1])),
        abilities=_linked_abilities(abilities, line, covariance),
        items=_linked_items(items, line, names[kept]),
    )


def _anchor_names(new: Fit, old: Fit, anchors: Iterable[str] | None) -> pd.Index:
    shared = pd.Index(new.responses.items).intersection(old.responses.items)
    names = shared if anchors is None else pd.Index([str(name) for name in anchors]).unique()
    strangers = names.difference(shared)
    if len(strangers):
        raise BadInput(f"The anchor {strangers[0]!r} is not in both fits.")
    if len(names) < _LEAST_ANCHORS:
        raise InsufficientData(f"Linking needs {_LEAST_ANCHORS} items in common; these fits have {len(names)}.")
    return names


class _Curves:
    """The anchors' expected scores under one fit, on that fit's reported scale."""

    def __init__(self, result: Fit, names: pd.Index) -> None:
        positions = pd.Index(result.responses.items).get_indexer(names)
        self._family = result.solution.family
        self._parameters = em.rescaled(result.solution.parameters.cpu()[positions], 0, 1 / reports.unit(result))

    def at(self, theta: np.ndarray) -> np.ndarray:
        """(anchors, abilities)."""
        return self._family.mean(self._parameters, logits(self._parameters, torch.as_tensor(theta))).numpy()


class _Criterion:
    """How far the two fits' curves lie apart under a link."""

    def __init__(self, new: Fit, old: Fit, names: pd.Index) -> None:
        self._new_curves = _Curves(new, names)
        self._old_scores = _Curves(old, names).at(_NODES)
        self._both_rasch = new.model.kind == "rasch" and old.model.kind == "rasch"

    def best_line(self, weights: np.ndarray, start: _Line) -> _Line:
        """`weights` says how often each anchor counts. The search is over the log of the slope, and the shift."""

        def line_at(point: np.ndarray) -> _Line:
            log_slope, shift = point
            return _Line(1.0 if self._both_rasch else float(np.exp(log_slope)), float(shift))

        def residuals(point: np.ndarray) -> np.ndarray:
            return np.sqrt(_DENSITY) * (weights @ self._gaps(line_at(point))) / weights.sum()

        return line_at(least_squares(residuals, [np.log(start.slope), start.shift], method="lm").x)

    def stable_anchors(self, line: _Line) -> np.ndarray:
        """A mask of those whose mean gap is no outlier, or of all if that would leave too few."""
        gaps = self._gaps(line) @ _DENSITY
        distance = np.abs(gaps - np.median(gaps))
        stable = distance <= _OUTLYING * _SD_PER_MAD * np.median(distance) + 1e-9
        return stable if stable.sum() >= _LEAST_ANCHORS else np.ones_like(stable)

    def _gaps(self, line: _Line) -> np.ndarray:
        """New less old, as (anchors, nodes)."""
        return self._new_curves.at((_NODES - line.shift) / line.slope) - self._old_scores


def _resampled_covariance(criterion: _Criterion, kept: np.ndarray, line: _Line, seed: int) -> np.ndarray:
    """Of the slope and the shift, over bootstrap samples of the kept anchors."""
    samples = np.random.default_rng(seed).multinomial(kept.sum(), kept / kept.sum(), size=_REPLICATES)
    replicates = [criterion.best_line(counts, start=line) for counts in samples]
    return np.cov([[replicate.slope, replicate.shift] for replicate in replicates], rowvar=False)


def _linked_abilities(abilities: pd.DataFrame, line: _Line, covariance: np.ndarray) -> pd.DataFrame:
    """Their errors include that of the link."""
    unlinked = abilities["theta"]
    of_link = covariance[0, 0] * unlinked**2 + 2 * covariance[0, 1] * unlinked + covariance[1, 1]
    se = np.sqrt((line.slope * abilities["se"]) ** 2 + of_link)
    theta = line.slope * unlinked + line.shift
    return abilities[["model"]].assign(theta=theta, se=se, low=theta - Z95 * se, high=theta + Z95 * se)


def _linked_items(items: pd.DataFrame, line: _Line, anchors: pd.Index) -> pd.DataFrame:
    """Their errors are only rescaled."""
    return items[["item"]].assign(
        difficulty=line.slope * items["difficulty"] + line.shift,
        difficulty_se=line.slope * items["difficulty_se"],
        discrimination=items["discrimination"] / line.slope,
        discrimination_se=items["discrimination_se"] / line.slope,
        anchor=items["item"].isin(anchors),
    )
