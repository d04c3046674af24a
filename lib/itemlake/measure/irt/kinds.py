"""The kinds of item response model, which scores each suits, and how those scores enter it."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.responses import Responses, blocks
from itemlake.measure.irt.beta import Beta
from itemlake.measure.irt.categorical import Graded, Guessing
from itemlake.measure.irt.families import Family
from itemlake.measure.irt.logistic import Logistic
from itemlake.measure.irt.operators import Layout, ResponseLayout

KINDS = ("rasch", "2pl", "3pl", "graded", "beta")
MOST_LEVELS = 11
# A score may lie this far from a level, in steps between levels, since files round their numbers.
_LEVEL_TOLERANCE = 1e-4
# The bounds on how many items a fractional score is taken to be the mean of.
_LEAST_RESOLUTION = 20
_MOST_RESOLUTION = 1000
# From this many items on, their curves are most of a pass, and single precision halves that.
_SINGLE_PRECISION_ITEMS = 400


@dataclass(frozen=True)
class Model:
    """A kind of model and the constants that say how scores enter it."""

    kind: str
    priors: bool = True
    # graded: the number of levels.
    levels: int = 2
    # beta: the items behind each mean, where the data do not say.
    resolution: float = 100.0
    # The correlation between attempts at one cell; None estimates it.
    overdispersion: float | None = None
    # 3pl: a fixed floor; None estimates it.
    guessing: float | None = None

    @classmethod
    def suited_to(cls, responses: Responses, kind: str, priors: bool = True, guessing: float | None = None) -> "Model":
        """A model of this kind with its constants read from the scores, or an error if it cannot take them."""
        if kind not in KINDS:
            raise BadInput(f"kind={kind!r} is not known. Choose from auto, {', '.join(KINDS)}.")
        model = cls(kind, priors, guessing=guessing)
        if kind == "graded":
            levels = count_levels(responses)
            if levels is None:
                raise InsufficientData(f"A graded model needs scores on at most {MOST_LEVELS} evenly spaced levels.")
            return replace(model, levels=levels)
        if kind == "beta":
            return replace(model, resolution=_resolution(responses))
        model.check_suits(responses)
        return model

    @property
    def parameters_per_item(self) -> int:
        """The slope, the intercept and any further ones."""
        if self.kind == "graded":
            return self.levels
        return 3 if self.kind in ("3pl", "beta") else 2

    def check_suits(self, responses: Responses) -> None:
        if self.kind == "graded":
            levels = count_levels(responses)
            # Scores that use only some of the model's levels are fine, such as 0, ½ and 1 of five.
            if levels is None or (self.levels - 1) % (levels - 1):
                raise InsufficientData(f"The scores do not lie on the {self.levels} levels of this graded model.")
        elif self.kind != "beta" and not responses.is_right_or_wrong:
            raise InsufficientData(f"The {self.kind} model needs right/wrong scores, or attempts. Use beta or graded.")

    def entered(self, scores: np.ndarray, attempts: np.ndarray | None) -> np.ndarray:
        """A Beta has no mass at exactly 0 or 1, so every score moves inwards by half an item."""
        if self.kind != "beta":
            return scores
        count = self.resolution if attempts is None else attempts
        return (scores * count + 0.5) / (count + 1)

    def weights(self, attempts: np.ndarray | None) -> np.ndarray | None:
        """How many independent attempts each cell is worth: n / (1 + (n − 1)ρ). None if each counts once."""
        if attempts is None or self.kind in ("beta", "graded"):
            return None
        return attempts / (1 + (attempts - 1) * (self.overdispersion or 0))

    def family(self, responses: Responses, device: torch.device) -> Family:
        if self.kind == "beta":
            responses = replace(responses, scores=self.entered(responses.scores, responses.attempts))
        return self.bound_to(ResponseLayout(responses, device, self.weights(responses.attempts)))

    def bound_to(self, layout: Layout) -> Family:
        """`layout` holds the scores as `entered` gives them."""
        if self.kind == "graded":
            return Graded(layout, self.levels)
        if self.kind == "beta":
            return Beta(layout)
        if self.kind == "3pl":
            return Guessing(layout)
        return Logistic(layout, self.precision(layout.items))

    def precision(self, n_items: int) -> torch.dtype:
        """Of a pass's largest arrays. Sums over them, and all estimates, are in double precision."""
        # Without priors, an item that every model passes has a gradient too faint for single precision.
        may_be_single = self.kind in ("rasch", "2pl") and self.priors
        return torch.float32 if may_be_single and n_items >= _SINGLE_PRECISION_ITEMS else torch.float64


def count_levels(responses: Responses) -> int | None:
    """The fewest evenly spaced levels that hold every score, or None if that is more than a graded model takes."""
    distinct = np.zeros(0)
    for block in blocks(responses.scores):
        distinct = np.union1d(distinct, block[~np.isnan(block)])
        # Rounding can spell one level in a few ways, but not in this many.
        if len(distinct) > 4 * MOST_LEVELS:
            return None
    for levels in range(2, MOST_LEVELS + 1):
        in_steps = distinct * (levels - 1)
        if np.allclose(in_steps, np.rint(in_steps), rtol=0, atol=_LEVEL_TOLERANCE):
            return levels
    return None


def _resolution(responses: Responses) -> float:
    """The items behind a mean, supposing that the score nearest to an end of the scale is one item away from it."""
    if responses.is_binary:
        raise InsufficientData("A Beta model needs scores between the ends of the scale. These are right/wrong.")
    to_nearer_end = np.minimum(responses.scores, 1 - responses.scores)
    smallest = to_nearer_end[to_nearer_end > 0].min()
    return float(np.clip(1 / smallest, _LEAST_RESOLUTION, _MOST_RESOLUTION))
