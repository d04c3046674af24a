"""What is left of each model's answers once its ability and its broad skills are allowed for.

Each item gets a logistic curve in a cubic of the models' ability. What is left of two independent models is unrelated,
and what is left of a model and its fine-tune is not. A second skill, or a bias that a whole family shares, also leaves
a common pattern. Such a pattern runs through many lineages, so it shows as a leading principal component that is spread
over many of them, and it joins the curves.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

_CUBIC_TERMS = 4
# A curve that bends to a few models leaves them alike. So each term needs this many, down to a straight line.
_MODELS_PER_TERM = 12
# Beyond this share of the models at either end, where a cubic would swing, the curves run on straight.
_TAIL = 0.02
_ABILITY_PASSES = 5
_NEWTON_STEPS = 5
_LONGEST_STEP = 1.5
# Priors, in logits, on an item's easiness and on each other term. They keep a few models from bending the curves.
_EASINESS_SD = 3.0
_TERM_SD = 0.7
_LEAST_DISPERSION = 1e-3

_MOST_SKILLS = 6
_MODELS_PER_SKILL = 10
# A skill's variance is this many times that of the first component that could not be one. Many lineages of like size
# give as many components of like variance, so none stands out.
_STANDS_OUT = 1.5
# The share of the models over which a skill is spread. A normal skill gives 1/3, and two equal families give 1.
_LEAST_SPREAD = 0.15
_POWER_STEPS = 4
# A model's sum of squares counts as at least this many typical answers'. Without that, models that fail nearly
# everything would look alike.
LEAST_SQUARES = 5.0
_TINY = 1e-12


@dataclass(frozen=True)
class Residuals:
    # (models, items), with 0 in a gap, and a mean square of about 1 elsewhere.
    values: np.ndarray
    # (models, items): 1 where there is a score. None if there are no gaps.
    seen: np.ndarray | None

    def of(self, rows: np.ndarray) -> "Residuals":
        return Residuals(self.values[rows], None if self.seen is None else self.seen[rows])


def residuals_of(scores: np.ndarray, weights: np.ndarray, with_skills: bool) -> Residuals:
    """`scores` is (models, items), with NaN for a gap. `weights` is (models,): the say of each in the curves."""
    seen = (~np.isnan(scores)).astype(np.float32)
    scores = np.nan_to_num(scores)
    weights = weights.astype(np.float32)
    abilities = _abilities(scores, seen)
    inner = abilities.clip(*np.quantile(abilities, [_TAIL, 1 - _TAIL]).astype(np.float32))
    powers = np.vander(inner, np.clip(len(scores) // _MODELS_PER_TERM, 2, _CUBIC_TERMS), increasing=True)
    values = _left_by(powers, abilities, scores, seen, weights)
    skills = _broad_skills(values, weights) if with_skills else np.empty(0)
    if skills.size:
        values = _left_by(np.column_stack([powers, skills]), abilities, scores, seen, weights)
    return Residuals(values, None if seen.all() else seen)


def _abilities(scores: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """(models,): centred logits of the mean scores, after an additive fit allows for who met which items."""
    model_sums = scores.sum(axis=1)
    item_sums = scores.sum(axis=0)
    model_counts = seen.sum(axis=1)
    item_counts = np.maximum(seen.sum(axis=0), 1)
    means = np.full(len(scores), model_sums.sum() / model_counts.sum())
    for _ in range(_ABILITY_PASSES):
        easiness = (item_sums - means @ seen) / item_counts
        means = (model_sums - seen @ easiness) / model_counts
    logits = logit((means.clip(0, 1) * model_counts + 0.5) / (model_counts + 1))
    return logits - logits.mean()


def _left_by(
    terms: np.ndarray, abilities: np.ndarray, scores: np.ndarray, seen: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(models, items): the residuals from logit p = ability + terms · β, with a β for each item."""
    basis = _standardised(terms)
    rows = np.flatnonzero(weights)
    coefficients = _coefficients(basis[rows], abilities[rows], scores[rows], seen[rows], weights[rows])
    values = (scores - _chances(basis, abilities, coefficients)) * seen
    # Items that vary more than the typical one are scaled down to it, so that a few cannot make a likeness.
    sizes = np.sqrt(np.einsum("ij,ij->j", values, values) / np.maximum(seen.sum(axis=0), 1))
    return values / np.maximum(sizes, np.median(sizes) + _TINY)


