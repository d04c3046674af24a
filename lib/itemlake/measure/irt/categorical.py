"""Response models that give each of a few outcomes a probability: the 3PL and the graded response model.

With P_k the chance of outcome k and n_k its count, the log-likelihood is Σ n_k·log P_k, its gradient is
Σ n_k·P_k′ / P_k, and the information of one response is Σ P_k′·P_k′ᵀ / P_k.
"""

import math
from abc import abstractmethod
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor

from itemlake.measure.irt.families import Family, UnitInformation, summed_gradient
from itemlake.measure.irt.operators import Layout, Operator
from itemlake.measure.irt.priors import Expectation
from itemlake.measure.irt.quadrature import Posterior

# It keeps every chance above 0, so that its logarithm is finite.
_LARGEST_LOGIT = 200


class Categorical(Family):
    # Each cell's count of each outcome, worst first.
    outcomes: list[Operator]

    @staticmethod
    @abstractmethod
    def chances(parameters: Tensor, logit: Tensor) -> list[Tensor]:
        """Of each outcome, worst first, in the shape of `logit`."""

    def log_likelihood(self, parameters: Tensor, nodes: Tensor) -> Tensor:
        points = torch.stack(self._logit_points(parameters, nodes))
        by_outcome = zip(self.outcomes, self.chances(parameters, points), strict=True)
        return torch.stack([counts.by_model(chance.log().mean(0)) for counts, chance in by_outcome]).sum(0)


