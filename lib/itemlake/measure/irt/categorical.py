"""Response models that give each of a few outcomes a probability: the 3PL and the graded response model."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.irt.families import Family, Further, UnitInformation, chained
from itemlake.measure.irt.operators import Layout, Operator
from itemlake.measure.irt.quadrature import Posterior


class Categorical(Family):
    outcomes: list[Operator]

    @staticmethod
    @abstractmethod
    def chances(parameters: Tensor, logit: Tensor) -> list[Tensor]:
        """Of each outcome, worst first."""

    @staticmethod
    @abstractmethod
    def slopes(parameters: Tensor, logit: Tensor) -> list[list[Tensor]]:
        """For each outcome, its chance's derivatives by the logit and by each further parameter."""

    def log_likelihood(self, parameters: Tensor, nodes: Tensor) -> Tensor:
        pair = torch.stack(self._logit_pair(parameters, nodes))
        logs = (chance.log().mean(0) for chance in self.chances(parameters, pair))
        return torch.stack([counts.by_model(log) for counts, log in zip(self.outcomes, logs, strict=True)]).sum(0)

    def gradient(self, parameters: Tensor, posterior: Posterior, trials: Tensor) -> tuple[Tensor, UnitInformation]:
        nodes = posterior.grid.nodes
        pair = torch.stack(self._logit_pair(parameters, nodes))
        # Each is outcomes × 2 × items × nodes.
        chances = torch.stack(self.chances(parameters, pair))
        slopes = [torch.stack(one) for one in zip(*self.slopes(parameters, pair), strict=True)]
        counts = torch.stack([outcome.by_item(posterior.weights) for outcome in self.outcomes])[:, None]
        relative = [slope / chances for slope in slopes]
        by_logit, *by_further = ((counts * one).sum((0, 1)) / 2 for one in relative)
        unit = [[(one * other).sum((0, 1)) / 2 for other in slopes] for one in relative]
        return chained(by_logit, by_further, nodes), unit

    @classmethod
    def _moment(cls, parameters: Tensor, logit: Tensor, power: int) -> Tensor:
        chances = cls.chances(parameters, logit)
        return torch.stack([chance * (k / (len(chances) - 1)) ** power for k, chance in enumerate(chances)]).sum(0)


class Guessing(Categorical):
    """p = c + (1 − c)·σ(aθ + d). The further parameter is logit c."""

    further = (Further(start=-1.75, spread=0.5, firmness=4.0),)

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.outcomes = [layout.statistic(lambda scores: 1 - scores), layout.statistic(lambda scores: scores)]

    @staticmethod
    def chances(parameters: Tensor, logit: Tensor) -> list[Tensor]:
        floor, logit = parameters[:, 2:3].sigmoid(), logit.clamp(-200, 200)
        return [(1 - floor) * (-logit).sigmoid(), floor + (1 - floor) * logit.sigmoid()]

    @staticmethod
    def slopes(parameters: Tensor, logit: Tensor) -> list[list[Tensor]]:
        floor = parameters[:, 2:3].sigmoid()
        wrong = (1 - floor) * (-logit).sigmoid()
        right = [wrong * logit.sigmoid(), wrong * floor]
        return [[-slope for slope in right], right]

    @staticmethod
    def mean(parameters: Tensor, logit: Tensor) -> Tensor:
        return Guessing.chances(parameters, logit)[1]

    def cell_loss(self, parameters: Tensor, logit: Tensor, scores: Tensor) -> Tensor:
        wrong, right = self.chances(parameters, logit)
        return -(scores * right.log() + (1 - scores) * wrong.log())


class Graded(Categorical):
    """P(Y ≥ k) = σ(aθ + d − offset_k). The further parameters are the logs of the gaps between offsets.

    The offsets are centred, so d is the intercept of the middle of the scale. Scores are k / (levels − 1).
    """

    def __init__(self, layout: Layout, levels: int) -> None:
        super().__init__(layout)
        self.further = (Further(start=float(np.log(4 / levels)), spread=0.5),) * (levels - 2)
        self.outcomes = [layout.statistic(lambda y, k=k: (y * (levels - 1)).round() == k) for k in range(levels)]  # type: ignore[misc]

    @staticmethod
    def offsets(parameters: Tensor) -> Tensor:
        """items × thresholds, increasing."""
        offsets = torch.nn.functional.pad(parameters[:, 2:].exp().cumsum(1), (1, 0))
        return offsets - offsets.mean(1, keepdim=True)

    @staticmethod
    def chances(parameters: Tensor, logit: Tensor) -> list[Tensor]:
        above = [(logit - offset[:, None]).clamp(-200, 200) for offset in Graded.offsets(parameters).T]
        # σ(x) − σ(x − g) as a product, which keeps its digits in the tails.
        between = [
            lower.sigmoid() * (-upper).sigmoid() * -(-gap[:, None].exp()).expm1()
            for lower, upper, gap in zip(above, above[1:], parameters[:, 2:].T, strict=False)
        ]
        return [(-above[0]).sigmoid(), *between, above[-1].sigmoid()]

    @staticmethod
    def slopes(parameters: Tensor, logit: Tensor) -> list[list[Tensor]]:
        offsets, gaps = Graded.offsets(parameters), parameters[:, 2:].exp()
        count = offsets.shape[1]
        at_least = [[torch.zeros_like(logit)] * count]
        for k in range(count):
            above = logit - offsets[:, k : k + 1]
            density = above.sigmoid() * (-above).sigmoid()
            moves = [gaps[:, j : j + 1] * ((j < k) - (count - 1 - j) / count) for j in range(count - 1)]
            at_least.append([density, *(-density * move for move in moves)])
        at_least.append(at_least[0])
        return [[one - other for one, other in zip(*at_least[k : k + 2], strict=True)] for k in range(count + 1)]

    @staticmethod
    def mean(parameters: Tensor, logit: Tensor) -> Tensor:
        return Graded._moment(parameters, logit, 1)

    @classmethod
    def variance(cls, parameters: Tensor, logit: Tensor) -> Tensor:
        return cls._moment(parameters, logit, 2) - cls._moment(parameters, logit, 1) ** 2

    def cell_loss(self, parameters: Tensor, logit: Tensor, scores: Tensor) -> Tensor:
        chances = torch.cat(self.chances(parameters, logit), dim=1)
        return -chances.gather(1, (scores * (chances.shape[1] - 1)).round().long()).log()