def _standardised(terms: np.ndarray) -> np.ndarray:
    """A column of ones, then uncorrelated columns of unit variance that span the other terms."""
    centred = terms.astype(np.float64) - terms.mean(axis=0, dtype=np.float64)
    columns, sizes, _ = np.linalg.svd(centred / (centred.std(axis=0) + _TINY), full_matrices=False)
    varying = columns[:, sizes > 1e-3] * np.sqrt(len(terms))
    return np.column_stack([np.ones(len(terms)), varying]).astype(np.float32)


def _coefficients(
    basis: np.ndarray, abilities: np.ndarray, scores: np.ndarray, seen: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(items, terms), by Newton steps on the quasi-likelihood, which suits shares and continuous scores too."""
    n_models, n_terms = basis.shape
    precisions = np.array([_EASINESS_SD] + [_TERM_SD] * (n_terms - 1)) ** -2.0
    weighted = basis * weights[:, None]
    products = (weighted[:, :, None] * basis[:, None, :]).reshape(n_models, -1)
    coefficients = np.zeros((scores.shape[1], n_terms), dtype=np.float32)
    coefficients[:, 0] = logit((weights @ scores + 0.5) / (weights @ seen + 1))
    for _ in range(_NEWTON_STEPS):
        chances = _chances(basis, abilities, coefficients)
        # In place, since these arrays are the whole cost. A gap's score is 0.
        chances *= seen
        errors = scores - chances
        variances = np.multiply(chances, seen - chances, out=chances)
        dispersion = np.clip(np.vdot(errors, errors) / (variances.sum() + _TINY), _LEAST_DISPERSION, 1)
        gradients = errors.T @ weighted - dispersion * precisions * coefficients
        curvatures = (variances.T @ products).reshape(-1, n_terms, n_terms) + np.diag(dispersion * precisions)
        steps = np.linalg.solve(curvatures, gradients[..., None])[..., 0]
        coefficients += steps / np.maximum(1, np.linalg.norm(steps, axis=1, keepdims=True) / _LONGEST_STEP)
    return coefficients


def _chances(basis: np.ndarray, abilities: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """σ(x) is ½ + ½·tanh(x / 2), which is several times faster than SciPy's."""
    with_ability = np.column_stack([basis, abilities]).astype(np.float32)
    with_slope = np.column_stack([coefficients, np.ones(len(coefficients), dtype=np.float32)])
    chances = (with_ability / 2) @ with_slope.T
    np.tanh(chances, out=chances)
    chances += 1
    chances /= 2
    return chances


def _broad_skills(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(models, skills): the models' places on the leading components that stand out and are widely spread."""
    most = min(_MOST_SKILLS, int(weights.sum()) // _MODELS_PER_SKILL)
    rows = unit_rows(values[weights > 0])
    weights = weights[weights > 0]
    variances, directions = _leading_components(rows * np.sqrt(weights[:, None]))
    stands_out = variances[:most] > _STANDS_OUT * variances[min(_MOST_SKILLS, len(variances) - 1)]
    directions = directions[:, :most]
    squares = (rows @ directions) ** 2
    spreads = (weights @ squares) ** 2 / (weights.sum() * (weights @ squares**2) + _TINY)
    return values @ directions[:, stands_out & (spreads > _LEAST_SPREAD)]


def _leading_components(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Variances, largest first, and directions of shape (items, components), by power steps from a fixed start."""
    directions = np.random.default_rng(0).standard_normal((rows.shape[1], 2 * _MOST_SKILLS), dtype=np.float32)
    for _ in range(_POWER_STEPS):
        directions = np.linalg.qr(rows.T @ (rows @ directions)).Q
    _, sizes, rotation = np.linalg.svd(rows @ directions, full_matrices=False)
    return sizes**2, directions @ rotation.T


def unit_rows(values: np.ndarray) -> np.ndarray:
    squares = np.einsum("ij,ij->i", values, values)
    return values / np.sqrt(np.maximum(squares, LEAST_SQUARES))[:, None]
