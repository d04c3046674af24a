"""Logistic DIF: logit p = β₀ + β₁·score (M1) + β₂·group (M2) + β₃·score·group (M3), for every item at once.

The score is the matching covariate, with mean 0 and SD 1, and the group is 1 for the focal models. M2 against M1 tests
uniform DIF, and M3 against M2 non-uniform DIF.

Each fit has Firth's penalty, so separation gives finite estimates. Likelihood ratios are divided by their design
effects (Rao-Scott), which allows for lineages and for the smaller variance of fractional scores. A model counts by its
weight, which is 1 unless it has relatives.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy import stats
from torch import Tensor

from itemlake.measure.core.significance import summing
from itemlake.measure.invariance.firth import Cluster, Design, log_likelihood
from itemlake.measure.invariance.item_tests import DELTA_PER_LOGIT, MOST_FREEDOM, ItemTests, nan_unless
from itemlake.measure.invariance.panel import Panel

# The numbers of terms in M1, M2 and M3.
_M1 = 2
_M2 = 3
_M3 = 4
_CELLS_AT_ONCE = 2**19
# In a large panel, models of one group whose matching scores round to the same share of an SD are fitted as one row.
_POOLED_FROM = 1000
_POOL_WIDTH = 0.04
# An item whose scores span no more than this cannot be tested.
_LEAST_RANGE = 1e-3


@dataclass(frozen=True)
class LogisticTests:
    """The arrays are (items,), with NaN where an item could not be tested."""

    uniform: ItemTests
    # β₃, per SD of the matching score.
    slope_difference: np.ndarray
    slope_difference_se: np.ndarray
    p_nonuniform: np.ndarray
    p_either: np.ndarray
    # Nagelkerke's R² of M3 less that of M1.
    r2_change: np.ndarray
    # True where an item was tested although one of its three fits ran out of steps.
    unsettled: np.ndarray

    def only(self, kept: np.ndarray) -> "LogisticTests":
        """The same items, of which those that `kept` does not mark are untested."""
        return LogisticTests(
            uniform=self.uniform.only(kept),
            slope_difference=nan_unless(kept, self.slope_difference),
            slope_difference_se=nan_unless(kept, self.slope_difference_se),
            p_nonuniform=nan_unless(kept, self.p_nonuniform),
            p_either=nan_unless(kept, self.p_either),
            r2_change=nan_unless(kept, self.r2_change),
            unsettled=self.unsettled & kept,
        )


@dataclass(frozen=True)
class _Block:
    """Some of the items. `scores` and `seen` are (rows of the design, items)."""

    scores: Tensor
    seen: Tensor
    # Empty where the models are taken as independent coin tosses.
    clusters: list[Cluster]


@dataclass(frozen=True)
class _Term:
    """The term that M2 or M3 adds to the model before it. All are (items,)."""

    effect: np.ndarray
    # As if the scores were independent and right/wrong. The design effect is the true variance over this one.
    variance: np.ndarray
    design_effect: np.ndarray
    likelihood_ratio: np.ndarray

    @property
    def se(self) -> np.ndarray:
        return np.sqrt(self.variance * self.design_effect)

    @property
    def statistic(self) -> np.ndarray:
        return self.likelihood_ratio / self.design_effect


@dataclass(frozen=True)
class _Fits:
    """What M1, M2 and M3 say about the items of one block."""

    group: _Term
    interaction: _Term
    r2_change: np.ndarray
    converged: np.ndarray


def logistic_tests(panel: Panel, covariate: np.ndarray, device: torch.device, firth: bool = True) -> LogisticTests:
    """`covariate` is (models,). Errors come from a jackknife unless the scores are independent and right/wrong."""
    clustered = panel.has_lineages or not panel.responses.is_binary
    rows = _design_rows(covariate, panel.focal)
    design = Design(_design_matrix(covariate, panel.focal, rows, device), firth)
    fits = [_fit_models(design, block) for block in _blocks(panel, rows, clustered, device)]

    # A right/wrong score cannot be less variable than a coin, however the jackknife falls.
    least_design_effect = 1 if panel.responses.is_binary else 1e-6
    group = _joined([block.group for block in fits], least_design_effect)
    interaction = _joined([block.interaction for block in fits], least_design_effect)
    freedom = panel.clusters.degrees_of_freedom if clustered else float("inf")
    finite_freedom = min(freedom, MOST_FREEDOM)
    tests = LogisticTests(
        uniform=ItemTests(
            delta=DELTA_PER_LOGIT * group.effect,
            se=DELTA_PER_LOGIT * group.se,
            p_value=stats.f.sf(group.statistic, 1, finite_freedom),
            degrees_of_freedom=freedom,
        ),
        slope_difference=interaction.effect,
        slope_difference_se=interaction.se,
        p_nonuniform=stats.f.sf(interaction.statistic, 1, finite_freedom),
        p_either=stats.f.sf((group.statistic + interaction.statistic) / 2, 2, finite_freedom),
        r2_change=np.concatenate([block.r2_change for block in fits]),
        unsettled=~np.concatenate([block.converged for block in fits]),
    )
    return tests.only(_testable(panel))


def fitted_curves(panel: Panel, covariate: np.ndarray, device: torch.device, *, by_group: bool) -> np.ndarray:
    """(items, 3): β₀, β₁ and β₂ of M2 if `by_group`, and otherwise of M1, in which β₂ is 0."""
    rows = _design_rows(covariate, panel.focal)
    design = Design(_design_matrix(covariate, panel.focal, rows, device), firth=True)
    terms = _M2 if by_group else _M1
    fits = [
        design.fit(block.scores, block.seen, _flat_curves(block), terms)
        for block in _blocks(panel, rows, clustered=False, device=device)
    ]
    return torch.cat([fit.coefficients[:, :_M2] for fit in fits]).cpu().numpy()


def _testable(panel: Panel) -> np.ndarray:
    """The items that both groups met, and whose scores vary. fmax and fmin pass over the gaps."""
    scores = panel.responses.matrix()
    varies = np.fmax.reduce(scores) - np.fmin.reduce(scores) > _LEAST_RANGE
    return varies & (panel.fewest_met > 0)


def _design_rows(covariate: np.ndarray, focal: np.ndarray) -> np.ndarray:
    """Each model's row in the design."""
    if len(focal) < _POOLED_FROM:
        return np.arange(len(focal))
    pools = 2 * np.rint(covariate / _POOL_WIDTH) + focal
    return np.unique(pools, return_inverse=True)[1]


