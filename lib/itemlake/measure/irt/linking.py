"""Stocking-Lord linking: θ_reference = slope·θ + shift, chosen so that the anchors' expected totals agree."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.optimize import least_squares
from scipy.stats import norm

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.irt import em, reports
from itemlake.measure.irt.families import logits
from itemlake.measure.irt.fitting import Fit

_NODES = np.linspace(-4, 4, 41)
_LEAST_ANCHORS, _ADVISED_ANCHORS, _REPLICATES = 3, 20, 100
# An anchor is dropped when its gap lies this many robust SDs from the others'.
_OUTLYING = 3.0


@dataclass(frozen=True, eq=False, repr=False)
class Link(Result):
    slope: float
    shift: float
    slope_se: float
    shift_se: float
    abilities: pd.DataFrame
    items: pd.DataFrame


def stocking_lord(
    new: Fit, old: Fit, abilities: pd.DataFrame, items: pd.DataFrame, anchors: Iterable[str] | None, seed: int
) -> Link:
    shared = pd.Index(new.responses.items).intersection(old.responses.items)
    names = shared if anchors is None else pd.Index([str(name) for name in anchors]).unique()
    if len(strangers := names.difference(shared)):
        raise BadInput(f"The anchor {strangers[0]!r} is not in both fits.")
    if len(names) < _LEAST_ANCHORS:
        raise InsufficientData(f"Linking needs {_LEAST_ANCHORS} items in common; these fits have {len(names)}.")
    curves = _Curves(new, old, names)
    kept = np.ones(len(names), dtype=bool)
    link = curves.best_link(kept, np.array([1.0, 0.0]))
    for _ in range(3 * (anchors is None)):
        kept = curves.stable(link)
        link = curves.best_link(kept, link)
    counts = np.random.default_rng(seed).multinomial(kept.sum(), kept / kept.sum(), size=_REPLICATES)
    error = np.cov([curves.best_link(weights, link) for weights in counts], rowvar=False)

    (slope, shift), theta = link.tolist(), abilities["theta"]
    se = np.sqrt((slope * abilities["se"]) ** 2 + error[0, 0] * theta**2 + 2 * error[0, 1] * theta + error[1, 1])
    theta = slope * theta + shift
    moved = abilities[["model"]].assign(theta=theta, se=se, low=theta - Z95 * se, high=theta + Z95 * se)
    parameters = items[["item"]].assign(
        difficulty=slope * items["difficulty"] + shift,
        difficulty_se=slope * items["difficulty_se"],
        discrimination=items["discrimination"] / slope,
        discrimination_se=items["discrimination_se"] / slope,
        anchor=items["item"].isin(names[kept]),
    )
    warnings = [f"Only {kept.sum()} anchors; {_ADVISED_ANCHORS} or more are advised."] * bool(
        kept.sum() < _ADVISED_ANCHORS
    )
    diagnostics = Diagnostics(anchors=kept.sum(), dropped=(~kept).sum(), warnings=warnings)
    slope_se, shift_se = np.sqrt(error.diagonal()).tolist()
    return Link(diagnostics, slope, shift, slope_se, shift_se, moved, parameters)


class _Curves:
    """The anchors' expected scores under both fits, at nodes on the old fit's reported scale."""

    def __init__(self, new: Fit, old: Fit, names: pd.Index) -> None:
        self._new, self._parameters = new, self._anchors(new, names)
        self._target = self._expected(old, self._anchors(old, names), _NODES)
        self._density = norm.pdf(_NODES) / norm.pdf(_NODES).sum()
        self._fixed_slope = new.model.kind == old.model.kind == "rasch"

    @staticmethod
    def _anchors(result: Fit, names: pd.Index) -> torch.Tensor:
        parameters = result.solution.parameters.cpu()[pd.Index(result.responses.items).get_indexer(names)]
        return em.rescaled(parameters, 0, 1 / reports.unit(result))

    @staticmethod
    def _expected(result: Fit, parameters: torch.Tensor, theta: np.ndarray) -> np.ndarray:
        return result.solution.family.mean(parameters, logits(parameters, torch.as_tensor(theta))).numpy()

    def _gaps(self, link: np.ndarray) -> np.ndarray:
        return self._expected(self._new, self._parameters, (_NODES - link[1]) / link[0]) - self._target

    def best_link(self, weights: np.ndarray, start: np.ndarray) -> np.ndarray:
        def link_of(free: np.ndarray) -> np.ndarray:
            return np.array([1.0 if self._fixed_slope else np.exp(free[0]), free[1]])

        def residuals(free: np.ndarray) -> np.ndarray:
            return np.sqrt(self._density) * (weights @ self._gaps(link_of(free))) / weights.sum()

        return link_of(least_squares(residuals, [np.log(start[0]), start[1]], method="lm").x)

    def stable(self, link: np.ndarray) -> np.ndarray:
        gaps = self._gaps(link) @ self._density
        distance = np.abs(gaps - np.median(gaps))
        stable = distance <= _OUTLYING * 1.4826 * np.median(distance) + 1e-9
        return stable if stable.sum() >= _LEAST_ANCHORS else np.ones_like(stable)
