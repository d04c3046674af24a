"""What every predictor is given, and what it returns. A predictor is a function from a `Problem` to a `Fitted`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from itemlake.measure.core.responses import Responses
from itemlake.measure.irt import selection
from itemlake.measure.irt.fitting import Fit, Model, fit
from itemlake.measure.prediction.features import Described

# A fit that is only scored on a fold need not settle as far as one that is reported.
_FOLD_TOLERANCE = 0.2
_FOLD_PASSES = 60


@dataclass(frozen=True)
class Paraphrases:
    """Reworded items, which need have no responses of their own."""

    # (paraphrases,): the position of each one's original among the items.
    originals: np.ndarray
    described: Described


@dataclass(frozen=True)
class Problem:
    # Laid out as a matrix, (models, items).
    responses: Responses
    items: Described
    # (features,): the attribute behind each one, numbered from 0.
    feature_blocks: np.ndarray
    # (items, skills), of zeros and ones.
    skills: np.ndarray
    paraphrases: Paraphrases
    device: torch.device
    seed: int
    is_fold: bool = False

    def without(self, hidden: np.ndarray) -> "Problem":
        """The training data of a fold. `hidden` is a mask, (models, items)."""
        return replace(self, responses=self.responses.without(hidden), is_fold=True)

    def tensor(self, values: ArrayLike) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    @cached_property
    def seen(self) -> np.ndarray:
        """(models, items): true where there is a score."""
        return ~np.isnan(self.responses.scores)

    @cached_property
    def weights(self) -> Tensor:
        """`seen` as zeros and ones, on the device."""
        return self.tensor(self.seen)

    @cached_property
    def scores(self) -> Tensor:
        """(models, items), with 0 in the gaps."""
        return self.tensor(np.nan_to_num(self.responses.scores))

    @cached_property
    def one_ability(self) -> Fit:
        """The 2PL, or its like for graded and fractional scores. Several predictors build on it."""
        simplest, _ = selection.kind_by_type(self.responses)
        model = Model.suited_to(self.responses, "2pl" if simplest == "rasch" else simplest)
        if self.is_fold:
            return fit(self.responses, model, self.device, tolerance=_FOLD_TOLERANCE, max_passes=_FOLD_PASSES)
        return fit(self.responses, model, self.device)


@dataclass(frozen=True)
class Fitted:
    # (models, items): the expected scores, from 0 to 1.
    matrix: np.ndarray
    # The same for items that it never met, from their descriptions. None if it cannot predict those.
    on_new: Callable[[Described], np.ndarray] | None = None
    # A predictor in closed form leaves this true.
    converged: bool = True
    # How many latent factors it uses, if it has any.
    factors: float | None = None
