"""The two models of a vote. Both rest on the gap g = s₁ − s₂ + x·β, for strengths s and the vote's covariates x.

Bradley-Terry: P(the first wins) = σ(g), and a tie counts as half a win.
Davidson: a win, a loss and a tie have chances in proportion to exp(g/2), exp(−g/2) and ν.

A row of votes has one linear predictor, g, or in Davidson's model two: all the rows' gaps, and then log ν for each.
`design` is (predictors, parameters). The parameters are the strengths, then β, then log ν.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit, log_softmax

from itemlake.measure.core.significance import summing
from itemlake.measure.preferences.battles import TIE, Battles

# The least share of a win-or-lose vote's variance that is left when ties count as half wins.
_LEAST_DISPERSION = 0.1


@dataclass(frozen=True)
class Evaluation:
    log_likelihood: float
    # (predictors,): the derivative of the log-likelihood in each predictor, over all its row's votes.
    scores: np.ndarray
    # (predictors, predictors)
    information: sparse.sparray


def gap_design(battles: Battles) -> sparse.csr_array:
    """(rows, models), with 1 for the model shown first and −1 for the other."""
    first = summing(battles.first, len(battles.models))
    second = summing(battles.second, len(battles.models))
    return sparse.csr_array((first - second).T, dtype=np.float64)


def _gaps_with(covariates: np.ndarray, battles: Battles) -> sparse.csr_array:
    return sparse.hstack([gap_design(battles), sparse.csr_array(covariates)], format="csr")


class BradleyTerry:
    def __init__(self, battles: Battles, covariates: np.ndarray) -> None:
        self.design = _gaps_with(covariates, battles)
        self.prompt_of_predictor = battles.prompt
        self._points = battles.points
        self._mass = battles.mass

    def at(self, parameters: np.ndarray) -> Evaluation:
        gap = self.design @ parameters
        chance = expit(gap)
        log_chances = self._points * log_expit(gap) + (1 - self._points) * log_expit(-gap)
        return Evaluation(
            log_likelihood=self._mass @ log_chances,
            scores=self._mass * (self._points - chance),
            information=sparse.diags_array(self._mass * chance * (1 - chance)),
        )

    def dispersion(self, fitted: Evaluation) -> float:
        """The variance of the points over the p(1 − p) that the likelihood assumes. Each tie takes ¼ off it."""
        from_ties = self._mass @ (self._points == 0.5) / 4
        assumed = fitted.information.diagonal().sum() + 1
        return max(1 - from_ties / assumed, _LEAST_DISPERSION)


class Davidson:
    def __init__(self, battles: Battles, covariates: np.ndarray) -> None:
        self.design = sparse.block_diag([_gaps_with(covariates, battles), np.ones((len(battles), 1))], format="csr")
        self.prompt_of_predictor = np.tile(battles.prompt, 2)
        self._outcome = np.minimum(battles.outcome, TIE)
        self._points = battles.points
        self._mass = battles.mass

    def at(self, parameters: np.ndarray) -> Evaluation:
        gap, log_nu = (self.design @ parameters).reshape(2, -1)
        log_chances = log_softmax([gap / 2, -gap / 2, log_nu], axis=0)
        win, loss, tie = np.exp(log_chances)
        # The expected points, less ½.
        lead = (win - loss) / 2
        gap_scores = self._mass * (self._points - 0.5 - lead)
        tie_scores = self._mass * ((self._outcome == TIE) - tie)

        gap_information = self._mass * ((win + loss) / 4 - lead**2)
        tie_information = self._mass * tie * (1 - tie)
        shared = -self._mass * lead * tie
        diagonals = [np.append(gap_information, tie_information), shared, shared]
        return Evaluation(
            log_likelihood=self._mass @ self._outcome.choose(log_chances),
            scores=np.append(gap_scores, tie_scores),
            information=sparse.diags_array(diagonals, offsets=[0, len(gap), -len(gap)]),
        )

    def dispersion(self, fitted: Evaluation) -> float:
        """Ties are part of this model, so the votes vary as it says."""
        return 1.0


Likelihood = BradleyTerry | Davidson