def _design_matrix(covariate: np.ndarray, focal: np.ndarray, rows: np.ndarray, device: torch.device) -> Tensor:
    sizes = np.bincount(rows)
    score = np.bincount(rows, covariate) / sizes
    group = np.bincount(rows, focal) / sizes
    matrix = np.column_stack([np.ones(len(sizes)), score, group, score * group])
    return torch.as_tensor(matrix, dtype=torch.float32, device=device)


def _blocks(panel: Panel, rows: np.ndarray, clustered: bool, device: torch.device) -> Iterator[_Block]:
    """The items, so few at a time that the fits' temporaries stay in the cache."""
    on_device = partial(torch.as_tensor, device=device)
    n_rows = int(rows.max()) + 1
    pooling = summing(rows, n_rows, panel.weights)
    scores = pooling @ panel.scores
    seen = pooling @ panel.seen
    memberships = []
    if clustered:
        memberships = [np.flatnonzero(panel.clusters.codes == code) for code in range(panel.clusters.count)]

    width = max(1, _CELLS_AT_ONCE // n_rows)
    for start in range(0, panel.n_items, width):
        columns = slice(start, start + width)
        clusters = [
            Cluster(
                rows=on_device(rows[members]),
                scores=on_device(panel.scores[members, columns] * panel.weights[members, None]),
                seen=on_device(panel.seen[members, columns] * panel.weights[members, None]),
            )
            for members in memberships
        ]
        # The copies make the columns contiguous.
        yield _Block(on_device(scores[:, columns].copy()), on_device(seen[:, columns].copy()), clusters)


def _flat_curves(block: _Block) -> Tensor:
    """(items, terms of M3): the coefficients that give every model the item's mean."""
    mean = ((block.scores.sum(dim=0) + 0.25) / (block.seen.sum(dim=0) + 0.5)).double()
    coefficients = mean.new_zeros(len(mean), _M3)
    coefficients[:, 0] = mean.logit()
    return coefficients


def _fit_models(design: Design, block: _Block) -> _Fits:
    """Each model starts from the one before it, and M1 from the item's mean."""
    start = _flat_curves(block)
    mean = start[:, 0].sigmoid()
    first = design.fit(block.scores, block.seen, start, _M1)
    second = design.fit(block.scores, block.seen, first.coefficients, _M2)
    third = design.fit(block.scores, block.seen, second.coefficients, _M3)

    likelihoods = [
        log_likelihood(block.scores, block.seen, design.logits(fit.coefficients)) for fit in (first, second, third)
    ]
    r2_change = _nagelkerke(block, mean, likelihoods[2]) - _nagelkerke(block, mean, likelihoods[0])
    return _Fits(
        group=_last_term(design, block, second.coefficients, _M2, gain=likelihoods[1] - likelihoods[0]),
        interaction=_last_term(design, block, third.coefficients, _M3, gain=likelihoods[2] - likelihoods[1]),
        r2_change=r2_change.clamp(min=0).cpu().numpy(),
        converged=(first.converged & second.converged & third.converged).cpu().numpy(),
    )


def _last_term(design: Design, block: _Block, coefficients: Tensor, terms: int, gain: Tensor) -> _Term:
    """`gain` is what the term adds to the log-likelihood. The penalty can leave that just below zero."""
    chance = design.logits(coefficients).sigmoid_()
    information = design.information(block.seen * chance * (1 - chance), terms)
    variance = torch.linalg.inv_ex(information).inverse[:, -1, -1]
    design_effect = torch.ones_like(variance)
    if block.clusters:
        design_effect = design.jackknife_variance(chance, information, block.clusters) / variance
    return _Term(
        effect=coefficients[:, terms - 1].cpu().numpy(),
        variance=variance.cpu().numpy(),
        design_effect=design_effect.cpu().numpy(),
        likelihood_ratio=(2 * gain).clamp(min=0).cpu().numpy(),
    )


def _nagelkerke(block: _Block, mean: Tensor, likelihood: Tensor) -> Tensor:
    """R² = (1 − exp(2(ℓ₀ − ℓ)/n)) / (1 − exp(2ℓ₀/n)), where ℓ₀ is the log-likelihood of the item's `mean`."""
    count = block.seen.sum(dim=0).double().clamp(min=1)
    total = block.scores.sum(dim=0)
    null = total * mean.log() + (count - total) * (-mean).log1p()
    return (2 * (null - likelihood) / count).expm1() / (2 * null / count).expm1()


def _joined(blocks: list[_Term], least_design_effect: float) -> _Term:
    design_effect = np.concatenate([block.design_effect for block in blocks])
    return _Term(
        effect=np.concatenate([block.effect for block in blocks]),
        variance=np.concatenate([block.variance for block in blocks]),
        design_effect=np.maximum(design_effect, least_design_effect),
        likelihood_ratio=np.concatenate([block.likelihood_ratio for block in blocks]),
    )
