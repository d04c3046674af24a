"""A fitted source's terms, for the checks that look at each one: a cell's label, or a pair's preference."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, log_expit

from itemlake.measure.joint.evidence import Evidence
from itemlake.measure.joint.fitting import JointFit
from itemlake.measure.joint.problem import Problem


@dataclass(frozen=True)
class FittedSource:
    source: Evidence
    weight: float
    gamma: float
    # (items,), of this source.
    difficulty: np.ndarray
    sharpness: np.ndarray
    # (terms,)
    target: np.ndarray
    mass: np.ndarray

    def logits(self, theta: np.ndarray) -> np.ndarray:
        """Of each term, at these abilities of the models."""
        source = self.source
        of_cells = self.sharpness[source.item] * (theta[source.model] - self.difficulty[source.item])
        if not source.has_pairs:
            return of_cells
        chances = expit(of_cells)
        return self.gamma * (chances[source.first] - chances[source.second])

    def losses(self, logits: np.ndarray) -> np.ndarray:
        return -self.target * log_expit(logits) - (1 - self.target) * log_expit(-logits)


def fitted_sources(problem: Problem, fit: JointFit) -> list[FittedSource]:
    """Every term counts, as in the default mode, so that the two modes are judged alike."""
    starts = np.cumsum([len(source.items) for source in problem.sources])[:-1]
    difficulties = np.split(fit.parameters.difficulty.cpu().numpy(), starts)
    sharpnesses = np.split(fit.parameters.log_sharpness.exp().cpu().numpy(), starts)
    gammas = fit.parameters.log_gamma.exp().cpu().numpy()
    found = []
    for place, (source, once) in enumerate(zip(problem.sources, problem.each_item_once, strict=True)):
        terms = source.terms(once, as_published=False)
        target, mass = (terms.preference, terms.pair_weight) if source.has_pairs else (terms.label, terms.cell_weight)
        own = (fit.weights[place], gammas[place], difficulties[place], sharpnesses[place])
        found.append(FittedSource(source, *own, target, mass))
    return found


def touching(source: Evidence, cells: np.ndarray) -> np.ndarray:
    """(terms,): how many of each term's cells the mask marks."""
    return cells[source.first].astype(int) + cells[source.second] if source.has_pairs else cells.astype(int)


def without(source: Evidence, terms: np.ndarray) -> Evidence:
    """The terms that the mask marks get no weight."""
    given = source.given
    if source.has_pairs:
        return replace(source, given=replace(given, pair_weight=given.pair_weight * ~terms))
    return replace(source, given=replace(given, cell_weight=given.cell_weight * ~terms))
