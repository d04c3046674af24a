"""A short form across the sources, judged on models that had no part in choosing it, beside random ones.

The form takes the items and prompts that say most about the abilities. A held-out model is placed with everything else
frozen, once by the form and once by all the items. Its preferences are those against the models that were kept.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from itemlake.measure.core.ranks import rank_correlation
from itemlake.measure.core.splits import folds_of_clusters
from itemlake.measure.joint.fitting import JointFit, refit
from itemlake.measure.joint.problem import Problem
from itemlake.measure.joint.terms import FittedSource, fitted_sources, touching, without

_FOLDS = 5
_LEAST_LINEAGES = 8
_RANDOM_FORMS = 40
# In SDs of the kept models' abilities.
_GRID = np.linspace(-4, 4, 65)
FORM_COLUMNS = ["source", "item", "information"]
CHECK_COLUMNS = ["size", "n_models", "spearman", "random_spearman", "error", "random_error", "share_beaten"]


@dataclass(frozen=True)
class JointForm:
    items: pd.DataFrame
    check: pd.DataFrame


def short_form(
    problem: Problem, fit: JointFit, size: int, lineages: np.ndarray, random: np.random.Generator
) -> JointForm:
    """`lineages` has each model's code. With too few of them, the form goes unchecked."""
    sources = fitted_sources(problem, fit)
    table = pd.concat([pd.DataFrame({"source": own.name, "item": own.items}) for own in problem.sources])
    table["information"] = _information(sources, fit.theta) * fit.theta.var()
    chosen = table[table["information"] > 0].nlargest(size, "information").reset_index(drop=True)
    if lineages.max() + 1 < _LEAST_LINEAGES:
        return JointForm(chosen, pd.DataFrame(columns=CHECK_COLUMNS))

    folds = folds_of_clusters(lineages, _FOLDS, random)
    placed = np.hstack([_placed(problem, fit, folds == fold, len(chosen), random) for fold in range(_FOLDS)])
    whole, by_forms = placed[0], placed[1:]
    spearman = np.array([rank_correlation(whole, by_form) for by_form in by_forms])
    errors = np.sqrt(((by_forms - whole) ** 2).mean(1)) / max(whole.std(), 1e-9)
    figures = [spearman[0], spearman[1:].mean(), errors[0], errors[1:].mean(), (errors[0] < errors[1:]).mean()]
    return JointForm(chosen, pd.DataFrame([[len(chosen), len(whole), *figures]], columns=CHECK_COLUMNS))


def _information(sources: list[FittedSource], theta: np.ndarray) -> np.ndarray:
    """(items,): what one adds to the precision of a typical model's ability. Votes with no prompt cannot be chosen."""
    parts = []
    for fitted in sources:
        source = fitted.source
        sharpness = fitted.sharpness[source.item]
        chances = expit(sharpness * (theta[source.model] - fitted.difficulty[source.item]))
        if source.has_pairs:
            of_cells = (fitted.gamma * sharpness * chances * (1 - chances)) ** 2
            squared_slopes = of_cells[source.first] + of_cells[source.second]
        else:
            squared_slopes = sharpness**2
        predicted = expit(fitted.logits(theta))
        of_terms = fitted.weight * fitted.mass * predicted * (1 - predicted) * squared_slopes
        parts.append(np.bincount(source.item_of_term, of_terms, len(source.items)) * source.has_prompts / len(theta))
    return np.concatenate(parts)


def _placed(
    problem: Problem, fit: JointFit, is_held_out: np.ndarray, size: int, random: np.random.Generator
) -> np.ndarray:
    """(2 + random forms, held-out models): their abilities by all the items, by the form, and by each random one."""
    hidden = [touching(source, is_held_out[source.model]) for source in problem.sources]
    rest = replace(
        problem, sources=[without(own, terms > 0) for own, terms in zip(problem.sources, hidden, strict=True)]
    )
    kept = refit(rest, fit.weights)
    information = _information(fitted_sources(rest, kept), kept.theta)
    candidates = np.flatnonzero(information > 0)
    forms = np.zeros((2 + _RANDOM_FORMS, len(information)))
    forms[0] = 1
    forms[1, np.argsort(-information)[:size]] = 1
    for form in forms[2:]:
        form[random.permutation(candidates)[:size]] = 1

    known = kept.theta[~is_held_out]
    sources = fitted_sources(problem, kept)
    log_posterior = []
    for point in _GRID:
        theta = np.where(is_held_out, known.mean() + point * known.std(), kept.theta)
        losses = np.vstack([_losses(*pair, theta, is_held_out) for pair in zip(sources, hidden, strict=True)])
        log_posterior.append(-forms @ losses - point**2 / 2)
    standard = np.tensordot(_GRID, softmax(log_posterior, axis=0), 1)
    # Each fold has its own scale, so all are put on that of the whole fit.
    return fit.theta[~is_held_out].mean() + standard * fit.theta[~is_held_out].std()


def _losses(fitted: FittedSource, hidden: np.ndarray, theta: np.ndarray, is_held_out: np.ndarray) -> np.ndarray:
    """(items, held-out models), from the terms that have just one such model."""
    source = fitted.source
    owner = source.model
    if source.has_pairs:
        first, second = source.model[source.first], source.model[source.second]
        owner = np.where(is_held_out[first], first, second)
    used = hidden == 1
    count = is_held_out.sum()
    places = source.item_of_term[used] * count + (is_held_out.cumsum() - 1)[owner[used]]
    losses = fitted.weight * fitted.mass * fitted.losses(fitted.logits(theta))
    return np.bincount(places, losses[used], len(source.items) * count).reshape(-1, count)