class Guessing(Categorical):
    """The 3PL: P(right) = c + (1 − c)·σ(aθ + d). The further parameter is the logit of the floor c."""

    # A floor of about 0.15.
    further = (Expectation(start=-1.75, spread=0.5, firmness=4.0),)

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        wrong = layout.statistic(lambda scores: 1 - scores)
        right = layout.statistic(lambda scores: scores)
        self.outcomes = [wrong, right]

    @staticmethod
    def chances(parameters: Tensor, logit: Tensor) -> list[Tensor]:
        floor = parameters[:, 2:3].sigmoid()
        logit = logit.clamp(-_LARGEST_LOGIT, _LARGEST_LOGIT)
        wrong = (1 - floor) * (-logit).sigmoid()
        right = floor + (1 - floor) * logit.sigmoid()
        return [wrong, right]

    def gradient(self, parameters: Tensor, posterior: Posterior, trials: Tensor) -> tuple[Tensor, UnitInformation]:
        """Two outcomes make the sums short: P′ is P(wrong) times σ for the logit, and times c for the floor."""
        nodes = posterior.grid.nodes
        floor = parameters[:, 2:3].sigmoid()
        known = torch.stack(self._logit_points(parameters, nodes)).clamp_min_(-_LARGEST_LOGIT).sigmoid_()
        right = floor.addcmul(known, 1 - floor)
        surprise = self.outcomes[1].by_item(posterior.weights) / right - trials
        by_logit = (surprise * known).mean(0)
        by_floor = surprise.mean(0) * floor

        odds_against = right.reciprocal_().sub_(1)
        of_floor = odds_against.mean(0) * floor**2
        of_both = odds_against.mul_(known).mean(0) * floor
        of_logit = odds_against.mul_(known).mean(0)
        return summed_gradient(by_logit, [by_floor], nodes), [[of_logit, of_both], [of_both, of_floor]]

    @staticmethod
    def mean(parameters: Tensor, logit: Tensor) -> Tensor:
        _, right = Guessing.chances(parameters, logit)
        return right

    def cell_loss(self, parameters: Tensor, logit: Tensor, scores: Tensor) -> Tensor:
        wrong, right = self.chances(parameters, logit)
        return -(scores * right.log() + (1 - scores) * wrong.log())

    def cell_derivatives(self, parameters: Tensor, logit: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
        wrong, right = self.chances(parameters, logit)
        # The part of the chance of being right that is not luck.
        known = logit.clamp(-_LARGEST_LOGIT, _LARGEST_LOGIT).sigmoid() / right
        return known * (scores - right), known**2 * right * wrong


class Graded(Categorical):
    """P(level ≥ k) = σ(aθ + d − offset_k), where level k, counted from 0, is the score k / (levels − 1).

    The further parameters are the logs of the gaps between the offsets, which keeps those in order. The offsets are
    centred, so d is the intercept of the middle of the scale.
    """

    def __init__(self, layout: Layout, levels: int) -> None:
        super().__init__(layout)
        gap = Expectation(start=math.log(4 / levels), spread=0.5)
        self.further = (gap,) * (levels - 2)
        self.outcomes = [layout.statistic(partial(_is_at_level, level, levels)) for level in range(levels)]

    @staticmethod
    def offsets(parameters: Tensor) -> Tensor:
        """(items, levels − 1), increasing."""
        from_zero = torch.nn.functional.pad(parameters[:, 2:].exp().cumsum(1), (1, 0))
        return from_zero - from_zero.mean(1, keepdim=True)

    @staticmethod
    def chances(parameters: Tensor, logit: Tensor) -> list[Tensor]:
        # The log-odds of reaching each level after the lowest.
        reached = [
            (logit - offset[:, None]).clamp(-_LARGEST_LOGIT, _LARGEST_LOGIT) for offset in Graded.offsets(parameters).T
        ]
        chances = [(-reached[0]).sigmoid()]
        for (this, following), gap in zip(pairwise(reached), parameters[:, 2:].exp().T, strict=True):
            # σ(x) − σ(x − gap) as a product, which keeps its digits in the tails.
            chances.append(this.sigmoid() * (-following).sigmoid() * -(-gap[:, None]).expm1())
        chances.append(reached[-1].sigmoid())
        return chances

    def gradient(self, parameters: Tensor, posterior: Posterior, trials: Tensor) -> tuple[Tensor, UnitInformation]:
        nodes = posterior.grid.nodes
        points = torch.stack(self._logit_points(parameters, nodes))
        # Every array below is (outcomes, points, items, nodes), and every list has one for each parameter.
        chances = torch.stack(self.chances(parameters, points))
        derivatives = [torch.stack(curves) for curves in zip(*self.chance_derivatives(parameters, points), strict=True)]
        counts = torch.stack([outcome.by_item(posterior.weights) for outcome in self.outcomes])[:, None]
        log_derivatives = [derivative / chances for derivative in derivatives]

        by_logit, *by_further = [_as_curve(counts * of_log) for of_log in log_derivatives]
        unit_information = [
            [_as_curve(of_log * derivative) for derivative in derivatives] for of_log in log_derivatives
        ]
        return summed_gradient(by_logit, by_further, nodes), unit_information

    @staticmethod
    def chance_derivatives(parameters: Tensor, logit: Tensor) -> list[list[Tensor]]:
        """For each level, its chance's derivatives by the logit and by each further parameter.

        The chance of level k is P(level ≥ k) − P(level ≥ k + 1), and its derivatives are like differences.
        """
        offsets = Graded.offsets(parameters)
        gaps = parameters[:, 2:].exp()
        n_offsets = offsets.shape[1]
        # No parameter changes the chance of reaching the lowest level, or of passing the highest.
        unchanged = [torch.zeros_like(logit)] * n_offsets
        of_reaching = [unchanged]
        for k in range(n_offsets):
            reached = logit - offsets[:, k : k + 1]
            by_logit = reached.sigmoid() * (-reached).sigmoid()
            by_gaps = []
            for j in range(n_offsets - 1):
                # A wider gap j raises the offsets above it, and centring then lowers all by their share.
                raised = 1 if j < k else 0
                lowered = (n_offsets - 1 - j) / n_offsets
                by_gaps.append(by_logit * (gaps[:, j : j + 1] * (lowered - raised)))
            of_reaching.append([by_logit, *by_gaps])
        of_reaching.append(unchanged)
        return [
            [this - following for this, following in zip(of_this, of_following, strict=True)]
            for of_this, of_following in pairwise(of_reaching)
        ]

    @staticmethod
    def mean(parameters: Tensor, logit: Tensor) -> Tensor:
        return _moment(Graded.chances(parameters, logit), 1)

    @classmethod
    def variance(cls, parameters: Tensor, logit: Tensor) -> Tensor:
        chances = cls.chances(parameters, logit)
        return _moment(chances, 2) - _moment(chances, 1) ** 2

    def cell_loss(self, parameters: Tensor, logit: Tensor, scores: Tensor) -> Tensor:
        chances = torch.cat(self.chances(parameters, logit), dim=1)
        observed = _level_of(scores, levels=chances.shape[1]).long()
        return -chances.gather(1, observed).log()

    def cell_derivatives(self, parameters: Tensor, logit: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
        """At level k, the derivative is P(level < k) − P(level > k)."""
        chances = torch.stack(self.chances(parameters, logit))
        by_level = 2 * chances.cumsum(0) - chances - 1
        observed = _level_of(scores.nan_to_num(), levels=len(chances)).long()
        return by_level.gather(0, observed[None])[0], (chances * by_level**2).sum(0)


def _as_curve(terms: Tensor) -> Tensor:
    """The sum over the outcomes, and the mean over the points."""
    return terms.sum((0, 1)) / terms.shape[1]


def _level_of(scores: Tensor, levels: int) -> Tensor:
    return (scores * (levels - 1)).round()


def _is_at_level(level: int, levels: int, scores: Tensor) -> Tensor:
    return _level_of(scores, levels) == level


def _moment(chances: list[Tensor], power: int) -> Tensor:
    """The mean of the score to this power, given the chance of each level."""
    highest = len(chances) - 1
    return torch.stack([chance * (level / highest) ** power for level, chance in enumerate(chances)]).sum(0)
